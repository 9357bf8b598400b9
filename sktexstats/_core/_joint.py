"""A level's sums with their gradient, taken on all its planes as one stack.

The stack is cut, centred and weighted once, and one matrix product gives all its second moments.
That takes a fraction of the operations, and a plane's gradients add up in one buffer.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from sktexstats._utils import all_with_rule, bare

from . import _samples as sums
from ._joint_plan import Part, Stack, make_joint_plan
from ._kernels import sum_products
from ._plan import Step
from ._reducer import Totals, join_tiles
from ._samples import Plane, Samples
from ._tiles import Tile

# On a CPU, the products that no sum needs would cost a larger level more than further calls do.
_MOST_JOINED_BYTES = 2**21


def reduce_jointly(
    step: Step, planes: dict[Plane, Tensor], tiles: Sequence[Tile], mean_free: tuple[str, ...]
) -> Totals:
    """Return what `reduce_level` does, from whole planes and tiles that hold regions whole."""
    first = next(iter(planes.values()))
    n_bytes = sum(plane.nbytes for plane in planes.values())
    is_split = first.is_cpu and tiles[0].regions is None and n_bytes > _MOST_JOINED_BYTES
    plan = make_joint_plan(step.sums, mean_free, is_split, first.device)
    results: list[list[Tensor]] = [[] for _ in tiles]
    samples: list[dict[Part, Samples]] = [{} for _ in tiles]
    for stack in plan.stacks:
        outputs = iter(_take_moments(stack, tuple(planes[p.raw] for p in stack.planes), tiles))
        for tile, found, parts in zip(tiles, results, samples, strict=True):
            found.append(next(outputs))
            parts |= {part: Samples(next(outputs), tile) for part in stack.parts}
    for tile, found, parts in zip(tiles, results, samples, strict=True):
        for function, wanted, options, _ in plan.calls:
            if function in sums.OF_WEIGHTS:
                found.append(function(_ones(planes[wanted[0][0].raw], tile), *options))
            else:
                found.append(function(*[parts[part] for part in wanted], *options))

    joined = iter(join_tiles([tile.regions for tile in tiles], results))
    totals: Totals = {}
    for stack, moments in zip(plan.stacks, joined, strict=False):
        sizes = [math.prod(shape) for shape in stack.shapes.values()]
        pieces = moments.index_select(-1, stack.positions).split(sizes, -1) if sizes else ()
        for (one, shape), piece in zip(stack.shapes.items(), pieces, strict=True):
            totals[one] = piece.unflatten(-1, shape) if shape[1:] else piece
    for call, total in zip(plan.calls, joined, strict=True):
        totals.update(zip(call.sums, _by_plane(total, call.parts[0]), strict=True))
    return totals


def _by_plane(values: Tensor, part: Part) -> Sequence[Tensor]:
    return values.split([plane.depth for plane in part], 3) if part[1:] else (values,)


def _ones(like: Tensor, tile: Tile) -> Samples:
    boxes = (1, *like.shape[-2:]) if tile.weights is None else tile.weights[:, 0, 0, 0].shape
    return Samples(like.new_ones(()).expand(boxes[0], *like.shape[:3], *boxes[1:]), tile)


def _take_moments(
    stack: Stack, planes: tuple[Tensor, ...], tiles: Sequence[Tile]
) -> Sequence[Tensor]:
    """Return, for each tile in turn, its products and means as one axis, and then its parts."""
    level = torch.cat([bare(plane) for plane in planes], dim=2)
    shape, on_tiles = level.shape, [_Moments(stack, level, tile) for tile in tiles]
    outputs = [output for one in on_tiles for output in one.take()]

    def rule(*gradients: Tensor) -> Sequence[Tensor]:
        count = 1 + len(stack.parts)
        found = (one.gradient(*gradients[i * count :][:count]) for i, one in enumerate(on_tiles))
        if tiles[0].regions is None:
            total = next(found)[0]
        else:
            total = gradients[0].new_zeros(shape)
            for tile, patches in zip(tiles, found, strict=True):
                for (rows, columns), patch in zip(tile.boxes, patches, strict=True):
                    total[..., rows, columns].add_(patch)
        return total.split([plane.depth for plane in stack.planes], 2)

    return all_with_rule(outputs, planes, rule, reads_inputs=False)


class _Moments:
    """A stack on one tile. It works in place, on ``level`` itself if the tile is the whole."""

    def __init__(self, stack: Stack, level: Tensor, tile: Tile) -> None:
        self._stack, self._tile, self._values = stack, tile, tile.cut(level, copy=True)

    def take(self) -> list[Tensor]:
        stack, tile, values = self._stack, self._tile, self._values
        means = []
        if stack.averaged.stop:
            means.append(Samples(values[:, :, :, stack.averaged], tile).mean)
            values[:, :, :, stack.centered].sub_(means[0][..., stack.centered, None, None])
            self._slopes = 2 * values[:, :, :, stack.squared]
            values[:, :, :, stack.squared].square_()
        parts = [
            values[:, :, :, bands[0]]
            if tile.roots is None and not bands[1:]
            else torch.cat([values[:, :, :, own] for own in bands], dim=3)
            for bands in stack.parts.values()
        ]
        if tile.roots is not None:
            values.mul_(tile.roots)
        products = sum_products(values, values, unit=tile.unit).flatten(-2)
        return [torch.cat([products, *means], dim=-1) if means else products, *parts]

    def gradient(self, by_moment: Tensor, *by_part: Tensor) -> Tensor:
        stack, tile, values = self._stack, self._tile, self._values
        depth = values.shape[3]
        by_moment = by_moment * tile.unit
        by_product = by_moment[..., : depth**2].reshape(-1, depth, depth)
        flat = values.view(len(by_product), depth, -1)
        found = torch.bmm(by_product + by_product.mT, flat).view(values.shape)
        if tile.roots is not None:
            found.mul_(tile.roots)
        for (part, bands), gradient in zip(stack.parts.items(), by_part, strict=True):
            for own, piece in zip(bands, _by_plane(gradient, part), strict=True):
                found[:, :, :, own].add_(piece)
        if stack.averaged.stop:
            found[:, :, :, stack.squared].mul_(self._slopes)
            by_mean = by_moment[..., depth**2 :, None, None]
            shifts = found[:, :, :, stack.centered].sum((-2, -1), keepdim=True)
            by_mean[:, :, :, stack.centered].sub_(shifts, alpha=tile.unit)
            if tile.weights is None:
                found[:, :, :, stack.averaged].add_(by_mean)
            else:
                found[:, :, :, stack.averaged].addcmul_(by_mean, tile.weights)
        return found
