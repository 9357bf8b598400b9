"""What ``sktexstats rank`` prints: the ranks with their intervals, and what follows from them."""

import textwrap

import numpy as np
import pandas as pd

from sktexstats.studies import RankingResult

N_SHOWN = 10
_FEW_IMAGES = 30
_HEADINGS = {"shapley": "Shapley value", "weight": "weight"}


def print_ranking(result: RankingResult, n_images: int) -> None:
    assert result.descriptions is not None
    ranking, n_used = result.ranking, len(np.unique(result.y))
    print(f"\nRanked {len(ranking)} statistics on {n_used} of {n_images} images; 1 is best.")
    print("In brackets is a 90% interval: how far the rank depends on which images are at hand.")
    for ordering, heading in _HEADINGS.items():
        print(f"\nBest by {heading}")
        for name, row in ranking.nsmallest(N_SHOWN, f"{ordering}_rank").iterrows():
            print(f"{_with_interval(row, ordering)}  {name}")
            print(textwrap.indent(textwrap.fill(result.descriptions[name], 76), " " * 22))
    for ordering, heading in _HEADINGS.items():
        print(f"\nWorst by {heading}")
        for name, row in ranking.sort_values(f"{ordering}_rank").tail(N_SHOWN).iterrows():
            remark = ", which is the same for every crop" * (result.X[name].nunique() == 1)
            print(f"{_with_interval(row, ordering)}  {name}{remark}")
    print(
        "\nMean rank of each group",
        "".join(f"  {h:18}" for h in _HEADINGS.values()).rstrip(),
        sep="\n",
    )
    for group, row in result.group_intervals.iterrows():
        print(*(_with_interval(row, ordering) for ordering in _HEADINGS), group, sep="  ")
    print("\nWhat can be concluded")
    for sentence in conclude(result):
        print(textwrap.fill(sentence, 98, initial_indent="- ", subsequent_indent="  "))


def _with_interval(row: pd.Series, ordering: str) -> str:
    rank, low, high = (row[f"{ordering}_rank{end}"] for end in ("", "_low", "_high"))
    return f"{rank:6.1f} {f'({np.floor(low):.0f}-{np.ceil(high):.0f})':11}"


def conclude(result: RankingResult) -> list[str]:
    """Say only what holds under both orderings."""
    ranking, n_images = result.ranking, len(np.unique(result.y))
    if n_images < _FEW_IMAGES:
        return [
            f"Little: {n_images} images are too few. The results describe these images more than "
            "textures of their kind, and even the intervals are unsure. Use 100 or more."
        ]
    count, quarter = len(ranking), len(ranking) / 4
    low, high = ranking.filter(like="_low").min(axis=1), ranking.filter(like="_high").max(axis=1)
    best, worst = ranking.index[high <= quarter], ranking.index[low > count - quarter]
    sentences = [
        f"Likely to be in the best quarter, by both orderings: {_listed(best)}.",
        f"Likely to be in the worst quarter: {_listed(worst)}.",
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
    width = (ranking["shapley_rank_high"] - ranking["shapley_rank_low"]).median()
    if width > count / 3:
        sentences.append(
            f"A typical interval spans {width:.0f} of the {count} places, so {n_images} images are "
            "too few to conclude much about single statistics. Trust the groups, or add images."
        )
    return sentences


def _listed(names: pd.Index) -> str:
    more = f"; and {len(names) - N_SHOWN} more" * (len(names) > N_SHOWN)
    return "; ".join(names[:N_SHOWN]) + more if len(names) else "none"
