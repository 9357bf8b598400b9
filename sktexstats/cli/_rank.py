"""``sktexstats rank``."""

from argparse import Namespace
from typing import Any

import numpy as np

from sktexstats import plotting
from sktexstats.datasets import load_image_folder, make_textures
from sktexstats.images import Images
from sktexstats.plotting import Figure
from sktexstats.studies import RankingResult, ranking_study, smallest_matching_set

from ._evidence import N_LEADERS, find_leaders, weigh_evidence
from ._options import execution, make_net, make_transformer
from ._output import check_outputs, resumable, write_results
from ._verdict import find_surely_good, is_inconclusive, report_ranking

_FILES = [
    "ranking.txt",
    "ranking.csv",
    "ranking.png",
    "smallest_set.csv",
    "group_ranks.csv",
    "extremes.png",
]
_N_BUILT_IN = 120
_MIN_IMAGES_TO_SPLIT = 4


def run(options: Namespace) -> None:
    report_file, table_file, figure_file, set_file, group_file, extremes_file = _FILES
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
            selector=make_net(options),
            n_runs=options.runs,
            n_resamples=options.resamples,
            size=options.size,
            check_scale=options.check_scale,
            **shared,
        )
        names, retrieval = [], None
        summary = f"Finding the smallest set takes {_MIN_IMAGES_TO_SPLIT} images or more."
        if len(np.unique(result.y)) >= _MIN_IMAGES_TO_SPLIT:
            smallest = smallest_matching_set(result.X, result.y, **shared)
            names, retrieval = smallest.names, max(smallest.score, smallest.full_score)
            summary = (
                f"Smallest set that retrieves held-out images as well as all {result.X.shape[1]}:\n"
                f"{len(names)} statistic{'s' * (len(names) > 1)} (MAP@R {smallest.score:.3f} "
                f"against {smallest.full_score:.3f})"
            )
        evidence = weigh_evidence(result, retrieval)
        if is_inconclusive(result, evidence):
            names, summary = [], "There is no smallest set, as no set tells these images apart."
        tables = {
            table_file: result.ranking,
            set_file: result.ranking.loc[names, ["group", "order"]],
            group_file: result.group_intervals,
        }
        figures = [
            (figure_file, _draw_ranks(result)),
            (extremes_file, _draw_extremes(result, images)),
        ]
        labels = images if options.folder else [f"number {i}" for i in range(len(images))]
        lines = [
            *report_ranking(result, evidence, labels),
            "",
            summary,
            *(f"  {name}" for name in names),
        ]
        report = "\n".join(lines) + "\n"
        write_results(options.output, {report_file: report, **tables}, figures)
    # Printing comes last, so that a closed pipe costs no file.
    print(f"\n{report}\nWrote {', '.join(_FILES)} in {options.output}")


def _draw_ranks(result: RankingResult) -> Figure:
    figure, axes = plotting.make_figure(2, 2, size=(13, 9))
    for (of_groups, of_leaders), ordering in zip(axes.T, ("weight", "shapley"), strict=True):
        plotting.plot_group_ranks(result, ordering, ax=of_groups)
        plotting.plot_rank_intervals(result, by=ordering, n_best=15, ax=of_leaders)
    return figure


def _draw_extremes(result: RankingResult, images: Images) -> Figure:
    leaders = result.X[find_surely_good(result)[:N_LEADERS].union(find_leaders(result), sort=False)]
    figure, ax = plotting.make_figure(size=(7.5, 0.3 + 0.7 * leaders.shape[1]))
    plotting.plot_extremes(result.crops(images), leaders, y=result.y, ax=ax)
    return figure
