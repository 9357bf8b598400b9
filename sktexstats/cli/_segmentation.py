"""``sktexstats segmentation``."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sktexstats import plotting
from sktexstats.datasets import find_bsds_root, is_own_figure, load_bsds500, load_image_folder
from sktexstats.plotting import Figure
from sktexstats.segmentation import Pairs, make_scene_pairs, make_texture_pairs
from sktexstats.studies import SegmentationResult, check_analyses, segmentation_study

from ._options import execution
from ._output import check_outputs, resumable, write_results

_FIGURES = [
    f"{name}.png"
    for name in ("accuracy", "pca", "nonlinear", "angles", "families", "confusion", "example_pairs")
]
# How each table starts, by which an earlier study's is told from a user's file of the same name.
_HEADERS = {
    "accuracy.csv": "statistics,split,accuracy",
    "angles.csv": "pixel,spectral,higher,matched",
    "angle_correlation.csv": "measure,value",
    "families.csv": "family,condition,split,accuracy",
    "rescue.csv": "pair,matched,spectral_correct",
    "confusion.csv": "predicted,not rescued,rescued",
    "rescue_tests.csv": "measure,value",
    "pca.csv": "statistics,split,accuracy,n_components",
    "dimensions.csv": "order,n_columns,regions,differences",
    "nonlinear.csv": "statistics,split,accuracy",
    "transfer.csv": "statistics,train,test,accuracy",
}


def run(options: Namespace) -> None:
    analyses = [name for names in options.analyses for name in names.split(",") if name]
    check_analyses(analyses, options.transfer is not None)
    first = _load(options.folder, options.color)
    second = options.transfer and _load(options.transfer, options.color)
    files = [options.output / name for name in (*_HEADERS, *_FIGURES)]
    check_outputs(files, [*first[0], *(second[0] if second else [])])

    with resumable(files[0]) as store:
        shared = execution(options, store)

        def make_pairs(images: Any, segmentations: Any) -> Pairs:
            if segmentations is not None:
                return make_scene_pairs(
                    images,
                    segmentations,
                    color=options.color,
                    check_scale=options.check_scale,
                    **shared,
                )
            return make_texture_pairs(
                images, color=options.color, size=options.size, random_state=options.seed, **shared
            )

        result = segmentation_study(
            make_pairs(*first[1:]),
            analyses=analyses,
            transfer=second and make_pairs(*second[1:]),
            n_splits=options.splits,
            random_state=options.seed,
            **shared,
        )
        tables = {f"{name}.csv": table for name, table in result.tables().items()}
        figures = {f"{name}.png": figure for name, figure in _draw(result, *first[1:])}
        write_results(options.output, tables, figures.items())
        for file in files:
            if file.name not in tables | figures and _is_earlier_result(file):
                file.unlink()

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


def _load(folder: Path, color: object) -> tuple[Any, Any, Any]:
    """Return the files, the images, and their segmentations if they have any."""
    if find_bsds_root(folder) is None:
        files = load_image_folder(folder).filenames
        return files, files, None
    scenes = load_bsds500(folder, color=bool(color))
    return scenes.filenames, scenes.images, scenes.segmentations


def _is_earlier_result(file: Path) -> bool:
    if file.name in _HEADERS and file.is_file():
        return file.read_bytes().startswith(_HEADERS[file.name].encode())
    return is_own_figure(file)


def _draw(
    result: SegmentationResult, images: Any, segmentations: Any
) -> Iterator[tuple[str, Figure]]:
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
