"""The plan: which bands to filter, which sums to take, and where each column's value lies."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import builds_constants, plain_torch

from ._columns import Column, Derived, Measure, Table
from ._planes import Planes
from ._samples import Plane, Samples, Sum
from ._sources import Source, connected, find_sources, origin_of
from ._tiles import Tile


class Call(NamedTuple):
    """A family on just the bands and channels that its columns need, at one or more levels."""

    family: Callable[..., Tensor]
    planes: tuple[Plane, ...]
    options: tuple[Any, ...]
    levels: tuple[int, ...] = ()


class Step(NamedTuple):
    """The work on the samples of one level."""

    level: int
    sources: tuple[Source, ...]
    sums: tuple[Sum, ...]
    centered: tuple[Plane, ...]
    raw_planes: tuple[Plane, ...]

    def split(self) -> list["Step"]:
        """Part the work into steps that share no filtered plane, and so need less at once."""

        def origins(one: Sum) -> set[str]:
            return {origin_of(plane.name) for plane in one.planes}

        steps = [_step(self.level, tuple(sums)) for sums in connected(self.sums, origins)]
        return sorted(steps, key=lambda step: -step.n_planes)  # The largest sizes the buffer.

    @property
    def n_planes(self) -> int:
        return sum(source.n_planes for source in self.sources)


class Plan(NamedTuple):
    steps: tuple[Step, ...]
    calls: tuple[Call, ...]
    reaches: tuple[int, ...]
    """Each level's longest lag."""
    positions: np.ndarray
    """Where each measured column lies in the calls' results, end to end."""
    degrees: np.ndarray
    """The power of each channel's unit in each measured column."""
    derivations: list[tuple[Callable[[Tensor], Tensor], np.ndarray]]
    """Functions of earlier columns, each with the ``(n_derived, n_inputs)`` that it takes."""
    order: np.ndarray
    """Where each of the table's columns lies among the measured and then the derived ones."""
    gains: np.ndarray
    is_softened: bool
    """Whether any column needs to know what a faint response is."""
    load: float
    """How many planes of the image's size a channel's first level needs, roughly."""


@lru_cache(maxsize=64)
@builds_constants
@plain_torch()
def make_plan(table: Table, wraps: bool, in_regions: bool = False, is_local: bool = False) -> Plan:
    needed = dict.fromkeys(one for column in table.columns for one in _with_inputs(column))
    measured = [column for column in needed if isinstance(column.source, Measure)]
    by_measure: dict[Measure, list[Column]] = {}
    for column in measured:
        assert isinstance(column.source, Measure)
        by_measure.setdefault(column.source, []).append(column)
    # Levels that differ in nothing else share a call, which saves many small operations.
    alike: dict[Call, list[Measure]] = {}
    for measure, columns in by_measure.items():
        alike.setdefault(_narrow(measure, columns), []).append(measure)

    n_channels, levels = max(len(table.channels), 1), range(1, table.n_scales + 2)
    make_planes = partial(Planes, wraps=wraps, in_regions=in_regions, is_local=is_local)
    sums: dict[int, list[Sum]] = {level: [] for level in levels}
    places: dict[Column, int] = {}
    start = 0
    for call, measures in alike.items():
        asked, width = _rehearse(call, n_channels, make_planes)
        for measure in measures:
            sums[measure.level] += asked
            places |= {c: start + _place(c, call, measure, width) for c in by_measure[measure]}
            start += width
    is_softened = any(measure.pooled for measure in by_measure)
    if is_softened and is_local:
        sums[1].append(faint_sum(n_channels))
    steps = [_step(level, tuple(dict.fromkeys(sums[level]))) for level in levels if sums[level]]

    degrees = np.zeros((n_channels, len(measured)))
    for index, column in enumerate(measured):
        np.add.at(degrees[:, index], list(column.channels), column.degree / len(column.channels))
    indices = {column: index for index, column in enumerate(measured)}
    by_function: dict[tuple[Callable[[Tensor], Tensor], int, int], list[Column]] = {}
    for column in sorted(needed, key=_depth):
        if isinstance(column.source, Derived):
            key = column.source.function, len(column.source.inputs), _depth(column)
            by_function.setdefault(key, []).append(column)
    derivations = []
    for (function, *_), columns in by_function.items():
        derivations.append(
            (function, np.array([[indices[i] for i in _inputs(c)] for c in columns]))
        )
        indices |= {column: index for index, column in enumerate(columns, len(indices))}

    reaches = {step.level: max(one.reach for one in step.sums) for step in steps}
    n_planes = sum(step.n_planes / 4 ** (step.level - 1) for step in steps)
    return Plan(
        steps=tuple(steps),
        calls=tuple(call._replace(levels=tuple(m.level for m in alike[call])) for call in alike),
        reaches=tuple(reaches.get(level, 0) for level in levels),
        positions=np.array([places[column] for column in measured]),
        degrees=degrees,
        derivations=derivations,
        order=np.array([indices[column] for column in table.columns]),
        gains=np.array([column.gain for column in table.columns]),
        is_softened=is_softened,
        load=n_planes / n_channels,
    )


