"""``sktexstats segmentation``."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sktexstats import plotting
from sktexstats.datasets import load_bsds500
from sktexstats.datasets._bsds import find_bsds_root
from sktexstats.segmentation import Pairs, make_scene_pairs, make_texture_pairs
from sktexstats.studies import SegmentationResult, segmentation_study
from sktexstats.studies._segmentation import check_analyses

from ._options import execution, list_images
from ._output import check_writable, resumable, write_figure, write_table

_FIGURES = [
    f"{name}.png"
    for name in ("accuracy", "pca", "nonlinear", "angles", "families", "confusion", "example_pairs")
]


def run(options: Namespace) -> None:
    analyses = [name for names in options.analyses for name in names.split(",") if name]
    check_analyses(analyses, options.transfer is not None)
    first = _load(options.folder, options.output)
    second = options.transfer and _load(options.transfer, options.output)
    accuracy_file = options.output / "accuracy.csv"
    check_writable(accuracy_file)

    with resumable(accuracy_file) as store:
        shared = execution(options, store)

        def make_pairs(images: Any, segmentations: Any) -> Pairs:
            if segmentations is not None:
                return make_scene_pairs(images, segmentations, **shared)
            return make_texture_pairs(
                images, size=options.size, random_state=options.seed, **shared
            )

        result = segmentation_study(
            make_pairs(*first),
            analyses=analyses,
            transfer=second and make_pairs(*second),
            n_splits=options.splits,
            random_state=options.seed,
            **shared,
        )
        for name, table in result.tables().items():
            write_table(table, options.output / f"{name}.csv")
        for name, figure in _draw(result, *first):
            write_figure(figure, options.output / f"{name}.png")

    pairs, angle = result.pairs, result.angle_correlation
    parts = pairs.regions["part"]
    units = (
        f"{(parts == 'whole').sum()} segments" if pairs.size is None else f"{len(parts)} patches"
    )
    print(
        f"\n{pairs.regions['image'].nunique()} images, {units}, {len(pairs.y)} pairs "
        f"({pairs.y.sum()} matched)\n\nAccuracy in percent, over {options.splits} splits",
        (100 * result.summary).round(1).rename_axis(None).to_string(),
        f"\nCorrelation of spectral and higher-order angles: {angle['r']:.2f} "
        f"(95% interval {angle['low']:.2f} to {angle['high']:.2f})",
        f"\nWrote tables and figures in {options.output}",
        sep="\n",
    )


def _load(folder: Path, output: Path) -> tuple[Any, Any]:
    if find_bsds_root(folder) is None:
        return list_images(folder, output, _FIGURES), None
    scenes = load_bsds500(folder)
    return scenes.images, scenes.segmentations


def _draw(result: SegmentationResult, images: Any, segmentations: Any) -> Iterator[tuple[str, Any]]:
    for name in ("accuracy", "pca", "nonlinear"):
        if (table := getattr(result, name)) is not None:
            figure, ax = plotting.make_figure(size=(7, 4))
            plotting.plot_accuracy(table, ax=ax)
            yield name, figure
    figure, ax = plotting.make_figure(size=(5, 4.5))
    plotting.plot_angles(result.angles, ax=ax)
    yield "angles", figure
    if result.families is not None:
        figure, axes = plotting.make_figure(1, 3, size=(15, 4))
        for ax, condition in zip(axes, ("alone", "added", "removed"), strict=True):
            plotting.plot_families(result, condition, ax=ax)
        yield "families", figure
    if result.rescue is not None:
        figure, ax = plotting.make_figure(size=(4, 3.6))
        plotting.plot_confusion(result, ax=ax)
        yield "confusion", figure
        figure, ax = plotting.make_figure(size=(11, 7.6))
        plotting.plot_example_pairs(result, images, segmentations, ax=ax)
        yield "example_pairs", figure
