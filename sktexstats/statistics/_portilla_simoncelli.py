"""The tables of Portilla and Simoncelli's statistics, and of Herrera-Esposito et al.'s variant.

Within a family the columns run in plenoptic's order, where the level varies fastest.
"""

from collections.abc import Iterator
from itertools import product

from . import _families as families
from ._columns import Column, Measure


def portilla_simoncelli_columns(n_scales: int, n_orientations: int, width: int) -> Iterator[Column]:
    levels, orientations = range(1, n_scales + 1), range(n_orientations)
    yield from _pixels()
    yield from _magnitude_autocorrelations(n_scales, n_orientations, width)
    yield from _lowpass_moments(n_scales)
    yield from _lowpass_autocorrelations(n_scales, width)
    for level in range(1, n_scales + 2):
        std = Measure(families.root_mean_square, level, ("reconstructed",), True)
        yield _with_gain(f"lowpass_std {level}", "lowpass_std", std)
    yield from _orientation_correlations(n_scales, n_orientations)
    for k, level in product(orientations, levels):
        std = Measure(families.root_mean_square, level, ("magnitude",), True)
        yield _with_gain(f"magnitude_std {level} {k}", "magnitude_std", std, k)._replace(
            order="higher"
        )
    yield from _scale_correlations(n_scales, n_orientations)
    yield from _phase_correlations(n_scales, n_orientations)
    highpass = Measure(families.mean_square, 1, ("highpass",))
    yield Column("highpass_variance", "highpass_variance", "spectral", highpass, scale=0)


def herrera_esposito_columns(n_scales: int, n_orientations: int, width: int) -> Iterator[Column]:
    yield from _pixels()
    yield from _lowpass_moments(n_scales)
    yield from _lowpass_autocorrelations(n_scales, width)
    for k, level in product(range(n_orientations), range(1, n_scales + 1)):
        mean = Measure(families.mean, level, ("magnitude",))
        yield _with_gain(f"magnitude_mean {level} {k}", "magnitude_mean", mean, k)
    residual = Measure(families.mean_absolute, n_scales + 1, ("lowpass",))
    yield _with_gain("magnitude_mean lowpass", "magnitude_mean", residual)
    yield from _magnitude_autocorrelations(n_scales, n_orientations, width)
    yield from _orientation_correlations(n_scales, n_orientations)
    yield from _scale_correlations(n_scales, n_orientations)
    yield from _phase_correlations(n_scales, n_orientations)


def _with_gain(name: str, group: str, measure: Measure, orientation: int | None = None) -> Column:
    """Return a column in pixel units, which the published pyramid multiplies by 4 a level."""
    level = measure.level
    gain = 4.0 ** (level - 1)
    return Column(name, group, "spectral", measure, orientation or 0, level, orientation, gain)


def _pixels() -> Iterator[Column]:
    moments = Measure(families.standardized_moments, 1, ("pixels",), True, (True,))
    for measure, names in (
        (Measure(families.mean, 1, ("pixels",)), ["mean"]),
        (moments, ["variance", "skew", "kurtosis"]),
        (Measure(families.extremes, 1, ("pixels",)), ["min", "max"]),
    ):
        for position, name in enumerate(names):
            yield Column(f"pixel_{name}", "pixel", "pixel", measure, position)


def _lowpass_moments(n_scales: int) -> Iterator[Column]:
    for position, group in ((1, "lowpass_skew"), (2, "lowpass_kurtosis")):
        for level in range(1, n_scales + 2):
            moments = Measure(families.standardized_moments, level, ("reconstructed",), True)
            yield Column(f"{group} {level}", group, "pixel", moments, position, level)


def _lags(width: int) -> Iterator[tuple[str, int]]:
    """Yield one of each opposite pair of lags, with its place in `families.autocorrelation`."""
    reach = width // 2
    for dy, dx in product(range(-reach, width - reach), repeat=2):
        # An even width has a first row whose opposites lie outside the neighbourhood.
        unpaired = width % 2 == 0 and dy == -reach
        if dx < dy or dx == dy < 0 or unpaired:
            row, column = (dy, dx) if dy >= 0 else (-dy, -dx)
            yield f"({dy}, {dx})", row * (2 * reach + 1) + column + reach


def _lowpass_autocorrelations(n_scales: int, width: int) -> Iterator[Column]:
    group = "lowpass_autocorrelation"
    for (lag, position), level in product(_lags(width), range(1, n_scales + 2)):
        measure = Measure(families.autocorrelation, level, ("reconstructed",), True, (width // 2,))
        yield Column(f"{group} {level} {lag}", group, "spectral", measure, position, level)


def _magnitude_autocorrelations(n_scales: int, count: int, width: int) -> Iterator[Column]:
    group, reach = "magnitude_autocorrelation", width // 2
    per_band = (reach + 1) * (2 * reach + 1)
    for (lag, offset), k, level in product(_lags(width), range(count), range(1, n_scales + 1)):
        measure = Measure(families.autocorrelation, level, ("magnitude",), True, (reach,))
        name = f"{group} {level} {k} {lag}"
        yield Column(name, group, "higher", measure, k * per_band + offset, level, k)


def _orientation_correlations(n_scales: int, count: int) -> Iterator[Column]:
    group = "orientation_correlation"
    for a, b, level in product(range(count), range(count), range(1, n_scales + 1)):
        if b < a:
            measure = Measure(families.correlations, level, ("magnitude", "magnitude"), True)
            name = f"{group} {level} ({a}, {b})"
            yield Column(name, group, "higher", measure, a * count + b, level)


def _scale_correlations(n_scales: int, count: int) -> Iterator[Column]:
    group = "scale_correlation"
    for a, b, level in product(range(count), range(count), range(1, n_scales)):
        measure = Measure(families.correlations, level, ("magnitude", "parent_magnitude"), True)
        name = f"{group} ({level}, {level + 1}) ({a}, {b})"
        yield Column(name, group, "higher", measure, a * count + b, level, a)


def _phase_correlations(n_scales: int, count: int) -> Iterator[Column]:
    group = "phase_correlation"
    for a, part, b, level in product(
        range(count), ("real", "imag"), range(count), range(1, n_scales)
    ):
        measure = Measure(families.correlations, level, ("real", f"doubled_{part}"))
        name = f"{group} ({level}, {level + 1}) {part} ({a}, {b})"
        yield Column(name, group, "higher", measure, a * count + b, level, a)
