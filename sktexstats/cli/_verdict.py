"""What ``sktexstats rank`` reports: the ranks with their intervals, and what follows from them."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sktexstats.studies import RankingResult

from ._evidence import N_LEADERS, Evidence, find_leaders

_FEW_IMAGES = 30
# A statistic with this rank correlation shares half of its variance.
_STRONG_CORRELATION = 0.7
_HEADINGS = {"shapley": "Shapley value", "weight": "weight"}


def report_ranking(
    result: RankingResult, evidence: Evidence, image_names: Sequence[str]
) -> Iterator[str]:
    """Yield the lines of the report."""
    assert result.descriptions is not None
    ranking, n_used = result.ranking, len(np.unique(result.y))
    yield f"Ranked {len(ranking)} statistics on {n_used} of {len(image_names)} images; 1 is best."
    yield "In brackets is a 90% interval: how far the rank depends on which images are at hand."
    yield "Images were flipped at random, so 45° in a crop can be 135° in its file."
    for ordering, heading in _HEADINGS.items():
        yield f"\nBest by {heading}"
        for name, row in ranking.nsmallest(N_LEADERS, f"{ordering}_rank").iterrows():
            yield f"{_with_interval(row, ordering)}  {name}"
            yield textwrap.indent(textwrap.fill(result.descriptions[name], 76), " " * 22)
    for ordering, heading in _HEADINGS.items():
        yield f"\nWorst by {heading}"
        for name, row in ranking.sort_values(f"{ordering}_rank").tail(N_LEADERS).iterrows():
            remark = ", which is the same for every crop" * (result.X[name].nunique() == 1)
            yield f"{_with_interval(row, ordering)}  {name}{remark}"
    yield "\nMean rank of each group"
    yield "".join(f"  {heading:18}" for heading in _HEADINGS.values()).rstrip()
    for group, row in result.group_intervals.iterrows():
        yield "  ".join([*(_with_interval(row, ordering) for ordering in _HEADINGS), group])
    yield "\nWhat can be concluded, by both orderings"
    for sentence in conclude(result, evidence, image_names):
        yield textwrap.fill(
            sentence,
            98,
            initial_indent="- ",
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )


def find_surely_good(result: RankingResult) -> pd.Index:
    """Return the statistics whose intervals both lie in the best quarter."""
    ranking = result.ranking
    return ranking.index[ranking.filter(like="_high").max(axis=1) <= len(ranking) / 4]


def _with_interval(row: pd.Series, ordering: str) -> str:
    rank, low, high = (row[f"{ordering}_rank{end}"] for end in ("", "_low", "_high"))
    return f"{rank:6.1f} {f'({np.floor(low):.0f}-{np.ceil(high):.0f})':11}"


def is_inconclusive(result: RankingResult, evidence: Evidence) -> bool:
    """Whether the images are too alike to rank by. With few images, that cannot be judged."""
    return len(np.unique(result.y)) >= _FEW_IMAGES and not evidence.tells_images_apart


def conclude(result: RankingResult, evidence: Evidence, image_names: Sequence[str]) -> list[str]:
    """Say what the images can support, and then only what holds under both orderings."""
    copies = list(_name_copies(evidence, image_names))
    n_images = len(np.unique(result.y)) - sum(len(one) - 1 for one in evidence.copies)
    if is_inconclusive(result, evidence):
        return [
            "Nothing. The statistics barely tell these images apart, so the ranks above cannot be "
            f"trusted. Retrieval of held-out images has a MAP@R of {evidence.retrieval:.2f}, and "
            f"the leaders correlate by {evidence.agreement:.2f} between an image's opposite "
            "corners. Use images that each show one texture, and that differ from each other.",
            *copies,
        ]
    if n_images < _FEW_IMAGES:
        return [
            f"Little: {n_images} {'different ' * bool(copies)}images are too few. The results "
            "describe these images more than textures of their kind, and even the intervals are "
            "unsure. Use 100 or more.",
            *copies,
        ]
    return [
        *copies,
        *_name_grey(result),
        *_name_exposure(evidence),
        *_judge_ranks(result, image_names, n_images),
    ]


def _name_copies(evidence: Evidence, image_names: Sequence[str]) -> Iterator[str]:
    if not evidence.copies:
        return
    sets = [
        f"{image_names[first]} = {image_names[second]}" + f" and {len(more)} more" * bool(more)
        for first, second, *more in evidence.copies
    ]
    yield (
        f"Some images are copies of each other: {_listed(pd.Index(sets))}. Copies make the "
        "intervals too narrow. Keep one of each, and rank again."
    )


def _name_grey(result: RankingResult) -> Iterator[str]:
    """In grey images, each channel's mean is a fixed multiple of the first channel's."""
    means = result.X.filter(regex=r"^pixel_mean \w+$").astype(float)
    if means.shape[1] > 1 and (means.corr().abs() > 1 - 1e-9).all(axis=None):
        yield (
            "These images are grey, so each statistic is ranked once per channel, and those ranks "
            "say nothing about colour. Rank again without --color and --bands."
        )


def _name_exposure(evidence: Evidence) -> Iterator[str]:
    """Say so if most leaders follow the crops' brightness or contrast."""
    for name, correlations in evidence.exposure.items():
        if (typical := correlations.median()) >= _STRONG_CORRELATION:
            yield (
                f"The leaders mostly measure {name}: their median rank correlation with it is "
                f"{typical:.1f}. The set --statistics invariant leaves {name} out of all its "
                "groups but one, which is called exposure."
            )


def _judge_ranks(result: RankingResult, image_names: Sequence[str], n_images: int) -> list[str]:
    ranking = result.ranking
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
    more = f"; and {len(names) - N_LEADERS} more" * (len(names) > N_LEADERS)
    return "; ".join(names[:N_LEADERS]) + more if len(names) else "none"
