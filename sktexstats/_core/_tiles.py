"""Tiles: equal boxes of a level's samples, each weighted for one region.

A region costs the area of its bounding box, so many small windows cost about as much as one image.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils import Shape, batch_pixels

from ._regions import Region

# Padding a tile by this many samples costs about as much as the calls for a further tile.
_TILE_OVERHEAD = 50_000
# Larger boxes are copied faster one by one.
_MOST_GATHERED = 2048


class Strip(NamedTuple):
    """Rows of a level, and then some borrowed from the next strip, as partners at a lag."""

    start: int
    stop: int
    n_borrowed: int = 0

    @property
    def end(self) -> int:
        return self.stop + self.n_borrowed

    def cut(self, planes: Tensor) -> Tensor:
        """Take these rows from whole planes. The last strip borrows from the first."""
        n_wrapped = self.end - planes.shape[-2]
        if self.start == n_wrapped == 0:
            return planes
        rows = planes[..., self.start : self.end, :]
        return torch.cat([rows, planes[..., :n_wrapped, :]], -2) if n_wrapped > 0 else rows


class Tile(NamedTuple):
    regions: Tensor | None
    """The region of each box; None for the whole image, unweighted."""
    boxes: list[tuple[slice, slice]]
    wraps: tuple[bool, bool]
    """Whether a lag wraps around a box, down its rows and along them."""
    n_borrowed: int = 0
    weights: Tensor | None = None
    """Of shape ``(boxes, 1, 1, 1, h, w)``. A region's own weights sum to one over its tiles."""
    roots: Tensor | None = None
    unit: float = 1
    """Every sample's weight, where there are no others."""
    corners: Tensor | None = None
    """The boxes' first rows and columns, if they are small enough to be gathered."""

    def cut(self, planes: Tensor) -> Tensor:
        """Cut ``(..., h, w)`` planes into ``(boxes, ..., h, w)``. A lone box is a view."""
        if self.regions is None:
            return planes[None]
        if len(self.boxes) == 1:
            return planes[None, ..., *self.boxes[0]]
        if self.corners is None or self.weights is None:
            return torch.stack([planes[..., rows, columns] for rows, columns in self.boxes])
        height, width = self.weights.shape[-2:]
        everywhere = planes.unfold(-2, height, 1).unfold(-2, width, 1).movedim((-4, -3), (0, 1))
        return everywhere[*self.corners].contiguous()

    def own(self, values: Tensor) -> Tensor:
        return values[..., : -self.n_borrowed, :] if self.n_borrowed else values


def cut_tiles(planes: Tensor, tiles: Sequence[Tile]) -> Sequence[Tensor]:
    """Return each tile's `Tile.cut` of ``(..., h, w)`` planes that autograd follows."""
    if len(tiles) == len(tiles[0].boxes) == 1:
        return [tiles[0].cut(planes)]
    return _CutTiles.apply(planes, _Cutter(tiles))


@dataclass(frozen=True)
class _Cutter:
    """Hides tiles from torch's transforms, which would take a list of them apart."""

    tiles: Sequence[Tile]

    def cut(self, planes: Tensor) -> tuple[Tensor, ...]:
        # A function's outputs must not be views of its input.
        cuts = (tile.cut(planes) for tile in self.tiles)
        return tuple(cut if len(cut) > 1 else cut.clone() for cut in cuts)


class _CutTiles(torch.autograd.Function):
    """Its gradient adds all boxes into one plane, where autograd would fill a plane per box."""

    generate_vmap_rule = True

    @staticmethod
    def forward(planes: Tensor, cutter: _Cutter) -> tuple[Tensor, ...]:
        return cutter.cut(planes)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, _Cutter], output: Any) -> None:
        ctx.shape, ctx.cutter = inputs[0].shape, inputs[1]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Tensor, ...]:
        return ctx.cutter.cut(tangents[0])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        total = gradients[0].new_zeros(ctx.shape)
        for tile, gradient in zip(ctx.cutter.tiles, gradients, strict=True):
            for (rows, columns), box in zip(tile.boxes, gradient, strict=True):
                total[..., rows, columns].add_(box)
        return total, None


