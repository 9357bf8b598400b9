"""The table of the descriptor that does not change as an image turns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product

from torch import Tensor

from sktexstats._core import Column, Derived, Measure
from sktexstats._core import invariant_families as families

from . import _rows as rows
from ._color import in_channels
from ._invariant_levels import detail, level_rows
from ._words import Words, blurred

# Cameras and JPEG keep little detail in colour. A chromatic channel has only the pixels'
# statistics, its energies from level 2, and these.
_CHROMATIC = ("sparsity 2", "anisotropy 2", "strong_coherence 2")
_ENERGY = "Log of the strength of {}, over the pixels' standard deviation."


def invariant_columns(n_scales: int, words: Words) -> Iterator[Column]:
    count = words.n_orientations
    yield from _pixels(count)
    finest, *energies, coarsest = _energies(n_scales, count)
    yield from (finest, *energies, coarsest)
    yield from _over_levels("energy", _ENERGY, energies)
    yield from _finest_detail(count)
    for row, levels in level_rows(n_scales):
        columns = [row.at(level, count) for level in levels]
        yield from (*columns, *_over_levels(row.stem, row.description, columns))


def _over_levels(stem: str, description: str, columns: list[Column]) -> Iterator[Column]:
    """Yield summaries, which change little with the viewing distance."""
    summaries = (
        ("min", "at the scale where that is lowest", families.least),
        ("max", "at the scale where that is highest", families.greatest),
        ("mean", "on average over the scales", families.average),
    )
    for suffix, where, function in summaries if len(columns) > 1 else ():
        yield columns[0]._replace(
            name=f"{stem} {suffix}",
            description=f"{description.format('detail')[:-1]}, {where}.",
            source=Derived(function, tuple(columns)),
            scale=None,
        )


def _size(family: Callable[..., Tensor], plane: str, level: int, count: int) -> Column:
    """Return a size in the pixels' unit, of which only logs are output."""
    centered = plane in ("pixels", "lowpass")
    measure = Measure(family, level, (plane,), centered, pooled=count)
    return Column("", "", "spectral", "energy", "", measure, degree=1, scale=level)


def _contrast(count: int) -> Column:
    return _size(families.contrast, "pixels", 1, count)


def _strength(level: int, count: int) -> Column:
    return _size(families.mean_strength, "strength", level, count)


def _pixels(count: int) -> Iterator[Column]:
    yield rows.pixel_mean("pixel")._replace(group="exposure")
    log = Derived(families.logarithm, (_contrast(count),))
    description = "Log of the pixels' standard deviation."
    yield Column("log_contrast", "exposure", "pixel", "energy", description, log)
    moments = Measure(families.tamed_moments, 1, ("pixels",), True, pooled=count)
    description = "Skew of the pixels, as its inverse hyperbolic sine."
    yield Column("pixel_asymmetry", "pixel", "pixel", "shape", description, moments)
    description = "Log of the pixels' kurtosis."
    yield Column("pixel_tails", "pixel", "pixel", "shape", description, moments, 1)


def _energies(n_scales: int, count: int) -> Iterator[Column]:
    sizes = [
        (_size(families.contrast, "highpass", 1, count), "the finest detail"),
        *((_strength(level, count), detail(level)) for level in range(1, n_scales + 1)),
        (_size(families.contrast, "lowpass", n_scales + 1, count), blurred(n_scales + 1)),
    ]
    for scale, (size, what) in enumerate(sizes):
        description = _ENERGY.format(what)
        ratio = Derived(families.log_ratio, (size, _contrast(count)))
        yield Column(
            f"energy {scale}", "energy", "spectral", "energy", description, ratio, scale=scale
        )


def _finest_detail(count: int) -> Iterator[Column]:
    measures = {
        "sparsity": Measure(families.detail_sparsity, 1, ("highpass",), pooled=count),
        "spot_polarity": Measure(families.tamed_moments, 1, ("highpass",), True, pooled=count),
    }
    for row, _ in level_rows(1):
        if row.stem in measures:
            yield row.at(0, count)._replace(
                source=measures[row.stem], description=row.description.format("the finest detail")
            )


def invariant_color_columns(
    grey: Sequence[Column], channels: Sequence[str], opponent: bool, n_scales: int, words: Words
) -> Iterator[Column]:
    first_level = 2 if opponent else 1
    chromatic = {*_CHROMATIC, *(f"energy {level}" for level in range(2, n_scales + 1))}
    for index, column in product(range(len(channels)), grey):
        if not (opponent and index) or column.order == "pixel" or column.name in chromatic:
            yield in_channels(column, (index,), channels)
    cross = list(_cross_columns(range(first_level, n_scales + 1), words.n_orientations))
    for indices, column in product(combinations(range(len(channels)), 2), cross):
        yield in_channels(column, indices, channels)


def _cross_columns(levels: range, count: int) -> Iterator[Column]:
    def ratio(name: str, size: Column, what: str) -> Column:
        source = Derived(families.log_ratio, (size, size._replace(channels=(1,))))
        return Column(
            name,
            "color_energy",
            "spectral",
            "energy",
            f"Log ratio of {what}.",
            source,
            scale=size.scale,
        )

    def correlation(name: str, plane: str, level: int, what: str) -> Column:
        source = Measure(
            families.channel_correlations, level, (plane, plane), True, (), "channel", count
        )
        return Column(
            name,
            "color_correlation",
            "higher",
            "correlation",
            f"Correlation of {what}.",
            source,
            scale=level,
        )

    for column in (
        ratio("color_contrast", _contrast(count), "the pixels' standard deviations"),
        correlation("color_pixels", "pixels", 1, "the pixels"),
    ):
        yield column._replace(order="pixel", scale=None)
    for level in levels:
        what = f"the strength of {detail(level)}"
        yield ratio(f"color_energy {level}", _strength(level, count), what)
        if level < 4:
            yield correlation(f"color_strength {level}", "strength", level, what)
