"""How a level's planes are stacked for a gradient, and where each of its sums is then found."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import shape_cache

from . import _samples as sums
from ._samples import Plane, Sum
from ._sources import connected

Part = tuple[Plane, ...]
"""Planes that lie end to end on the orientation axis."""


class Stack(NamedTuple):
    """Planes of the same channels, and the ranges of its bands that are treated alike."""

    planes: Part
    centered: slice
    squared: slice
    """Copies of the planes whose higher moments are wanted, which are products of squares."""
    averaged: slice
    shapes: dict[Sum, tuple[int, ...]]
    """The moments, each with the shape that it has for one channel."""
    positions: Tensor
    """Where their values lie in the matrix of products, followed by the means."""
    parts: dict[Part, list[slice]]
    """What the other sums need, each with its planes' bands."""


class _Call(NamedTuple):
    """One function of `_samples`, which takes several sums at once."""

    function: Callable[..., Tensor]
    parts: tuple[Part, ...]
    options: tuple[object, ...]
    sums: tuple[Sum, ...]


class JointPlan(NamedTuple):
    stacks: list[Stack]
    calls: list[_Call]

    @property
    def nbytes(self) -> int:
        return sum(stack.positions.nbytes for stack in self.stacks)


@shape_cache
def make_joint_plan(
    wanted: tuple[Sum, ...], mean_free: Collection[str], is_split: bool, device: torch.device
) -> JointPlan:
    """If ``is_split``, planes that meet in products are a stack, and all the others one more."""
    pairs = [one.planes for one in wanted if one.planes[1:] and one.options != ("channel",)]
    linked = connected(pairs if is_split else [], lambda pair: {plane.raw for plane in pair})
    numbers = {p.raw: n for n, group in enumerate(linked) for pair in group for p in pair}

    def stack_of(plane: Plane) -> Hashable:
        return plane.channels, numbers.get(plane.raw)

    moments = [one for one in wanted if _is_moment(one, stack_of)]
    calls = list(_merge([one for one in wanted if one not in moments], stack_of))
    parts = [part for c in calls if c.function not in sums.OF_WEIGHTS for part in c.parts]
    by_stack: dict[Hashable, tuple[list[Sum], list[Part]]] = {}
    for one in moments:
        by_stack.setdefault(stack_of(one.planes[0]), ([], []))[0].append(one)
    for part in parts:
        by_stack.setdefault(stack_of(part[0]), ([], []))[1].append(part)
    return JointPlan([_lay_stack(*x, mean_free, device) for x in by_stack.values()], calls)


def _is_moment(one: Sum, stack_of: Callable[[Plane], Hashable]) -> bool:
    if one.function is not sums.products:
        return one.function in (sums.mean, sums.mean_square, sums.higher_moments)
    return one.options != ("channel",) and len(set(map(stack_of, one.planes))) == 1


def _merge(wanted: Sequence[Sum], stack_of: Callable[[Plane], Hashable]) -> Iterator[_Call]:
    """Give one call to the sums that treat every band alike, and differ only in their plane."""
    alike: dict[object, list[Sum]] = {}
    for one in wanted:
        is_alone = one.planes[1:] or one.function in (sums.changes, *sums.OF_WEIGHTS)
        key = one if is_alone else (one.function, stack_of(one.planes[0]), one.options)
        alike.setdefault(key, []).append(one)
    for group in alike.values():
        parts = tuple(zip(*(one.planes for one in group), strict=True))
        yield _Call(group[0].function, parts, group[0].options, tuple(group))


def _lay_stack(
    moments: list[Sum], parts: list[Part], mean_free: Collection[str], device: torch.device
) -> Stack:
    needed = dict.fromkeys(
        chain(*(one.planes for one in moments if one.function is not sums.mean), *parts)
    )
    centered = {p.raw: p for p in needed if p.centered and p.name not in mean_free}
    # Centring finds a plane's mean anyway.
    averaged = {
        one.planes[0]: centered.get(one.planes[0], one.planes[0])
        for one in moments
        if one.function is sums.mean
    }
    squared = [one.planes[0] for one in moments if one.function is sums.higher_moments]
    # Planes and their powers, in an order that makes each treatment one range of bands.
    runs = [
        [(plane, 1) for plane in centered.values()],
        [(plane, 2) for plane in squared if plane in centered.values()],
        [(plane, 2) for plane in squared if plane not in centered.values()],
        [(plane, 1) for plane in averaged.values()],
        [(plane, 1) for plane in needed],
    ]
    bands: dict[tuple[Plane, int], np.ndarray] = {}
    depth, ends = 0, []
    for run in runs:
        for plane, power in run:
            if (plane, power) not in bands:
                bands[plane, power] = np.arange(depth, depth + plane.depth)
                depth += plane.depth
        ends.append(depth)

    def locate(one: Sum) -> np.ndarray:
        if one.function is sums.mean:
            return depth**2 + bands[averaged[one.planes[0]], 1]
        first, last = bands[one.planes[0], 1], bands[one.planes[-1], 1]
        if one.function is sums.mean_square:
            return depth * first + first
        if one.function is sums.higher_moments:
            squares = bands[one.planes[0], 2]
            return np.column_stack([depth * squares + first, depth * squares + squares])
        return depth * first[:, None] + (last if one.options[0] else last[:, None])

    places = {one: locate(one) for one in moments}
    return Stack(
        tuple(plane for plane, _ in bands),
        slice(ends[1]),
        slice(ends[0], ends[2]),
        slice(ends[3]),
        {one: place.shape for one, place in places.items()},
        torch.tensor([*chain(*(x.flat for x in places.values()))], dtype=torch.long, device=device),
        {part: [slice(bands[p, 1][0], bands[p, 1][-1] + 1) for p in part] for part in parts},
    )
