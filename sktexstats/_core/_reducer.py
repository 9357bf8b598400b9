"""The one reducer: from a level's tiles to each region's weighted means.

Whole images, masks and windows differ only in the tiles that their layout gives it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from sktexstats._utils import is_followed

from . import _samples as sums
from ._layout import Layout
from ._levels import Pyramid
from ._plan import Step, raw_planes_of
from ._samples import Plane, Samples, Sum
from ._tiles import Strip, Tile, cut_tiles

Totals = dict[Sum, Tensor]
Center = Callable[[Plane, Samples], Samples]
"""Centres a plane's raw samples."""


def reduce_level(
    step: Step, pyramid: Pyramid, layout: Layout, strips: list[Strip], mean_free: Collection[str]
) -> Totals:
    """Return each sum as ``(regions, images, channels, orientations, ...)``.

    The planes named in ``mean_free`` are known to need no centring.
    """

    def parts(wanted: Sequence[Sum], center: Center) -> Iterator[tuple[Tile, list[Tensor]]]:
        raw_planes = step.raw_planes if wanted is step.sums else raw_planes_of(wanted)
        stacks = pyramid.stacks(step.level, step.sources, raw_planes, strips)
        for planes, tiles in zip(stacks, layout.tiles(step.level, strips), strict=True):
            for tile, cut in _cut(planes, tiles):
                yield tile, _sum_tile(wanted, cut, tile, center)
            planes.clear()  # Before the next strip is drawn.

    centered = [plane for plane in step.centered if plane.name not in mean_free]
    if len(strips) == 1:
        found = parts(step.sums, lambda p, raw: raw.less(raw.mean) if p in centered else raw)
        # The tiles' weights are let go as they pass.
        regions, by_tile = zip(*((tile.regions, results) for tile, results in found), strict=True)
        return dict(zip(step.sums, _join_tiles(regions, by_tile), strict=True))

    accumulate = partial(_accumulate, n_regions=layout.n_regions)
    if layout.is_uniform(step.level) and _can_recenter(step.sums, centered, layout):
        # One pass, around the first strip's means, and then a correction.
        pivots: dict[Plane, Tensor] = {}

        def around_pivot(plane: Plane, raw: Samples) -> Samples:
            if plane in centered and plane not in pivots:
                pivots[plane] = raw.own.mean((-2, -1))
            return raw.less(pivots[plane]) if plane in pivots else raw

        lower = [Sum(f, (plane,)) for plane in centered for f in (sums.mean, sums.mean_square)]
        wanted = list(dict.fromkeys([*step.sums, *lower]))
        around = accumulate(wanted, parts(wanted, around_pivot))
        totals = {one: _recenter(one, around) for one in step.sums}
    else:
        means = [Sum.mean_of(plane) for plane in centered]
        totals = accumulate(means, parts(means, lambda _, raw: raw)) if means else {}

        def around_mean(plane: Plane, raw: Samples) -> Samples:
            if plane not in centered:
                return raw
            mean = totals[Sum.mean_of(plane)].to(raw.values.dtype)
            return raw.less(mean if raw.tile.regions is None else mean[raw.tile.regions])

        wanted = [one for one in step.sums if one not in totals]
        totals |= accumulate(wanted, parts(wanted, around_mean))
    return {one: total.to(layout.geometry.dtype) for one, total in totals.items()}


def _cut(
    stacks: dict[Plane, Tensor], tiles: Iterable[Tile]
) -> Iterator[tuple[Tile, Callable[[Plane], Tensor]]]:
    """Yield each tile, with the function that gives a plane's ``(boxes, ..., h, w)`` cut."""
    if not any(map(is_followed, stacks.values())):  # A cut is made when needed, and then let go.
        yield from ((tile, partial(_cut_one, stacks, tile)) for tile in tiles)
        return
    tiles = list(tiles)
    cuts = {plane: cut_tiles(stack, tiles) for plane, stack in stacks.items()}
    for index, tile in enumerate(tiles):
        yield tile, {plane: by_tile[index] for plane, by_tile in cuts.items()}.__getitem__


def _cut_one(stacks: dict[Plane, Tensor], tile: Tile, plane: Plane) -> Tensor:
    return tile.cut(stacks[plane])


def _sum_tile(
    wanted: Sequence[Sum], cut: Callable[[Plane], Tensor], tile: Tile, center: Center
) -> list[Tensor]:
    samples: dict[Plane, Samples] = {}
    results = []
    for function, planes, options in wanted:
        for plane in planes:
            if plane not in samples:
                if (name := plane.raw) not in samples:
                    samples[name] = Samples(cut(name), tile)
                raw = samples[name]
                samples[plane] = center(plane, raw) if plane.centered else raw
        results.append(function(*[samples[plane] for plane in planes], *options))
    return results


def _join_tiles(regions: Sequence[Tensor | None], by_tile: Sequence[list[Tensor]]) -> list[Tensor]:
    """Put in order the sums of tiles that each hold whole regions."""
    if len(by_tile) == 1 and len(by_tile[0][0]) == 1:
        return by_tile[0]
    order = torch.cat([one for one in regions if one is not None]).argsort()
    return [torch.cat(results).index_select(0, order) for results in zip(*by_tile, strict=True)]


def _accumulate(
    wanted: Sequence[Sum], parts: Iterable[tuple[Tile, list[Tensor]]], n_regions: int
) -> Totals:
    """Add up, in float64, the sums of tiles that hold pieces of regions."""
    totals: Totals = {}
    for tile, results in parts:
        rows = slice(None) if tile.regions is None else tile.regions
        for one, result in zip(wanted, results, strict=True):
            is_extreme = one.function is sums.extremes
            if one not in totals:
                shape, empty = (n_regions, *result.shape[1:]), -torch.inf if is_extreme else 0
                totals[one] = result.new_full(shape, empty, dtype=torch.float64)
            totals[one][rows] = (torch.maximum if is_extreme else torch.add)(
                totals[one][rows], result
            )
    return totals


def _can_recenter(wanted: Sequence[Sum], centered: list[Plane], layout: Layout) -> bool:
    known = {
        sums.mean_square,
        sums.higher_moments,
        sums.products,
        sums.changes,
        sums.lagged_changes,
        sums.squared_weights,
    }
    if layout.geometry.boundary == "wrap":
        known.add(sums.lagged_products)
    return all(one.function in known for one in wanted if set(one.planes) & set(centered))


def _recenter(one: Sum, totals: Totals) -> Tensor:
    """Move a uniformly weighted sum from around a pivot to around the mean."""
    total = totals[one]
    gaps = [totals.get(Sum(sums.mean, (plane,))) for plane in one.planes if plane.centered]
    gap, other = (gaps[0], gaps[-1]) if gaps else (None, None)
    if gap is None or other is None:
        return total
    if one.function is sums.products:
        return total - gap[..., None] * sums.align(other, *one.options)
    if one.function is sums.mean_square:
        return total - gap**2
    if one.function is sums.lagged_products:
        return total - gap[..., None] ** 2
    if one.function is sums.higher_moments:
        second, (third, fourth) = totals[Sum(sums.mean_square, one.planes)], total.unbind(-1)
        fourth = fourth - 4 * gap * third + 6 * gap**2 * second - 3 * gap**4
        return torch.stack([third - 3 * gap * second + 2 * gap**3, fourth], dim=-1)
    return total
