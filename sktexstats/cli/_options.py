"""From parsed arguments to the library's objects."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from sktexstats.statistics import SteerableStatsTransformer


def execution(options: Namespace, store: Path | None) -> dict[str, Any]:
    """Return the parameters that say where and how work runs."""
    return {
        "device": options.device,
        "n_jobs": options.jobs,
        "memory": store,
        "verbose": int(not options.quiet),
    }


def make_net(options: Namespace) -> Any:
    from sktexstats.selection import ContrastiveStatSelector  # Which ``stats`` need not load.

    dropout = "auto" if options.dropout is None else options.dropout
    return ContrastiveStatSelector(loss=getattr(options, "loss", "lifted"), dropout=dropout)


def make_transformer(options: Namespace) -> SteerableStatsTransformer:
    return SteerableStatsTransformer(
        options.statistics,
        n_scales=options.scales,
        n_orientations=options.orientations,
        color=options.color,
        boundary=options.boundary,
        nan_policy="omit" if options.omit_nan else "raise",
    )
