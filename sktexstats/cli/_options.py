"""From parsed arguments to the library's objects."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from sktexstats.datasets import load_image_folder
from sktexstats.statistics import SteerableStatsTransformer


def execution(options: Namespace, store: Path) -> dict[str, Any]:
    """Return the parameters that say where and how work runs."""
    return {
        "device": options.device,
        "n_jobs": options.jobs,
        "memory": store,
        "verbose": int(not options.quiet),
    }


def make_transformer(options: Namespace) -> SteerableStatsTransformer:
    return SteerableStatsTransformer(
        options.statistics, n_scales=options.scales, n_orientations=options.orientations
    )


def list_images(folder: Path, output: Path, written: list[str]) -> list[str]:
    """List a folder's images, less the figures that an earlier run wrote into it."""
    own = {output.resolve() / name for name in written}
    filenames = load_image_folder(folder).filenames
    return [
        name
        for name in filenames
        if Path(name).name not in written or Path(name).resolve() not in own
    ]
