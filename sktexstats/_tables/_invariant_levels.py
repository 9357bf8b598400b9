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
        planes = tuple(self.planes.split())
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
    # At the finest level, the rest would double the time for little gain.
    every, coarser = range(1, n_scales + 1), range(2, n_scales + 1)
    for row in (*_strengths(), *_directions()):
        yield row, every
    for row in (*_local_shapes(), *_across_scales()):
        yield row, coarser
    grain, strength = (
        ("grain", "grain", "the direction of {}"),
        ("strength", "log_strength", "the strength of {}"),
    )
    for subject in (grain, strength):
        yield _persistence(*subject, 3), every
    yield _persistence(*grain, 5), coarser
    for subject in (
        grain,
        strength,
        ("spot", "spots", "the spots in {}"),
        ("shade", "lowpass", "{} and coarser"),
    ):
        yield _regularity(*subject, 5), coarser
    for subject in (grain, strength):
        yield _regularity(*subject, 10), coarser[:-1]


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
    description = "How much of {} is spots and lines."
    yield Row("spottiness", "local_shape", description, families.spottiness, "spots strength")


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
    for stem, plane, description in (
        ("edginess", "edges", "How much of {} is edges."),
        ("branching", "branches", "How much of {} has a threefold form, as junctions do."),
        ("bending", "bending", "How much the edges in {} bend."),
        ("fanning", "fanning", "How much the edges in {} fan out."),
    ):
        yield Row(stem, "local_shape", description, families.root_share, f"{plane} strength")
    for stem, plane, description in (
        ("line_polarity", "lines", "Whether the lines in {} are light (positive) or dark."),
        (
            "curve_polarity",
            "curvature",
            "Whether the edges in {} curve round dark (positive) or light.",
        ),
    ):
        yield Row(stem, "polarity", description, families.share, f"{plane} strength")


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


def _persistence(subject: str, plane: str, what: str, radius: int) -> Row:
    description = f"Mean correlation of {what} with itself, {radius / 4:g} periods away."
    options = _RINGS[radius], plane in ("spots", "lowpass")
    stem = f"{subject}_persistence r{radius}"
    return Row(
        stem,
        "persistence",
        description,
        families.ring,
        plane,
        plane != "grain",
        options,
        0,
        "correlation",
    )


def _regularity(subject: str, plane: str, what: str, radius: int) -> Row:
    correlation = f"the correlation of {what} with itself, {radius / 4:g} periods away,"
    return _persistence(subject, plane, what, radius)._replace(
        stem=f"{subject}_regularity r{radius}",
        group="regularity",
        description=f"How much {correlation} depends on the direction.",
        position=1,
    )
