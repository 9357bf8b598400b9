"""What ``sktexstats rank`` reports: the ranks with their intervals, and what follows from them."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sktexstats.studies import RankingResult

N_SHOWN = 10
_FEW_IMAGES = 30
_HEADINGS = {"shapley": "Shapley value", "weight": "weight"}


def report_ranking(result: RankingResult, image_names: Sequence[str]) -> Iterator[str]:
    """Yield the lines of the report."""
    assert result.descriptions is not None
    ranking, n_used = result.ranking, len(np.unique(result.y))
    yield f"Ranked {len(ranking)} statistics on {n_used} of {len(image_names)} images; 1 is best."
    yield "In brackets is a 90% interval: how far the rank depends on which images are at hand."
    yield "Images were flipped at random, so 45° in a crop can be 135° in its file."
    for ordering, heading in _HEADINGS.items():
        yield f"\nBest by {heading}"
        for name, row in ranking.nsmallest(N_SHOWN, f"{ordering}_rank").iterrows():
            yield f"{_with_interval(row, ordering)}  {name}"
            yield textwrap.indent(textwrap.fill(result.descriptions[name], 76), " " * 22)
    for ordering, heading in _HEADINGS.items():
        yield f"\nWorst by {heading}"
        for name, row in ranking.sort_values(f"{ordering}_rank").tail(N_SHOWN).iterrows():
            remark = ", which is the same for every crop" * (result.X[name].nunique() == 1)
            yield f"{_with_interval(row, ordering)}  {name}{remark}"
    yield "\nMean rank of each group"
    yield "".join(f"  {heading:18}" for heading in _HEADINGS.values()).rstrip()
    for group, row in result.group_intervals.iterrows():
        yield "  ".join([*(_with_interval(row, ordering) for ordering in _HEADINGS), group])
    yield "\nWhat can be concluded, by both orderings"
    for sentence in conclude(result, image_names):
        yield textwrap.fill(
            sentence,
            98,
            initial_indent="- ",
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )


def find_leaders(result: RankingResult) -> pd.Index:
    """Return the best of each ordering."""
    by_weight = result.ranking.nsmallest(N_SHOWN, "weight_rank").index
    return result.ranking.index[:N_SHOWN].union(by_weight, sort=False)


def find_surely_good(result: RankingResult) -> pd.Index:
    """Return the statistics whose intervals both lie in the best quarter."""
    ranking = result.ranking
    return ranking.index[ranking.filter(like="_high").max(axis=1) <= len(ranking) / 4]


def _with_interval(row: pd.Series, ordering: str) -> str:
    rank, low, high = (row[f"{ordering}_rank{end}"] for end in ("", "_low", "_high"))
    return f"{rank:6.1f} {f'({np.floor(low):.0f}-{np.ceil(high):.0f})':11}"


def conclude(result: RankingResult, image_names: Sequence[str]) -> list[str]:
    """Say only what holds under both orderings."""
    ranking, n_images = result.ranking, len(np.unique(result.y))
    if n_images < _FEW_IMAGES:
        return [
            f"Little: {n_images} images are too few. The results describe these images more than "
            "textures of their kind, and even the intervals are unsure. Use 100 or more."
        ]
    count, low = len(ranking), ranking.filter(like="_low").min(axis=1)
    worst = ranking.index[(low > 0.75 * count) & (result.X.nunique() > 1)[ranking.index]]
    sentences = [
        f"Likely to be in the best quarter: {_listed(find_surely_good(result))}.",
        f"Likely to be in the worst quarter, of those that vary: {_listed(worst)}.",
    ]
    groups, middle = result.group_intervals, (count + 1) / 2
    above = groups.index[groups.filter(like="_high").max(axis=1) < middle]
    below = groups.index[groups.filter(like="_low").min(axis=1) > middle]
    sentences += [f"Groups that are likely to matter more than the average: {_listed(above)}."]
    sentences += [f"Groups that are likely to matter less: {_listed(below)}."]
    n_rivals = (ranking["shapley_rank_low"] <= ranking["shapley_rank_high"].iloc[0]).sum() - 1
    sentences.append(
        f"{ranking.index[0]} leads by Shapley value, "
        + (f"but its interval overlaps {n_rivals} others." if n_rivals else "clear of all others.")
    )
    sentences += _name_outliers(result, image_names)
    width = (ranking["shapley_rank_high"] - ranking["shapley_rank_low"]).median()
    if width > count / 3:
        sentences.append(
            f"A typical interval spans {width:.0f} of the {count} places, so {n_images} images are "
            "too few to conclude much about single statistics. "
            + ("Trust the groups, or add images." if above.size or below.size else "Add images.")
        )
    return sentences


def _name_outliers(result: RankingResult, image_names: Sequence[str]) -> Iterator[str]:
    """Name each image that holds most of a leader's variance."""
    leaders = result.X[find_leaders(result)].astype(float)
    squares = ((leaders - leaders.mean()) ** 2).groupby(result.y).sum()
    sources = squares.idxmax()[squares.max() > squares.sum() / 2]
    for source, names in sources.groupby(sources):
        yield (
            f"One image, {image_names[source]}, holds most of the variance of: "
            f"{_listed(names.index)}. Rank again without it, unless it is typical."
        )


def _listed(names: pd.Index) -> str:
    more = f"; and {len(names) - N_SHOWN} more" * (len(names) > N_SHOWN)
    return "; ".join(names[:N_SHOWN]) + more if len(names) else "none"
