"""The tables of Portilla and Simoncelli's statistics, and of Herrera-Esposito et al.'s variant.

Within a family the columns run in plenoptic's order, where the level varies fastest.
"""

from collections.abc import Iterator
from itertools import product

from sktexstats._core import Column, Measure, families

from . import _rows as rows
from ._words import Words, apart, blurred


def portilla_simoncelli_columns(n_scales: int, words: Words, width: int) -> Iterator[Column]:
    yield from _pixels()
    yield from _magnitude_autocorrelations(n_scales, words, width)
    yield from _lowpass_moments(n_scales)
    yield from _lowpass_autocorrelations(n_scales, width)
    for level in range(1, n_scales + 2):
        deviation = Measure(families.root_mean_square, level, ("reconstructed",), True)
        description = f"Standard deviation of {blurred(level)}."
        yield _with_gain(_energy("lowpass_std", deviation, description, 1))
    yield from _orientation_correlations(n_scales, words)
    for k, level in product(range(words.n_orientations), range(1, n_scales + 1)):
        deviation = Measure(families.root_mean_square, level, ("magnitude",), True)
        description = f"Standard deviation of the strength of {words.stripes(level, k)}."
        column = _energy("magnitude_std", deviation, description, 1, k)
        # Unlike a band's energy, the spread of its magnitude depends on the phases.
        yield _with_gain(column)._replace(order="higher")
    yield from _scale_correlations(n_scales, words)
    yield from _phase_correlations(n_scales, words)
    highpass = Measure(families.mean_square, 1, ("highpass",))
    column = _energy("highpass_variance", highpass, "Variance of the finest detail.", 2)
    yield column._replace(name=column.group, scale=0)


def herrera_esposito_columns(n_scales: int, words: Words, width: int) -> Iterator[Column]:
    yield from _pixels()
    yield from _lowpass_moments(n_scales)
    yield from _lowpass_autocorrelations(n_scales, width)
    for k, level in product(range(words.n_orientations), range(1, n_scales + 1)):
        mean = Measure(families.mean, level, ("magnitude",))
        description = f"Mean strength of {words.stripes(level, k)}."
        yield _with_gain(_energy("magnitude_mean", mean, description, 1, k))
    residual = Measure(families.mean_deviation, n_scales + 1, ("lowpass",))
    description = f"Mean absolute deviation of {blurred(n_scales + 1)}."
    column = _energy("magnitude_mean", residual, description, 1)
    yield _with_gain(column)._replace(name="magnitude_mean lowpass")
    yield from _magnitude_autocorrelations(n_scales, words, width)
    yield from _orientation_correlations(n_scales, words)
    yield from _scale_correlations(n_scales, words)
    yield from _phase_correlations(n_scales, words)


def _energy(group: str, measure: Measure, description: str, degree: int, *band: int) -> Column:
    name = " ".join(map(str, (group, measure.level, *band)))
    return Column(
        name, group, "spectral", "energy", description, measure, 0, degree, measure.level, band
    )


def _with_gain(column: Column) -> Column:
    """The published pyramid multiplies a value in pixel units by 4 a level."""
    return column._replace(gain=4.0 ** ((column.scale or 1) - 1))


def _pixels() -> Iterator[Column]:
    yield rows.pixel_mean("pixel")
    moments = Measure(families.standardized_moments, 1, ("pixels",), True, (True,))
    for name, column in rows.moments(moments, "the pixels"):
        yield column._replace(name=f"pixel_{name}", group="pixel", order="pixel")
    extremes = Measure(families.extremes, 1, ("pixels",))
    for position, (name, word) in enumerate((("min", "Least"), ("max", "Greatest"))):
        description = f"{word} value of the pixels."
        yield Column(f"pixel_{name}", "pixel", "pixel", "bound", description, extremes, position, 1)


def _lowpass_moments(n_scales: int) -> Iterator[Column]:
    for name, level in product(("skew", "kurtosis"), range(1, n_scales + 2)):
        measure = Measure(families.standardized_moments, level, ("reconstructed",), True)
        column, group = dict(rows.moments(measure, blurred(level)))[name], f"lowpass_{name}"
        yield column._replace(name=f"{group} {level}", group=group, order="pixel")


def _lags(width: int) -> Iterator[tuple[int, int]]:
    """Yield one of each opposite pair of lags."""
    reach = width // 2
    for dy, dx in product(range(-reach, width - reach), repeat=2):
        # An even width has a first row whose opposites lie outside the neighbourhood.
        unpaired = width % 2 == 0 and dy == -reach
        if dx < dy or dx == dy < 0 or unpaired:
            yield dy, dx


def _autocorrelation(
    group: str, plane: str, what: str, width: int, lag: tuple[int, int], level: int, *band: int
) -> Column:
    return Column(
        " ".join(map(str, (group, level, *band, lag))),
        group,
        "higher" if band else "spectral",
        "correlation",
        f"Correlation of {what} with itself, {apart(level, lag)}.",
        Measure(families.autocorrelation, level, (plane,), True, (width // 2,)),
        families.lag_position(lag, width // 2),
        scale=level,
        orientations=band,
        lag=lag,
    )


def _lowpass_autocorrelations(n_scales: int, width: int) -> Iterator[Column]:
    group = "lowpass_autocorrelation"
    for lag, level in product(_lags(width), range(1, n_scales + 2)):
        yield _autocorrelation(group, "reconstructed", blurred(level), width, lag, level)


def _magnitude_autocorrelations(n_scales: int, words: Words, width: int) -> Iterator[Column]:
    for lag, k, level in product(_lags(width), range(words.n_orientations), range(1, n_scales + 1)):
        what = f"the strength of {words.stripes(level, k)}"
        yield _autocorrelation("magnitude_autocorrelation", "magnitude", what, width, lag, level, k)


def _band_pair(
    group: str, label: str, level: int, planes: tuple[str, str], bands: tuple[int, int], of: str
) -> Column:
    centered = planes[0] == "magnitude"  # Phases are compared by their cosine.
    column = rows.pair(level, planes, "orientation", normalized=True, centered=centered, of=of)
    return column._replace(name=f"{group} {label} {bands}", group=group, orientations=bands)


def _orientation_correlations(n_scales: int, words: Words) -> Iterator[Column]:
    bands, planes = range(words.n_orientations), ("magnitude", "magnitude")
    for a, b, level in product(bands, bands, range(1, n_scales + 1)):
        if b < a:
            both = f"the strengths of {words.both((level, a), (level, b))}"
            yield _band_pair("orientation_correlation", str(level), level, planes, (a, b), both)


def _scale_correlations(n_scales: int, words: Words) -> Iterator[Column]:
    bands, planes = range(words.n_orientations), ("magnitude", "parent_magnitude")
    for a, b, level in product(bands, bands, range(1, n_scales)):
        both = f"the strengths of {words.both((level, a), (level + 1, b))}"
        yield _band_pair("scale_correlation", str((level, level + 1)), level, planes, (a, b), both)


def _phase_correlations(n_scales: int, words: Words) -> Iterator[Column]:
    bands = range(words.n_orientations)
    for a, part, b, level in product(bands, ("real", "imag"), bands, range(1, n_scales)):
        both = (
            f"the response to {words.stripes(level, a)} and that to "
            f"{words.stripes(level + 1, b)}, at twice its phase ({part} part)"
        )
        label, planes = f"({level}, {level + 1}) {part}", ("real", f"doubled_{part}")
        yield _band_pair("phase_correlation", label, level, planes, (a, b), both)
