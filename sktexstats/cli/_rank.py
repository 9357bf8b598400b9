"""``sktexstats rank``."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from sktexstats import plotting
from sktexstats.datasets import load_image_folder, make_textures
from sktexstats.selection import ContrastiveStatSelector
from sktexstats.studies import RankingResult, ranking_study, smallest_matching_set

from ._options import execution, make_transformer
from ._output import check_outputs, resumable, write_results

_FILES = ["ranking.csv", "ranking.png", "smallest_set.csv"]
_N_BUILT_IN = 120
_N_SHOWN = 10
_FEW_IMAGES = 30
_MIN_IMAGES_TO_SPLIT = 4


def run(options: Namespace) -> None:
    table_file, figure_file, set_file = _FILES
    images: Any = load_image_folder(options.folder).filenames if options.folder else []
    check_outputs([options.output / name for name in _FILES], images)
    if options.folder is None:
        print(f"No folder given: using {_N_BUILT_IN} built-in textures.")
        images = make_textures(_N_BUILT_IN, size=2 * options.size, random_state=options.seed)

    with resumable(options.output / table_file) as store:
        shared = {"random_state": options.seed, **execution(options, store)}
        result = ranking_study(
            images,
            transformer=make_transformer(options),
            selector=ContrastiveStatSelector(dropout=options.dropout),
            n_runs=options.runs,
            size=options.size,
            check_scale=options.check_scale,
            **shared,
        )
        figure, axes = plotting.make_figure(1, 2, size=(12, 4.2))
        for ax, ordering in zip(axes, ("weight", "shapley"), strict=True):
            plotting.plot_group_ranks(result.ranking, ordering, ax=ax)

        names, report = [], f"Finding the smallest set takes {_MIN_IMAGES_TO_SPLIT} images or more."
        if len(np.unique(result.y)) >= _MIN_IMAGES_TO_SPLIT:
            smallest = smallest_matching_set(result.X, result.y, **shared)
            names = smallest.names
            report = (
                f"Smallest set that matches all {result.X.shape[1]} on held-out images: "
                f"{len(names)} statistics (MAP@R {smallest.score:.3f} against "
                f"{smallest.full_score:.3f})"
            )
        tables = {
            table_file: result.ranking,
            set_file: result.ranking.loc[names, ["group", "order"]],
        }
        write_results(options.output, tables, [(figure_file, figure)])
    # Printing comes last, so that a closed pipe costs no file.
    _print_ranking(result, len(images))
    print(f"\n{report}", *names, sep="\n  ")
    print(f"\nWrote {', '.join(_FILES)} in {options.output}")


def _print_ranking(result: RankingResult, n_images: int) -> None:
    n_used = len(np.unique(result.y))
    print(f"\nRanked {len(result.ranking)} statistics on {n_used} of {n_images} images.")
    if n_used < _FEW_IMAGES:
        print("With so few, the results describe these images more than textures of their kind.")
    for title, rows in (("Best", slice(_N_SHOWN)), ("Worst", slice(-_N_SHOWN, None))):
        columns = []
        for heading, column in (("weight", "weight_rank"), ("Shapley value", "shapley_rank")):
            ranks: pd.Series = result.ranking[column].sort_values(kind="stable")[rows]
            lines = [f"{rank:6.1f}  {name}" for name, rank in ranks.items()]
            columns.append([f"{title} by {heading}", *lines])
        width = max(map(len, columns[0])) + 3
        print(
            "", *(left.ljust(width) + right for left, right in zip(*columns, strict=True)), sep="\n"
        )
    ranks = result.group_ranks.set_axis(["weight", "Shapley"], axis=1).rename_axis(None)
    print("\nMean rank of each group (1 is best)", ranks.round(1).to_string(), sep="\n")
