"""The table of Brown et al.'s statistics, as StatTexNet uses them, raw or normalised."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from sktexstats._core import Column, Measure, families

from . import _rows as rows
from ._words import Words, apart, blurred

_NORMALIZED_END_STOP = 2


def brown_columns(n_scales: int, words: Words, *, normalized: bool) -> Iterator[Column]:
    yield from _marginals(normalized)
    for level in range(1, n_scales + 2):
        yield from _lowpass(level, normalized)
    for level in range(1, n_scales + 1):
        yield from _magnitudes(level, level < n_scales, words, normalized)
    for level in range(1, n_scales + 1):
        yield from _phases(level, level < n_scales, words, normalized)


def _energy(name: str, group: str, level: int, plane: str, what: str, centered: bool) -> Column:
    description = f"{'Variance' if centered else 'Mean square'} of {what}."
    measure = Measure(families.mean_square, level, (plane,), centered)
    return Column(name, group, "first", "energy", description, measure, degree=2, scale=level)


def _marginals(normalized: bool) -> Iterator[Column]:
    yield rows.pixel_mean("first")
    name = "pixel_variance" if normalized else "pixel_moment2"
    yield _energy(name, "pixel", 1, "pixels", "the pixels", normalized)._replace(scale=None)
    group = "bandpass_variance"
    yield _energy(f"{group} 0", group, 1, "highpass", "the finest detail", normalized)._replace(
        scale=0
    )


def _lowpass(level: int, normalized: bool) -> Iterator[Column]:
    group, what = "lowpass" if level == 1 else "nonoriented", blurred(level)
    if normalized:
        measure = Measure(families.standardized_moments, level, ("lowpass",), True)
        for name, column in rows.moments(measure, what):
            yield column._replace(name=f"lowpass_{name} {level}", group=group, order="first")
        return
    yield _energy(f"lowpass_moment2 {level}", group, level, "lowpass", what, False)
    measure = Measure(families.raw_moments, level, ("lowpass",))
    for power, word in ((3, "third"), (4, "fourth")):
        name, description = f"lowpass_moment{power} {level}", f"Mean {word} power of {what}."
        yield Column(name, group, "first", "shape", description, measure, power - 3, power, level)


def _magnitudes(level: int, has_parent: bool, words: Words, normalized: bool) -> Iterator[Column]:
    count, group = words.n_orientations, "magnitude_correlation"
    pair = partial(rows.pair, level, normalized=normalized, centered=normalized)
    mean = Measure(families.mean, level, ("magnitude",))
    for k in range(count):
        strength = f"strength of {words.stripes(level, k)}"
        name, description = f"magnitude_mean {level} {k}", f"Mean {strength}."
        yield Column(
            name, "magnitude_mean", "first", "energy", description, mean, 0, 1, level, (k,)
        )
        name = f"magnitude_variance {level} {k}"
        variance = _energy(
            name, "magnitude_variance", level, "magnitude", f"the {strength}", normalized
        )
        yield variance._replace(orientations=(k,))
        if has_parent:
            both = f"the strengths of {words.both((level, k), (level + 1, k))}"
            yield pair(("magnitude", "parent_magnitude"), None, of=both)._replace(
                name=f"{group} ({level}, {level + 1}) {k}", group=group, orientations=(k, k)
            )
        yield _end_stop(level, k, words, normalized)
    for a, b in combinations(range(count), 2):
        both = f"the strengths of {words.both((level, a), (level, b))}"
        yield pair(("magnitude", "magnitude"), "orientation", of=both)._replace(
            name=f"{group} {level} ({a}, {b})", group=group, orientations=(a, b)
        )


def _end_stop(level: int, k: int, words: Words, normalized: bool) -> Column:
    distance = _NORMALIZED_END_STOP if normalized else 2**level
    family = families.normalized_end_stop if normalized else families.end_stop
    lag = families.stripe_shift(distance, k, words.n_orientations)
    return Column(
        f"end_stop {level} {k}",
        "end_stop",
        "higher",
        "correlation",
        f"How much {words.stripes(level, k)} start and stop: the squared change in their "
        f"strength at {apart(level, lag)}{', over twice its variance' * normalized}.",
        Measure(family, level, ("magnitude",), normalized, (distance, words.n_orientations)),
        degree=0 if normalized else 2,
        scale=level,
        orientations=(k,),
        lag=lag,
    )


def _phases(level: int, has_parent: bool, words: Words, normalized: bool) -> Iterator[Column]:
    # The authors call a band's imaginary part "er", and its real part "ei".
    count, group = words.n_orientations, "phase_correlation"
    pair = partial(rows.pair, level, normalized=normalized, centered=normalized)
    for a, b in combinations(range(count), 2):
        both = f"the responses to {words.both((level, a), (level, b))}"
        yield pair(("imag", "imag"), "orientation", of=both)._replace(
            name=f"{group} {level} er ({a}, {b})", group=group, orientations=(a, b)
        )
    for k in range(count if has_parent else 0):
        for label, plane, part in (("ei", "real", "even"), ("er", "imag", "odd")):
            both = (
                f"the {part} response to {words.stripes(level, k)} and the next scale's, "
                "at twice its phase"
            )
            yield pair((plane, "doubled_imag"), None, of=both)._replace(
                name=f"{group} ({level}, {level + 1}) {label}*di {k}",
                group=group,
                orientations=(k, k),
            )