class _Piece(NamedTuple):
    """The rows of one region that lie in a strip."""

    region: int
    rows: range


def lay_tiles(
    regions: Sequence[Region],
    strip: Strip,
    grid: Shape,
    wraps: bool,
    reach: int,
    device: torch.device,
) -> Iterator[Tile]:
    """Yield tiles that cover the regions within a strip. Weights are made as they are needed."""
    end = strip.end
    borrowed = range(strip.stop % grid[0], strip.stop % grid[0] + strip.n_borrowed)
    pieces: dict[int, list[_Piece]] = {}
    for index, region in enumerate(regions):
        first, last = max(region.top, strip.start), min(region.bottom, strip.stop)
        if first < last:
            goes_on = max(region.top, borrowed.start) < min(region.bottom, borrowed.stop)
            piece = _Piece(index, range(first, end if goes_on else last))
            pieces.setdefault(strip.n_borrowed if goes_on else 0, []).append(piece)

    wrapping = wraps and end - strip.start == grid[0] and not strip.n_borrowed, wraps
    limits = end - strip.start, grid[1]
    for n_borrowed, members in pieces.items():
        shapes = [
            (
                _padded(len(piece.rows), reach, limits[0], wrapping[0]),
                _padded(regions[piece.region].width, reach, limits[1], wrapping[1]),
            )
            for piece in members
        ]
        for (height, width), chosen in _group_shapes(shapes, batch_pixels(device)):
            weights = torch.zeros((len(chosen), 1, 1, 1, height, width), dtype=regions[0].dtype)
            boxes = []
            for patch, piece in zip(weights.numpy(), (members[i] for i in chosen), strict=True):
                region = regions[piece.region]
                # A piece with borrowed rows ends with the strip, and so does its box.
                y, x = min(piece.rows.start, end - height), min(region.left, limits[1] - width)
                region.paint(patch[0, 0, 0], y, x, piece.rows, grid[0])
                boxes.append(
                    (slice(y - strip.start, y - strip.start + height), slice(x, x + width))
                )
            indices = torch.tensor([members[i].region for i in chosen], device=device)
            weights = weights.to(device)
            corners = None
            if height * width <= _MOST_GATHERED:
                corners = torch.tensor([(y.start, x.start) for y, x in boxes], device=device).T
            yield Tile(indices, boxes, wrapping, n_borrowed, weights, weights.sqrt(), 1, corners)


def _padded(side: int, reach: int, limit: int, wraps: bool) -> int:
    if not wraps:
        return side
    # A margin of zero weight keeps circular shifts from joining the two ends of a box.
    return min(fast_period(side + reach), limit)


def fast_period(least: int) -> int:
    # An odd period takes twice as long as the next multiple of four.
    return 4 * next_fast_len(math.ceil(least / 4))


def _group_shapes(shapes: list[Shape], max_area: int) -> list[tuple[Shape, list[int]]]:
    """Put each shape, largest first, in the group that it pads least, or in a new one."""
    groups: list[tuple[Shape, list[int]]] = []
    used: list[int] = []
    for index in sorted(range(len(shapes)), key=lambda index: -math.prod(shapes[index])):
        height, width = shapes[index]
        options = []
        for candidate in range(max(len(groups) - 16, 0), len(groups)):
            shape, members = groups[candidate]
            grown = max(shape[0], height), max(shape[1], width)
            area = math.prod(grown) * (len(members) + 1)
            if area <= max_area and area - used[candidate] - height * width <= _TILE_OVERHEAD:
                options.append((area - math.prod(shape) * len(members), candidate, grown))
        if options:
            _, best, grown = min(options)
            groups[best] = grown, [*groups[best][1], index]
            used[best] += height * width
        else:
            groups.append(((height, width), [index]))
            used.append(height * width)
    return groups
