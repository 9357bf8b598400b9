"""A set in colour: the grey table for each channel in turn, then the terms of each pair."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from sktexstats._core import Column, Derived

from . import _rows as rows
from ._words import Words, blurred


class CrossTerms(NamedTuple):
    """The planes that a set pairs between channels: those that it has filtered anyway."""

    lowpass: str
    band_part: str
    normalized: bool
    linear_order: str
    """The order of the terms that depend on the cross-spectrum alone."""


def color_columns(
    terms: CrossTerms,
    grey: Sequence[Column],
    channels: Sequence[str],
    _: bool,
    n_scales: int,
    words: Words,
) -> Iterator[Column]:
    for index, column in product(range(len(channels)), grey):
        yield in_channels(column, (index,), channels)
    cross = list(_cross_columns(terms, n_scales, words))
    for indices, column in product(combinations(range(len(channels)), 2), cross):
        yield in_channels(column, indices, channels)


def in_channels(column: Column, indices: tuple[int, ...], channels: Sequence[str]) -> Column:
    names, source = [channels[index] for index in indices], column.source
    if isinstance(source, Derived):
        # An input's channel says which of this column's channels it is measured in.
        inputs = (in_channels(c, (indices[c.channels[0]],), channels) for c in source.inputs)
        source = source._replace(inputs=tuple(inputs))
    label = names[0] if len(names) == 1 else f"({', '.join(names)})"
    where = f"in {names[0]}" if len(names) == 1 else f"between {' and '.join(names)}"
    return column._replace(
        name=f"{column.name} {label}",
        statistic=column.name,
        description=f"{column.description[:-1]}, {where}.",
        source=source,
        channels=indices,
    )


def _cross_columns(terms: CrossTerms, n_scales: int, words: Words) -> Iterator[Column]:
    def cross(group: str, order: str, plane: str, what: str, level: int, *band: int) -> Column:
        normalized = terms.normalized
        column = rows.pair(
            level, (plane, plane), "channel", normalized=normalized, centered=normalized, of=what
        )
        name = " ".join(map(str, (group, level, *band)))
        return column._replace(name=name, group=group, order=order, orientations=band)

    linear = terms.linear_order
    for level in range(1, n_scales + 2):
        yield cross("color_lowpass", linear, terms.lowpass, blurred(level), level)
    bands = list(product(range(1, n_scales + 1), range(words.n_orientations)))
    for band in bands:
        what = f"the strength of {words.stripes(*band)}"
        yield cross("color_magnitude", "higher", "magnitude", what, *band)
    for band in bands:
        what = f"the response to {words.stripes(*band)}"
        yield cross("color_phase", linear, terms.band_part, what, *band)
