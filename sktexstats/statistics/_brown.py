"""The table of Brown et al.'s statistics, as StatTexNet uses them, raw or normalised."""

from collections.abc import Iterator
from itertools import combinations

from . import _families as families
from ._columns import Column, Measure

END_STOP_REACH = 2


def brown_columns(n_scales: int, n_orientations: int, *, normalized: bool) -> Iterator[Column]:
    yield from _marginals(n_scales, normalized)
    for level in range(1, n_scales + 1):
        yield from _magnitudes(level, level < n_scales, n_orientations, normalized)
    for level in range(1, n_scales + 1):
        yield from _phases(level, level < n_scales, n_orientations, normalized)


def _marginals(n_scales: int, normalized: bool) -> Iterator[Column]:
    yield Column("pixel_mean", "pixel", "first", Measure(families.mean, 1, ("pixels",)))
    name = "pixel_variance" if normalized else "pixel_moment2"
    yield Column(name, "pixel", "first", Measure(families.mean_square, 1, ("pixels",), normalized))
    highpass = Measure(families.mean_square, 1, ("highpass",), normalized)
    yield Column("bandpass_variance 0", "bandpass_variance", "first", highpass, scale=0)

    family = families.standardized_moments if normalized else families.raw_moments
    names = ("variance", "skew", "kurtosis") if normalized else ("moment2", "moment3", "moment4")
    for level in range(1, n_scales + 2):
        moments = Measure(family, level, ("lowpass",), normalized)
        group = "lowpass" if level == 1 else "nonoriented"
        for position, name in enumerate(names):
            yield Column(f"lowpass_{name} {level}", group, "first", moments, position, level)


def _magnitudes(level: int, has_parent: bool, count: int, normalized: bool) -> Iterator[Column]:
    planes = ("magnitude",)
    mean = Measure(families.mean, level, planes)
    variance = Measure(families.mean_square, level, planes, normalized)
    end_stop = (
        Measure(families.normalized_end_stop, level, planes, True, (END_STOP_REACH,))
        if normalized
        else Measure(families.end_stop, level, planes, False, (2**level, False))
    )
    with_parent = _paired(level, "magnitude", "parent_magnitude", normalized)
    for k in range(count):
        for group, measure in (("magnitude_mean", mean), ("magnitude_variance", variance)):
            yield Column(f"{group} {level} {k}", group, "first", measure, k, level, k)
        if has_parent:
            name = f"magnitude_correlation ({level}, {level + 1}) {k}"
            yield Column(name, "magnitude_correlation", "higher", with_parent, k, level, k)
        yield Column(f"end_stop {level} {k}", "end_stop", "higher", end_stop, k, level, k)
    yield from _orientation_pairs(
        "magnitude_correlation", str(level), level, "magnitude", count, normalized
    )


def _phases(level: int, has_parent: bool, count: int, normalized: bool) -> Iterator[Column]:
    # The authors call a band's imaginary part "er", and its real part "ei".
    group = "phase_correlation"
    yield from _orientation_pairs(group, f"{level} er", level, "imag", count, normalized)
    if has_parent:
        for k in range(count):
            for label, plane in (("ei", "real"), ("er", "imag")):
                measure = _paired(level, plane, "doubled_imag", normalized)
                name = f"{group} ({level}, {level + 1}) {label}*di {k}"
                yield Column(name, group, "higher", measure, k, level, k)


def _paired(level: int, first: str, second: str, normalized: bool) -> Measure:
    family = families.paired_correlations if normalized else families.paired_products
    return Measure(family, level, (first, second), normalized)


def _orientation_pairs(
    group: str, label: str, level: int, plane: str, count: int, normalized: bool
) -> Iterator[Column]:
    family = families.correlations if normalized else families.products
    measure = Measure(family, level, (plane, plane), normalized)
    for a, b in combinations(range(count), 2):
        yield Column(f"{group} {label} ({a}, {b})", group, "higher", measure, a * count + b, level)
