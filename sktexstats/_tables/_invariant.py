"""The table of the descriptor that does not change as an image turns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from torch import Tensor

from sktexstats._core import Column, Derived, Kind, Measure
from sktexstats._core import invariant_families as families

from . import _rows as rows
from ._color import in_channels
from ._words import Words, blurred

# One of each opposite pair of lags, by their length in samples, to within 6%.
_RINGS = {
    3: ((0, 3), (3, 0), (2, 2), (2, -2)),
    5: ((0, 5), (5, 0), (3, 4), (4, 3), (3, -4), (4, -3)),
    10: (
        (0, 10),
        (10, 0),
        *((dy, s * dx) for dy, dx in ((6, 8), (8, 6), (3, 9), (9, 3)) for s in (1, -1)),
    ),
}
# The eye, cameras and JPEG all keep less detail in colour, so it has these groups, from level 2.
_CHROMATIC_GROUPS = ("exposure", "pixel", "energy", "sparsity", "anisotropy", "strong_coherence")


class _Level(NamedTuple):
    """Makes the rows of one level."""

    number: int
    n_orientations: int

    @property
    def detail(self) -> str:
        return f"detail of period {2 ** (self.number + 1)} px"

    def measure(
        self,
        family: Callable[..., Tensor],
        *planes: str,
        centered: bool = False,
        options: tuple[object, ...] = (),
    ) -> Measure:
        return Measure(family, self.number, planes, centered, options, pooled=self.n_orientations)

    def row(
        self, group: str, kind: Kind, description: str, source: Measure, position: int = 0
    ) -> Column:
        name = f"{group} {self.number}"
        return Column(name, group, "higher", kind, description, source, position, scale=self.number)

    def size(self, family: Callable[..., Tensor], plane: str, centered: bool = False) -> Column:
        """Return a measured size in the pixels' unit, of which only logs are output."""
        measure = self.measure(family, plane, centered=centered)
        return Column("", "", "spectral", "energy", "", measure, degree=1, scale=self.number)

    @property
    def strength(self) -> Column:
        return self.size(families.mean_strength, "strength")


def _contrast(words: Words) -> Column:
    return _Level(1, words.n_orientations).size(families.contrast, "pixels", centered=True)


def invariant_columns(n_scales: int, words: Words) -> Iterator[Column]:
    levels = [_Level(number, words.n_orientations) for number in range(1, n_scales + 2)]
    yield from _pixels(levels[0], _contrast(words))
    yield from _energies(levels, _contrast(words))
    yield from _finest_detail(levels[0])
    for level in levels[:-1]:
        yield from _strengths(level)
        yield from _grain(level)
        yield from _polarity(level)
        yield from _repeats(level, n_scales)


def _pixels(level: _Level, contrast: Column) -> Iterator[Column]:
    yield rows.pixel_mean("pixel")._replace(group="exposure")
    description, log = (
        "Log of the pixels' standard deviation.",
        Derived(families.logarithm, (contrast,)),
    )
    yield Column("log_contrast", "exposure", "pixel", "energy", description, log)
    moments = level.measure(families.tamed_moments, "pixels", centered=True)
    description = "Skew of the pixels, as its inverse hyperbolic sine."
    yield Column("pixel_asymmetry", "pixel", "pixel", "shape", description, moments)
    description = "Log of the pixels' kurtosis."
    yield Column("pixel_tails", "pixel", "pixel", "shape", description, moments, 1)


def _energies(levels: list[_Level], contrast: Column) -> Iterator[Column]:
    sizes = [
        (levels[0].size(families.contrast, "highpass"), "the finest detail"),
        *((level.strength, level.detail) for level in levels[:-1]),
        (levels[-1].size(families.contrast, "lowpass", centered=True), blurred(len(levels))),
    ]
    for scale, (size, what) in enumerate(sizes):
        description = f"Log of the strength of {what}, over the pixels' standard deviation."
        ratio = Derived(families.log_ratio, (size, contrast))
        yield Column(
            f"energy {scale}", "energy", "spectral", "energy", description, ratio, scale=scale
        )


def _finest_detail(level: _Level) -> Iterator[Column]:
    sparsity = level.measure(families.detail_sparsity, "highpass")
    description = "How much the finest detail gathers in few places."
    yield Column("sparsity 0", "sparsity", "higher", "shape", description, sparsity, scale=0)
    skew = level.measure(families.tamed_moments, "highpass", centered=True)
    description = "Whether the finest detail is light on dark (positive) or dark on light."
    yield Column("polarity 0", "polarity", "higher", "shape", description, skew, scale=0)


def _strengths(level: _Level) -> Iterator[Column]:
    measure, detail = level.measure, level.detail
    description = f"How much {detail} gathers in few places."
    yield level.row("sparsity", "shape", description, measure(families.sparsity, "strength"))
    description = f"How far the strength of {detail} ranges, from its weakest to its strongest."
    spread = measure(families.spread, "log_strength", centered=True)
    yield level.row("spread", "shape", description, spread)
    description = f"Whether {detail} is stronger in the light parts (positive) or the dark."
    coupling = measure(families.light_coupling, "log_strength", "lowpass", centered=True)
    yield level.row("light_coupling", "correlation", description, coupling)


