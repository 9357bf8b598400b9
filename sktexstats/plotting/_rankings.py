"""Figures of rankings and selections."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from sktexstats._utils import check_choice
from sktexstats.selection import RankStability
from sktexstats.studies import RankingResult

from ._style import GREY, INDIGO, PALETTE, get_axes, group_color, spaced

_ORDERINGS = {"weight": "weight", "shapley": "Shapley value"}
_METHODS = {
    "forward": "forward selection",
    "weight": "top weights",
    "shapley": "top Shapley values",
    "anova": "ANOVA F",
    "random": "random",
}


def plot_group_ranks(
    ranking: pd.DataFrame | RankingResult, by: str = "shapley", *, ax: Axes | None = None
) -> Axes:
    """Show each statistic's rank as a point, and each group's mean as a bar and a disc.

    These are StatTexNet's Figures 5 and 8 in one.

    Parameters
    ----------
    ranking : RankingResult or DataFrame
        A result, whose groups' intervals are drawn too, or a table with the columns ``group`` and
        ``weight_rank`` or ``shapley_rank``.
    by : {"shapley", "weight"}, default="shapley"
        Which ordering to show.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.plotting.plot_rank_intervals : The leaders, with their intervals.
    sktexstats.studies.ranking_study : Both rankings, with intervals, from images.

    Examples
    --------
    >>> from sktexstats import SteerableStatsTransformer
    >>> from sktexstats.plotting import plot_group_ranks
    >>> info = SteerableStatsTransformer().get_feature_info()
    >>> ax = plot_group_ranks(info.assign(weight_rank=range(1, 151)), "weight")
    """
    intervals = None
    if isinstance(ranking, RankingResult):
        intervals = None if ranking.resample_ranks is None else ranking.group_intervals
        ranking = ranking.ranking
    ranks = ranking[f"{check_choice('by', by, _ORDERINGS)}_rank"].groupby(ranking["group"])
    ax = get_axes(ax, (6, 4))
    means = ranks.mean().sort_values()
    rng = np.random.default_rng(0)
    for row, (group, mean) in enumerate(means.items()):
        points, color = ranks.get_group(group), group_color(group)
        ax.barh(row, mean, height=0.75, color=color, alpha=0.18)
        ax.scatter(points, row + rng.uniform(-0.28, 0.28, len(points)), s=12, color=color, lw=0)
        if intervals is not None:
            ends = intervals.loc[group, [f"{by}_rank_low", f"{by}_rank_high"]].tolist()
            ax.plot(ends, [row, row], color="black", marker="|", markersize=10)
        ax.scatter(mean, row, s=90, color=color, edgecolor="black", zorder=3)
    ax.set_yticks(range(len(means)), [f"{spaced(g)} ({ranks.size()[g]})" for g in means.index])
    ax.set(xlabel=f"Rank by {_ORDERINGS[by]} (1 is most important)", xlim=(-2, len(ranking) + 3))
    ax.set_ylim(len(means) - 0.5, -0.5)
    return ax


def plot_rank_intervals(
    stability: RankStability | RankingResult,
    *,
    by: str = "shapley",
    n_best: int = 20,
    groups: pd.Series | dict[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show the best columns' ranks and intervals, and for a selector how often each was selected.

    Parameters
    ----------
    stability : RankStability or RankingResult
        From `~sktexstats.bootstrap_ranking` or `~sktexstats.studies.ranking_study`.
    by : {"shapley", "weight"}, default="shapley"
        Which ordering of a study to show.
    n_best : int, default=20
        How many columns to show.
    groups : Series or dict, default=None
        Each column's group by name, for its colour.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.plotting.plot_group_ranks : All ranks, by group.
    sktexstats.bootstrap_ranking : Rank intervals for any selector.

    Examples
    --------
    >>> from sktexstats import ForwardStatSelector, bootstrap_ranking
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.plotting import plot_rank_intervals
    >>> X, y = make_planted_table(random_state=0)
    >>> ax = plot_rank_intervals(bootstrap_ranking(ForwardStatSelector(5), X, y, n_resamples=3))
    """
    if isinstance(stability, RankingResult):
        column, table = f"{check_choice('by', by, _ORDERINGS)}_rank", stability.ranking
        stability._resamples()  # Refuses a ranking without intervals.
        names = {column: "median_rank", f"{column}_low": "low", f"{column}_high": "high"}
        best = table.nsmallest(n_best, column).rename(columns=names)
        groups = table["group"] if groups is None else groups
        label = f"Rank by {_ORDERINGS[by]}, and its 90% interval"
    else:
        best, label = stability.summary.head(n_best), "Rank over resamples: median and interval"
    ax = get_axes(ax, (7, 1 + 0.24 * len(best)))
    rows = np.arange(len(best))
    colors = [INDIGO if groups is None else group_color(groups.get(name)) for name in best.index]
    ax.hlines(rows, best["low"], best["high"], colors=colors, lw=2)
    ax.scatter(best["median_rank"], rows, color=colors, edgecolor="black", zorder=3)
    ax.set_yticks(rows, best.index.astype(str), parse_math=False)
    ax.set(xlabel=label, ylim=(len(best) - 0.5, -0.5))
    if "selection_frequency" in best:
        side = ax.secondary_yaxis("right")
        side.set_ticks(rows, [f"{share:.0%}" for share in best["selection_frequency"]])
        side.set_ylabel("Selected in")
    return ax


def plot_selection_curve(curve: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Show held-out retrieval against the number of statistics, with one standard error.

    Parameters
    ----------
    curve : DataFrame
        From `~sktexstats.studies.selection_curve`.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.studies.selection_curve : Retrieval against the number of statistics.

    Examples
    --------
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.plotting import plot_selection_curve
    >>> from sktexstats.studies import selection_curve
    >>> X, y = make_planted_table(random_state=0)
    >>> ax = plot_selection_curve(selection_curve(X, y, methods=["anova", "random"]))
    """
    ax = get_axes(ax, (7.5, 4))
    for (method, label), color, marker in zip(_METHODS.items(), PALETTE, "os^Dv", strict=False):
        scores = curve[curve["method"] == method].groupby("n_statistics")["score"]
        if len(scores):
            mean, error = scores.mean(), scores.sem().fillna(0)
            ax.plot(mean, marker=marker, markersize=4, color=color, label=label)
            ax.fill_between(mean.index, mean - error, mean + error, color=color, alpha=0.2, lw=0)
    is_full = curve["method"] == "all"
    label = f"all {curve['n_statistics'].max()}"
    ax.axhline(curve["score"][is_full].mean(), color=GREY, ls="--", label=label)
    ax.set(xscale="log", xlabel="Number of statistics", ylabel="Held-out MAP@R")
    sizes = np.unique(curve["n_statistics"][~is_full])
    ax.set_xticks(sizes, sizes.astype(str))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
