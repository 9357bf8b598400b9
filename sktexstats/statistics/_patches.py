"""Cutting regions out of a level as stacks of weighted patches.

A region costs the area of its bounding box, so many small windows cost about as much as one image.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils import Shape, batch_pixels, shape_cache
from sktexstats.pyramid import level_shape

from ._planes import Weights
from ._regions import Window

# Padding a stack by this many samples costs about as much as the calls for a further stack.
_STACK_OVERHEAD = 50_000


class Geometry(NamedTuple):
    """Where a pyramid's samples lie, and the type and device of its planes."""

    shape: Shape
    canvas: Shape
    n_levels: int
    reach: int
    dtype: torch.dtype
    device: torch.device


class PatchStack(NamedTuple):
    """Equal-sized boxes of one level, with weights of shape ``(n_boxes, 1, 1, h, w)``."""

    boxes: list[tuple[slice, slice]]
    weights: Weights


class LevelLayout(NamedTuple):
    stacks: list[PatchStack]
    inverse_order: Tensor
    """Puts the rows of the concatenated stacks back in the order of the windows."""


class Layout:
    """The patch stacks of some windows, at every level."""

    def __init__(self, windows: list[Window], geometry: Geometry) -> None:
        weights = [torch.tensor(window.weights, dtype=geometry.dtype) for window in windows]
        self.levels = [
            _lay_out(
                [
                    _downsample(*pair, geometry, level)
                    for pair in zip(windows, weights, strict=True)
                ],
                level_shape(geometry.shape, level),
                geometry,
            )
            for level in range(1, geometry.n_levels + 1)
        ]
        self.nbytes = sum(
            2 * stack.weights.values.nbytes for level in self.levels for stack in level.stacks
        )


def whole_image_weights(geometry: Geometry, level: int) -> Weights | None:
    """Weight each sample by the pixels that it covers; None if that is uniform.

    On a padded canvas the last row and column of samples can overhang the image.
    """
    step = 2 ** (level - 1)
    if geometry.canvas == geometry.shape or all(side % step == 0 for side in geometry.shape):
        return None
    return Weights.normalize(_coverage(geometry, step))


@shape_cache
def _coverage(geometry: Geometry, step: int) -> Tensor:
    rows, columns = (torch.arange(side, 0, -step).clamp(max=step) for side in geometry.shape)
    return torch.outer(rows, columns)[None].to(geometry.device, geometry.dtype)


@shape_cache
def _overlap_matrix(offset: float, length: int, cell: float, dtype: torch.dtype) -> Tensor:
    edges = torch.arange(math.ceil((offset + length) / cell) + 2, dtype=torch.float64) * cell
    return (edges[:, None] - offset - torch.arange(length)).clamp(0, 1).diff(dim=0).to(dtype)


def _overlaps(start: int, length: int, cell: float, dtype: torch.dtype) -> tuple[int, Tensor]:
    """Return the first cell that a run of pixels touches, and each cell's share of each pixel."""
    first, stop = math.floor(start / cell), math.ceil((start + length) / cell - 1e-9)
    # Cut from a matrix of a round size, which other runs share.
    matrix = _overlap_matrix(start - first * cell, 256 * math.ceil(length / 256), cell, dtype)
    return first, matrix[: stop - first, :length]


def _downsample(
    window: Window, weights: Tensor, geometry: Geometry, level: int
) -> tuple[int, int, Tensor]:
    if level == 1:
        return window.top, window.left, weights
    canvas, grid = geometry.canvas, level_shape(geometry.canvas, level)
    top, rows = _overlaps(window.top, weights.shape[0], canvas[0] / grid[0], weights.dtype)
    left, columns = _overlaps(window.left, weights.shape[1], canvas[1] / grid[1], weights.dtype)
    return top, left, rows @ weights @ columns.T


def _lay_out(
    regions: list[tuple[int, int, Tensor]], grid: Shape, geometry: Geometry
) -> LevelLayout:
    shapes = [
        (
            _padded_side(weights.shape[0], geometry.reach, grid[0]),
            _padded_side(weights.shape[1], geometry.reach, grid[1]),
        )
        for _, _, weights in regions
    ]
    stacks, order = [], []
    for (height, width), members in _group_shapes(shapes, batch_pixels(geometry.device)):
        padded = torch.zeros((len(members), 1, 1, height, width), dtype=geometry.dtype)
        boxes = []
        for patch, member in zip(padded.numpy(), members, strict=True):
            top, left, weights = regions[member]
            y, x = min(top, grid[0] - height), min(left, grid[1] - width)
            patch[0, 0, top - y :, left - x :][: len(weights), : weights.shape[1]] = weights.numpy()
            boxes.append((slice(y, y + height), slice(x, x + width)))
        stacks.append(PatchStack(boxes, Weights.normalize(padded.to(geometry.device))))
        order += members
    return LevelLayout(stacks, torch.tensor(order).argsort().to(geometry.device))


def _padded_side(side: int, reach: int, limit: int) -> int:
    # A margin of zero weight keeps circular shifts from joining the two ends of a patch.
    return min(4 * next_fast_len(math.ceil((side + reach) / 4), real=True), limit)


def _group_shapes(shapes: list[Shape], max_area: int) -> list[tuple[Shape, list[int]]]:
    """Put each shape, largest first, in the stack that it pads least, or in a new one."""
    groups: list[tuple[Shape, list[int]]] = []
    used: list[int] = []
    for index in sorted(range(len(shapes)), key=lambda index: -math.prod(shapes[index])):
        height, width = shapes[index]
        options = []
        for candidate in range(max(len(groups) - 16, 0), len(groups)):
            shape, members = groups[candidate]
            grown = max(shape[0], height), max(shape[1], width)
            area = math.prod(grown) * (len(members) + 1)
            if area <= max_area and area - used[candidate] - height * width <= _STACK_OVERHEAD:
                options.append((area - math.prod(shape) * len(members), candidate, grown))
        if options:
            _, best, grown = min(options)
            groups[best] = grown, [*groups[best][1], index]
            used[best] += height * width
        else:
            groups.append(((height, width), [index]))
            used.append(height * width)
    return groups


def cut_patches(planes: Tensor, stacks: list[PatchStack]) -> Iterable[Tensor]:
    """Cut ``(n, C, h, w)`` planes into one ``(n_boxes, n, C, h, w)`` tensor a stack."""
    if planes.requires_grad:
        return _CutPatches.apply(planes, stacks)
    return (_cut(planes, stack) for stack in stacks)


def _cut(planes: Tensor, stack: PatchStack) -> Tensor:
    return torch.stack([planes[..., rows, columns] for rows, columns in stack.boxes])


class _CutPatches(torch.autograd.Function):
    """Autograd's own slices would each allocate a gradient the size of the whole level."""

    @staticmethod
    def forward(ctx: Any, planes: Tensor, stacks: list[PatchStack]) -> tuple[Tensor, ...]:
        ctx.shape, ctx.stacks = planes.shape, stacks
        return tuple(_cut(planes, stack) for stack in stacks)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        total = gradients[0].new_zeros(ctx.shape)
        for stack, patches in zip(ctx.stacks, gradients, strict=True):
            for (rows, columns), patch in zip(stack.boxes, patches, strict=True):
                total[..., rows, columns].add_(patch)
        return total, None