def _grain(level: _Level) -> Iterator[Column]:
    for family, planes, description in (
        (families.anisotropy, ("weighted_grain", "strength"), "How much {} runs one way overall."),
        (
            families.fourfold,
            ("grain", "weighted_grain", "strength"),
            "How much {} keeps to one direction and the one across it.",
        ),
        (families.crossing, ("grain",), "How much {} alternates between two directions."),
        (families.coherence, ("grain",), "How much {} forms lines and edges, in any direction."),
        (
            families.strong_coherence,
            ("weighted_grain", "strength"),
            "How much the strongest {} forms lines and edges, in any direction.",
        ),
    ):
        measure = level.measure(family, *planes)
        yield level.row(family.__name__, "shape", description.format(level.detail), measure)


def _polarity(level: _Level) -> Iterator[Column]:
    measure, detail = level.measure, level.detail
    description = f"Whether {detail} is light on dark (positive) or dark on light."
    skew = measure(families.tamed_moments, "spots", centered=True)
    yield level.row("polarity", "shape", description, skew)
    description = f"How much of the strength of {detail} is in spots and lines."
    yield level.row(
        "spottiness", "shape", description, measure(families.spottiness, "spots", "strength")
    )
    if level.number > 1:  # The finest level's parents would take a third of the time.
        relief = measure(families.relief, "real", "imag", "doubled_real", "doubled_imag")
        description = f"Whether {detail} and the next scale's form light lines (positive) or dark."
        yield level.row("line_phase", "correlation", description, relief)
        description = f"How much {detail} and the next scale's form steps that face one way."
        yield level.row("edge_phase", "correlation", description, relief, 1)


def _repeats(level: _Level, n_scales: int) -> Iterator[Column]:
    subjects = {
        "grain": ("grain", f"the direction of {level.detail}"),
        "strength": ("log_strength", f"the strength of {level.detail}"),
        "spot": ("spots", f"the spots and lines in {level.detail}"),
        "shade": ("lowpass", blurred(level.number)),
    }
    # (subject, radius, whether the mean over the ring is kept, and whether its spread is)
    chosen = [("grain", 3, True, False), ("strength", 3, True, False)]
    if level.number > 1:
        chosen += [
            ("grain", 5, True, True),
            *((s, 5, False, True) for s in ("strength", "spot", "shade")),
        ]
    if 1 < level.number < n_scales:
        chosen += [("grain", 10, False, True), ("strength", 10, False, True)]
    for subject, radius, *kept in chosen:
        (plane, what), distance = subjects[subject], radius * 2 ** (level.number - 1)
        options = _RINGS[radius], subject in ("spot", "shade")
        ring = level.measure(families.ring, plane, centered=subject != "grain", options=options)
        meanings = (
            (
                "persistence",
                f"Correlation of {what} with itself {distance} px away, over all directions.",
            ),
            (
                "regularity",
                f"How much the correlation of {what} with itself {distance} px away depends on the direction.",
            ),
        )
        for position, (group, description) in enumerate(meanings):
            if kept[position]:
                row = level.row(group, "correlation", description, ring, position)
                yield row._replace(name=f"{subject}_{group} {level.number} r{radius}")


def invariant_color_columns(
    grey: Sequence[Column], channels: Sequence[str], opponent: bool, n_scales: int, words: Words
) -> Iterator[Column]:
    first_level = 2 if opponent else 1
    for index, column in product(range(len(channels)), grey):
        is_chromatic = column.group in _CHROMATIC_GROUPS and column.scale not in range(first_level)
        if is_chromatic or not (opponent and index):
            yield in_channels(column, (index,), channels)
    levels = [_Level(number, words.n_orientations) for number in range(first_level, n_scales + 1)]
    cross = list(_cross_columns(levels, words))
    for indices, column in product(combinations(range(len(channels)), 2), cross):
        yield in_channels(column, indices, channels)


def _cross_columns(levels: list[_Level], words: Words) -> Iterator[Column]:
    def ratio(name: str, size: Column, what: str) -> Column:
        description = f"Log ratio of {what}."
        return size._replace(
            name=name,
            group="color_energy",
            description=description,
            degree=0,
            source=Derived(families.log_ratio, (size, size._replace(channels=(1,)))),
        )

    def correlation(level: _Level, group: str, plane: str, what: str, centered: bool) -> Column:
        measure = level.measure(families.channel_correlations, plane, plane, centered=centered)
        return level.row(
            group, "correlation", f"Correlation of {what}.", measure._replace(across="channel")
        )

    pixels = {"order": "pixel", "scale": None}
    yield ratio("color_contrast", _contrast(words), "the pixels' standard deviations")._replace(
        **pixels
    )
    of_pixels = correlation(
        _Level(1, words.n_orientations), "color_pixels", "pixels", "the pixels", True
    )
    yield of_pixels._replace(name="color_pixels", **pixels)
    for level in levels:
        strength = f"the strength of {level.detail}"
        yield ratio(f"color_energy {level.number}", level.strength, strength)
        yield correlation(level, "color_strength", "strength", strength, True)
        response = correlation(
            level, "color_phase", "real", f"the response to {level.detail}", False
        )
        yield response._replace(order="spectral")