def faint_sum(n_channels: int) -> Sum:
    """Name the mean size of a faint response in every channel, which tells blank regions."""
    return Sum.mean_of(Plane("faint", tuple(range(n_channels))))


def _inputs(column: Column) -> Sequence[Column]:
    return column.source.inputs if isinstance(column.source, Derived) else ()


def _with_inputs(column: Column) -> list[Column]:
    return [*(one for part in _inputs(column) for one in _with_inputs(part)), column]


def _depth(column: Column) -> int:
    return 1 + max(map(_depth, _inputs(column)), default=0)


def _band(column: Column, argument: int) -> tuple[int, int]:
    """Return the channel and orientation that a column takes from one of its planes."""
    pick = -min(argument, 1)
    return column.channels[pick], (column.orientations or (0,))[pick]


def _narrow(measure: Measure, columns: list[Column]) -> Call:
    planes = []
    for name in measure.planes:
        # A plane that is paired with itself is one stack, which is centred and summed once.
        arguments = [index for index, other in enumerate(measure.planes) if other == name]
        bands = [_band(column, argument) for column in columns for argument in arguments]
        channels, orientations = (tuple(sorted(set(axis))) for axis in zip(*bands, strict=True))
        if measure.pooled and origin_of(name) in ("bands", "parents"):
            orientations = tuple(range(measure.pooled))
        planes.append(Plane(name, channels, orientations, measure.centered))
    is_pair = len(planes) == 2 and not measure.pooled
    options = (measure.across, *measure.options) if is_pair else measure.options
    return Call(measure.family, tuple(planes), options)


def _place(column: Column, call: Call, measure: Measure, width: int) -> int:
    first, last = call.planes[0], call.planes[-1]
    (channel, orientation), partner = _band(column, 0), _band(column, 1)
    position = column.position
    if measure.across == "channel":
        position = last.channels.index(partner[0])
    elif measure.across == "orientation":
        position = last.orientations.index(partner[1])
    bands = (0,) if measure.pooled else first.orientations
    band = first.channels.index(channel) * len(bands) + bands.index(orientation)
    return band * (width // (len(first.channels) * len(bands))) + position


class _Rehearsal(dict[Sum, Tensor]):
    """Takes each sum that a family asks for on tiny planes of zeros, and so lists them."""

    def __missing__(self, one: Sum) -> Tensor:
        tile = Tile(None, [], (True, True))
        shapes = ((1, 1, len(p.channels), p.depth, 2, 2) for p in one.planes)
        samples = (Samples(torch.zeros(shape, dtype=torch.float32), tile) for shape in shapes)
        self[one] = one.function(*samples, *one.options)
        return self[one]


def _rehearse(
    call: Call, n_channels: int, make_planes: Callable[..., Planes]
) -> tuple[list[Sum], int]:
    """Return the sums that a call needs, and how many values it gives."""
    asked, floor = _Rehearsal(), torch.zeros(1, n_channels, 1)
    planes = [make_planes(plane, asked, floor, floor) for plane in call.planes]
    result = call.family(*planes, *call.options)
    return list(asked), result.numel()


def _step(level: int, sums: tuple[Sum, ...]) -> Step:
    centered = dict.fromkeys(plane for one in sums for plane in one.planes if plane.centered)
    raw = raw_planes_of(sums)
    return Step(level, find_sources(level, raw), sums, tuple(centered), raw)


def raw_planes_of(sums: Sequence[Sum]) -> tuple[Plane, ...]:
    return tuple(dict.fromkeys(plane.raw for one in sums for plane in one.planes))
