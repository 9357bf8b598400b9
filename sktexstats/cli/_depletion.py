"""``sktexstats depletion``."""

from argparse import Namespace
from collections.abc import Iterator

import pandas as pd

from sktexstats import plotting
from sktexstats.datasets import load_image_folder
from sktexstats.plotting import Figure
from sktexstats.studies import DepletionResult, depletion_study

from ._options import execution, make_net, make_transformer
from ._output import check_outputs, resumable, write_results

_TABLES = ["summary", "spread", "group_ranks", "most_important", "least_important"]
_FILES = [f"{name}.csv" for name in (*_TABLES, "ranking_original", "ranking_depleted", "skipped")]
_FIGURES = ["ranks.png", "embedding.png", "correlations.png", "syntheses.png", "loss.png"]


def run(options: Namespace) -> None:
    images = load_image_folder(options.folder).filenames
    check_outputs([options.output / name for name in _FILES + _FIGURES], images)
    with resumable(options.output / "summary.csv") as store:
        result = depletion_study(
            images,
            n_runs=options.runs,
            transformer=make_transformer(options),
            selector=make_net(options),
            size=options.size,
            check_scale=options.check_scale,
            random_state=options.seed,
            **execution(options, store),
        )
        tables = [
            *(getattr(result, name) for name in _TABLES),
            result.original.ranking,
            result.depleted.ranking,
            pd.Series(result.skipped, name="path", dtype=str),
        ]
        figures = zip(_FIGURES, _draw(result), strict=True)
        write_results(options.output, dict(zip(_FILES, tables, strict=True)), figures)
    print(f"\nUsed {len(images) - len(result.skipped)} images and skipped {len(result.skipped)}.")
    print(f"First-order statistics, averaged over {options.runs} runs:")
    print(
        result.summary.round(1).to_string(),
        f"\nWrote tables and figures in {options.output}",
        sep="\n",
    )


def _draw(result: DepletionResult) -> Iterator[Figure]:
    conditions = {"Original": result.original, "Depleted": result.depleted}

    figure, axes = plotting.make_figure(2, 2, size=(12, 8))
    for row, (title, ranked) in zip(axes, conditions.items(), strict=True):
        for ax, ordering in zip(row, ("weight", "shapley"), strict=True):
            plotting.plot_group_ranks(ranked.ranking, ordering, ax=ax).set_title(title)
    yield figure

    figure, axes = plotting.make_figure(1, 2, size=(9, 4.5))
    for ax, (title, ranked) in zip(axes, conditions.items(), strict=True):
        plotting.plot_embedding(ranked.selector.embed(ranked.X), ranked.y, ax=ax).set_title(title)
    yield figure

    figure, ax = plotting.make_figure(size=(7.5, 7.5))
    plotting.plot_correlation_map(result.original.X, result.original.ranking["group"], ax=ax)
    yield figure

    figure, ax = plotting.make_figure(size=(2 * len(result.examples), 4))
    plotting.plot_syntheses(*zip(*result.examples, strict=True), ax=ax)
    yield figure

    figure, ax = plotting.make_figure(size=(5, 3.5))
    for (title, ranked), color in zip(conditions.items(), ("black", "grey"), strict=True):
        plotting.plot_loss_curve(ranked.selector, label=title, color=color, ax=ax)
    yield figure
