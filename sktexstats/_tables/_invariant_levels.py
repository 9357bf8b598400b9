"""The rows that the invariant set has at each level."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from torch import Tensor

from sktexstats._core import Column, Kind, Measure
from sktexstats._core import invariant_families as families

# One of each opposite pair of lags, by their length in samples, to within 6%.
_RINGS = {
    3: ((0, 3), (3, 0), (2, 2), (2, -2)),
    5: ((0, 5), (5, 0), (3, 4), (4, 3), (3, -4), (4, -3)),
    10: ((0, 10), (10, 0), (6, 8), (8, 6), (6, -8), (8, -6), (3, 9), (9, 3), (3, -9), (9, -3)),
}
_REPEATING = {
    "grain": ("grain", "the direction of {}"),
    "strength": ("log_strength", "the strength of {}"),
    "spot": ("spots", "the spots in {}"),
}


class Row(NamedTuple):
    """A statistic of any level. Its description has ``{}`` where the level's detail goes."""

    stem: str
    group: str
    description: str
    family: Callable[..., Tensor]
    planes: str
    centered: bool = False
    options: tuple[object, ...] = ()
    position: int = 0
    kind: Kind = "shape"

    def at(self, level: int, n_orientations: int) -> Column:
        # The finest low-pass image is nearly the pixels, which need no filter.
        planes = tuple(self.planes.replace("lowpass", "lowpass" if level > 1 else "pixels").split())
        measure = Measure(
            self.family, level, planes, self.centered, self.options, None, n_orientations
        )
        description = self.description.format(detail(level))
        name = f"{self.stem} {level}"
        return Column(
            name, self.group, "higher", self.kind, description, measure, self.position, scale=level
        )


def detail(level: int) -> str:
    return f"detail of period {2 ** (level + 1)} px"


def level_rows(n_scales: int) -> Iterator[tuple[Row, range]]:
    """Yield each statistic, and the levels that have it."""
    # The finest level takes three quarters of the time, so it goes without what adds least.
    every, coarser = range(1, n_scales + 1), range(2, n_scales + 1)
    for row in (*_strengths(), *_directions(), *_local_shapes()):
        yield row, every
    for row in _across_scales():
        yield row, coarser
    for subject, radius, levels in (
        ("grain", 3, every),
        ("grain", 5, every),
        ("strength", 3, coarser),
    ):
        yield _persistence(subject, radius), levels
    for subject, radius, levels in (
        ("grain", 5, every),
        ("grain", 10, every[:-1]),
        ("strength", 5, coarser),
        ("strength", 10, coarser[:-1]),
        ("spot", 5, coarser),
    ):
        yield _regularity(subject, radius), levels


def _strengths() -> Iterator[Row]:
    description = "How much {} gathers in few places."
    yield Row("sparsity", "sparsity", description, families.sparsity, "strength")
    description = "How widely the strength of {} ranges."
    yield Row("spread", "sparsity", description, families.spread, "log_strength", True)
    description = "Whether {} is stronger in the light parts (positive) or the dark."
    yield Row(
        "light_coupling",
        "polarity",
        description,
        families.light_coupling,
        "log_strength lowpass",
        True,
        kind="correlation",
    )
    description = "Whether {} is light on dark (positive) or dark on light."
    yield Row("spot_polarity", "polarity", description, families.tamed_moments, "spots", True)
    description = "Whether the lines in {} are light (positive) or dark."
    yield Row("line_polarity", "polarity", description, families.share, "lines strength")


def _directions() -> Iterator[Row]:
    weighted = "weighted_grain strength"
    for family, planes, description in (
        (families.anisotropy, weighted, "runs one way overall"),
        (families.fourfold, f"grain {weighted}", "keeps to one direction and the one across it"),
        (families.crossing, "grain", "alternates between two directions"),
        (families.coherence, "grain", "has a direction at each place"),
        (families.strong_coherence, weighted, "has a direction where it is strong"),
    ):
        yield Row(family.__name__, "direction", f"How much {{}} {description}.", family, planes)


def _local_shapes() -> Iterator[Row]:
    description = "How much of {} is spots and lines."
    yield Row("spottiness", "local_shape", description, families.spottiness, "spots strength")
    for plane, verb in (("bending", "bend"), ("fanning", "fan out")):
        description = f"How much the edges in {{}} {verb}."
        yield Row(plane, "local_shape", description, families.root_share, f"{plane} strength")


def _across_scales() -> Iterator[Row]:
    phases = "real imag doubled_real doubled_imag"
    for stem, family, planes, position, description in (
        ("line_phase", families.relief, phases, 0, "form light lines (positive) or dark"),
        ("edge_phase", families.relief, phases, 1, "form steps that face one way"),
        (
            "mismatch",
            families.mismatch,
            "log_strength parent_log_strength",
            0,
            "are strong in different places",
        ),
        ("alignment", families.alignment, "grain parent_grain", 0, "run the same way"),
    ):
        description = f"How much {{}} and the next coarser scale {description}."
        centered = family is families.mismatch
        yield Row(
            stem,
            "across_scales",
            description,
            family,
            planes,
            centered,
            (),
            position,
            "correlation",
        )


def _persistence(subject: str, radius: int) -> Row:
    plane = _REPEATING[subject][0]
    return Row(
        f"{subject}_persistence r{radius}",
        "persistence",
        f"The mean over all directions of {_correlation(subject, radius)}.",
        families.ring,
        plane,
        centered=plane != "grain",
        options=(_RINGS[radius], max(_RINGS), plane == "spots"),
        kind="correlation",
    )


def _regularity(subject: str, radius: int) -> Row:
    return _persistence(subject, radius)._replace(
        stem=f"{subject}_regularity r{radius}",
        group="regularity",
        description=f"The spread over directions of {_correlation(subject, radius)}.",
        position=1,
    )


def _correlation(subject: str, radius: int) -> str:
    return f"the correlation of {_REPEATING[subject][1]} with itself, {radius / 4:g} periods away"
