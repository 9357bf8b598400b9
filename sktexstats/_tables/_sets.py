"""The statistic sets."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from sktexstats._core import OPPONENT_CHANNELS, Column, Table
from sktexstats._utils import check_choice, check_int
from sktexstats.pyramid import MAX_ORIENTATIONS, MAX_SCALES, Boundary, Convention

from ._brown import brown_columns
from ._color import CrossTerms, color_columns
from ._invariant import invariant_color_columns, invariant_columns
from ._portilla_simoncelli import herrera_esposito_columns, portilla_simoncelli_columns
from ._words import Words

_MAX_NEIGHBORHOOD = 31


class _Set(NamedTuple):
    columns: Callable[[int, Words, int], Iterable[Column]]
    in_color: Callable[[Sequence[Column], Sequence[str], bool, int, Words], Iterable[Column]]
    convention: Convention
    boundary: Boundary = "wrap"
    mean_free: bool = True
    balanced: bool = False
    symmetric: bool = False


_SIMONCELLI_TERMS = partial(color_columns, CrossTerms("reconstructed", "real", True, "spectral"))
SETS = {
    "brown": _Set(
        lambda n_scales, words, _: brown_columns(n_scales, words, normalized=False),
        partial(color_columns, CrossTerms("lowpass", "imag", False, "higher")),
        "brown",
        boundary="zero",
        mean_free=False,
    ),
    "brown_normalized": _Set(
        lambda n_scales, words, _: brown_columns(n_scales, words, normalized=True),
        partial(color_columns, CrossTerms("lowpass", "imag", True, "higher")),
        "brown",
    ),
    "portilla_simoncelli": _Set(
        portilla_simoncelli_columns, _SIMONCELLI_TERMS, "simoncelli", balanced=True
    ),
    "herrera_esposito": _Set(
        herrera_esposito_columns, _SIMONCELLI_TERMS, "simoncelli", balanced=True
    ),
    "invariant": _Set(
        lambda n_scales, words, _: invariant_columns(n_scales, words),
        invariant_color_columns,
        "brown",
        boundary="reflect",
        symmetric=True,
    ),
}


def get_table(
    statistics: str,
    n_scales: int,
    n_orientations: int,
    width: int,
    opponent: bool = False,
    n_bands: int = 0,
) -> Table:
    """Return a whole set: grey, in opponent colours, or for a number of bands."""
    return _build(
        check_choice("statistics", statistics, SETS),
        check_int("n_scales", n_scales, 1, MAX_SCALES),
        check_int("n_orientations", n_orientations, 2, MAX_ORIENTATIONS),
        check_int("neighborhood_width", width, 2, _MAX_NEIGHBORHOOD),
        opponent,
        n_bands,
    )


def count_bands(names: Iterable[str]) -> int:
    """Return the number of bands that these columns' names need."""
    return 1 + max(map(int, re.findall(r"\bband_(\d+)", " ".join(names))), default=0)


@lru_cache(maxsize=32)
def _build(
    name: str, n_scales: int, n_orientations: int, width: int, opponent: bool, n_bands: int
) -> Table:
    chosen = SETS[name]
    words = Words(n_orientations, chosen.convention)
    channels = tuple(OPPONENT_CHANNELS if opponent else (f"band_{i}" for i in range(n_bands)))
    columns = tuple(chosen.columns(n_scales, words, width))
    if channels:
        columns = tuple(chosen.in_color(columns, channels, opponent, n_scales, words))
    return Table(name, n_scales, n_orientations, width, channels, opponent, *chosen[2:], columns)
