"""What a table of statistics is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from torch import Tensor

from sktexstats.pyramid import Boundary, Convention

Kind: TypeAlias = Literal["mean", "energy", "shape", "correlation", "bound"]
Axis: TypeAlias = Literal["orientation", "channel"] | None


class Measure(NamedTuple):
    """One call of a statistic family on the named planes of a level.

    A family of two planes pairs them band by band and channel by channel, but for the axis
    ``across``, on which it takes every pair. One that is ``pooled`` over a number of bands takes
    them all, and gives one set of values a channel.
    """

    family: Callable[..., Tensor]
    level: int
    planes: tuple[str, ...]
    centered: bool = False
    options: tuple[Any, ...] = ()
    across: Axis = None
    pooled: int = 0


class Derived(NamedTuple):
    """A function of other columns, which it gets in float64 along its argument's last axis."""

    function: Callable[[Tensor], Tensor]
    inputs: tuple["Column", ...]


class Column(NamedTuple):
    """One statistic: what it is, and where its value comes from."""

    name: str
    group: str
    order: str
    kind: Kind
    description: str
    source: Measure | Derived
    position: int = 0
    """Which of the family's values for a band this is."""
    degree: int = 0
    """The power of the pixels' unit that a measured value carries."""
    scale: int | None = None
    orientations: tuple[int, ...] = ()
    channels: tuple[int, ...] = (0,)
    lag: tuple[int, int] | None = None
    gain: float = 1.0
    statistic: str = ""
    """In colour, the name without its channels."""

    @property
    def is_log(self) -> bool:
        """Whether this is the log of an energy, whose differences are relative already."""
        return self.kind == "energy" and not self.degree


@dataclass(frozen=True)
class Table:
    """Some or all columns of a statistic set, and how its pyramid is built. Equal by value."""

    name: str
    n_scales: int
    n_orientations: int
    width: int
    channels: tuple[str, ...]
    """Their names; none for grey images."""
    opponent: bool
    """Whether the channels are made from RGB."""
    convention: Convention
    boundary: Boundary
    """The set's own rule."""
    mean_free: bool
    """Whether the image loses its mean before it is filtered."""
    balanced: bool
    """Whether the published units already make the columns comparable."""
    symmetric: bool
    """Whether samples lie in the middle of their cells, so that a mirrored image has the same."""
    columns: tuple[Column, ...] = field(repr=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.n_scales, self.n_orientations, self.width, self.names))

    def __hash__(self) -> int:
        return self._hash
