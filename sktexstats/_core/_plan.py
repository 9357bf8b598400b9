"""The plan: which bands to filter, which sums to take, and where each column's value lies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import plain_torch

from ._columns import Column, Derived, Measure, Table
from ._levels import SOURCES, Source
from ._planes import Planes
from ._samples import Plane, Samples, Sum
from ._tiles import Tile


class Call(NamedTuple):
    """A measure, on just the bands and channels that its columns need."""

    measure: Measure
    planes: tuple[Plane, ...]


class Step(NamedTuple):
    """The work at one level."""

    level: int
    sources: dict[str, Source]
    sums: tuple[Sum, ...]
    centered: tuple[Plane, ...]
    calls: tuple[Call, ...]

    def finish(
        self, totals: Mapping[Sum, Tensor], floor: Tensor, *, wraps: bool, in_regions: bool
    ) -> list[Tensor]:
        """Call the families. Each result is ``(regions, images, n_values)``."""
        planes = {
            plane: Planes(plane, totals, floor, wraps=wraps, in_regions=in_regions)
            for plane in {plane for call in self.calls for plane in call.planes}
        }
        results = []
        for measure, stacks in self.calls:
            options = (measure.across, *measure.options) if len(stacks) == 2 else measure.options
            results.append(measure.family(*map(planes.get, stacks), *options).flatten(2))
        return results


class Plan(NamedTuple):
    steps: tuple[Step, ...]
    reaches: tuple[int, ...]
    """Each level's longest lag."""
    positions: np.ndarray
    """Where each measured column lies in the steps' results, end to end."""
    degrees: np.ndarray
    """The power of each channel's unit in each measured column."""
    derivations: list[tuple[Callable[[Tensor], Tensor], np.ndarray]]
    """Functions of measured columns, each with the ``(n_derived, n_inputs)`` that it takes."""
    order: np.ndarray
    """Where each of the table's columns lies among the measured and then the derived ones."""
    gains: np.ndarray
    load: float
    """How many planes of the image's size a channel's first level needs, roughly."""


@lru_cache(maxsize=64)
@plain_torch()
def make_plan(table: Table, wraps: bool) -> Plan:
    measured = list(dict.fromkeys(one for column in table.columns for one in _inputs(column)))
    by_measure: dict[Measure, list[Column]] = {}
    for column in measured:
        assert isinstance(column.source, Measure)
        by_measure.setdefault(column.source, []).append(column)
    n_channels, levels = max(len(table.channels), 1), range(1, table.n_scales + 2)

    steps, start = [], 0
    places: dict[Column, int] = {}
    for level in sorted({measure.level for measure in by_measure}):
        calls = tuple(_narrow(m, columns) for m, columns in by_measure.items() if m.level == level)
        step, widths = _rehearse(level, calls, n_channels, wraps)
        steps.append(step)
        for call, width in zip(calls, widths, strict=True):
            places |= {c: start + _place(c, call, width) for c in by_measure[call.measure]}
            start += width

    degrees = np.zeros((n_channels, len(measured)))
    for index, column in enumerate(measured):
        np.add.at(degrees[:, index], list(column.channels), column.degree / len(column.channels))
    indices = {column: index for index, column in enumerate(measured)}
    by_function: dict[tuple[Callable[[Tensor], Tensor], int], list[Column]] = {}
    for column in table.columns:
        if isinstance(column.source, Derived):
            key = column.source.function, len(column.source.inputs)
            by_function.setdefault(key, []).append(column)
    derivations = []
    for (function, _), columns in by_function.items():
        derivations.append(
            (function, np.array([[indices[i] for i in _inputs(c)] for c in columns]))
        )
        indices |= {column: index for index, column in enumerate(columns, len(indices))}

    reaches = {step.level: max(one.reach for one in step.sums) for step in steps}
    n_planes = sum(
        len(s.channels) * len(s.filter.orientations) * len(s.filter.parts) / 4 ** (step.level - 1)
        for step in steps
        for s in step.sources.values()
    )
    return Plan(
        steps=tuple(steps),
        reaches=tuple(reaches.get(level, 0) for level in levels),
        positions=np.array([places[column] for column in measured]),
        degrees=degrees,
        derivations=derivations,
        order=np.array([indices[column] for column in table.columns]),
        gains=np.array([column.gain for column in table.columns]),
        load=n_planes / n_channels,
    )


def _inputs(column: Column) -> Sequence[Column]:
    return column.source.inputs if isinstance(column.source, Derived) else (column,)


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
        planes.append(Plane(name, channels, orientations, measure.centered))
    return Call(measure, tuple(planes))


def _place(column: Column, call: Call, width: int) -> int:
    first, last = call.planes[0], call.planes[-1]
    (channel, orientation), partner = _band(column, 0), _band(column, 1)
    position = column.position
    if call.measure.across == "channel":
        position = last.channels.index(partner[0])
    elif call.measure.across == "orientation":
        position = last.orientations.index(partner[1])
    band = first.channels.index(channel) * len(first.orientations)
    n_values = width // (len(first.channels) * len(first.orientations))
    return (band + first.orientations.index(orientation)) * n_values + position


class _Rehearsal(dict[Sum, Tensor]):
    """Takes each sum that a family asks for on tiny planes of zeros, and so lists them."""

    def __missing__(self, one: Sum) -> Tensor:
        tile = Tile(None, [], (True, True))
        shapes = ((1, 1, len(p.channels), len(p.orientations), 2, 2) for p in one.planes)
        samples = (Samples(torch.zeros(shape, dtype=torch.float32), tile) for shape in shapes)
        self[one] = one.function(*samples, *one.options)
        return self[one]


def _rehearse(
    level: int, calls: tuple[Call, ...], n_channels: int, wraps: bool
) -> tuple[Step, list[int]]:
    asked, floor = _Rehearsal(), torch.zeros(1, n_channels, 1)
    results = Step(level, {}, (), (), calls).finish(asked, floor, wraps=wraps, in_regions=False)
    planes = dict.fromkeys(plane for one in asked for plane in one.planes)
    centered = tuple(plane for plane in planes if plane.centered)
    step = Step(level, dict(_sources(level, list(planes))), tuple(asked), centered, calls)
    return step, [result.shape[-1] for result in results]


def _sources(level: int, planes: list[Plane]) -> Iterator[tuple[str, Source]]:
    filtered = [plane for plane in planes if plane.name in SOURCES]
    for name in dict.fromkeys(SOURCES[plane.name][0] for plane in filtered):
        users = [plane for plane in filtered if SOURCES[plane.name][0] == name]
        yield name, Source.covering(name, level, users)
