"""An image's spectrum, from which any plane of the pyramid, or any rows of one, can be drawn."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils import (
    BLOCK_VALUES,
    Shape,
    is_large,
    is_tracing,
    large_empty,
    lazy,
    map_rows,
    shape_cache,
)

from ._filters import Convention, Filter, FilterBank, level_shape
from ._fourier import (
    Boundary,
    half_spectrum,
    invert_columns,
    invert_half_spectrum,
    invert_rows,
    resize_rows,
)

Channels: TypeAlias = tuple[int, ...] | None

_MAX_JOINT_VALUES = 2**19
# A larger spectrum is filtered band by band, in temporaries that the allocator can reuse.
_MAX_BYTES = 2**22
# A mirror image is as long as the image, up to this many pixels or cells, whichever is more.
_LONGEST_MIRROR_PIXELS, _LONGEST_MIRROR_CELLS = 1024, 32


def find_canvas(shape: Shape, n_scales: int, boundary: Boundary) -> Shape:
    """Return the period of the transforms, which holds the image and its padding.

    The transforms join opposite edges through the padding. ``"mirror"`` keeps them as far apart as
    they are within the image. The other rules add at least ``2 ** (n_scales + 1)`` pixels per edge.
    """
    cell = 2**n_scales
    longest_mirror = max(_LONGEST_MIRROR_PIXELS, _LONGEST_MIRROR_CELLS * cell)

    def padded(side: int) -> int:
        padding = min(side, longest_mirror) if boundary == "mirror" else 4 * cell
        n_cells = math.ceil((side + padding) / cell)
        # The published model covers whole cells and zeros only. All else may take a fast size.
        is_published = boundary == "zero" and side % cell == 0
        return cell * (n_cells if is_published else next_fast_len(n_cells, real=True))

    return shape if boundary == "wrap" else (padded(shape[0]), padded(shape[1]))


class Cells(NamedTuple):
    """The runs of pixels that a level's samples stand for, along one axis."""

    size: float
    overhang: float
    """How far before the image the first one starts."""


def find_cells(shape: Shape, canvas: Shape, level: int, symmetric: bool) -> tuple[Cells, Cells]:
    """Cells start with the image, or else overhang both its ends alike."""

    def along(axis: int) -> Cells:
        size = canvas[axis] / level_shape(canvas, level)[axis]
        is_even = not symmetric or canvas == shape
        return Cells(size, 0 if is_even else -shape[axis] % size / 2)

    return along(0), along(1)


@shape_cache
def _to_middles(
    shape: Shape, canvas: Shape, grid: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """Return the ``(fx, fy)`` factors that move samples from the cells' starts to their middles."""
    n_rows, n_columns = level_shape(canvas, grid)[0], level_shape(canvas, grid + 1)[1]
    down, right = ((c.size - 1) / 2 - c.overhang for c in find_cells(shape, canvas, grid, True))
    fy = torch.fft.fftfreq(n_rows, canvas[0] / n_rows, dtype=torch.float64)
    fx = torch.arange(n_columns, dtype=torch.float64)[:, None] / canvas[1]
    return (2j * math.pi * (fx * right + fy * down)).exp().to(device, dtype)


def take(tensor: Tensor, dim: int, indices: Sequence[int] | None) -> Tensor:
    """Select ascending indices, as a view where they are consecutive."""
    if indices is None or len(indices) == tensor.shape[dim]:
        return tensor
    if indices[-1] - indices[0] == len(indices) - 1:
        return tensor.narrow(dim, indices[0], len(indices))
    return torch.stack([tensor.select(dim, index) for index in indices], dim)


class Spectrum:
    """The spectrum of ``(n, channels, h, w)`` images in the corner of a periodic canvas.

    The canvas loses ``offset``, such as the mean. Planes have no gain and cover the image alone. A
    sample lies on the first pixel of its cell, or if ``symmetric`` in the cell's middle.
    """

    def __init__(
        self,
        images: Tensor,
        canvas: Shape,
        n_orientations: int,
        convention: Convention,
        *,
        boundary: Boundary = "wrap",
        offset: Tensor | None = None,
        symmetric: bool = False,
    ) -> None:
        self.shape = images.shape[-2], images.shape[-1]
        self.filters = FilterBank(canvas, n_orientations, convention, images.dtype, images.device)
        self._images, self._boundary, self._offset = images, boundary, offset
        self._symmetric = symmetric
        self._in_middles: dict[int, Tensor] = {}

    @lazy
    def _by_grid(self) -> dict[int, Tensor]:
        images, canvas, mean = self._images, self.filters.shape, self._offset
        # Removing the mean first keeps its round-off out of the bands, but must not move zeros.
        has_zeros = self._boundary == "zero"
        offset = None if has_zeros else mean
        values = half_spectrum(images, canvas, offset=offset, boundary=self._boundary)
        if has_zeros and mean is not None:
            values[..., :1, :1] -= mean
        return {1: values[:, :, None]}

    def planes(self, stack: Filter, channels: Channels = None) -> Sequence[Tensor]:
        """Return the planes of each part, as ``(n, channels, orientations, h, w)``."""
        values = self._values(stack, channels)
        canvas, shape = self._sizes(stack.grid)
        if is_large(values):
            rows = large_empty(self.rows_shape(stack, channels, shape[0]), values)
            self.fill_rows(rows, stack, channels, 0)
            return [map_rows(lambda block: self.finish(block, stack), part) for part in rows]
        filters = self.filters.whole(stack)
        # One call saves overhead on a small job, and several save cache on a large one.
        if is_tracing() or values.shape[0] * values.shape[1] * filters.numel() <= _MAX_JOINT_VALUES:
            return invert_half_spectrum(values * filters[:, None, None], canvas, shape).unbind()
        if not values.is_cpu or values.nbytes <= _MAX_BYTES or filters.shape[1] == 1:
            return [invert_half_spectrum(values * part, canvas, shape) for part in filters]
        return [
            torch.cat([invert_half_spectrum(values * band, canvas, shape) for band in part], dim=2)
            for part in filters
        ]

    def _sizes(self, grid: int) -> tuple[Shape, Shape]:
        """Return the shapes of the canvas and of the image on a level's grid."""
        return level_shape(self.filters.shape, grid), level_shape(self.shape, grid)

    def rows_shape(self, stack: Filter, channels: Channels, n_rows: int) -> tuple[int, ...]:
        """Return the shape that `fill_rows` needs, with the parts first."""
        n_images, n_channels = self._images.shape[:2]
        planes = len(stack.parts), n_images, len(channels or range(n_channels))
        # Rows of a power of two would all compete for the same lines of the cache.
        return *planes, len(stack.orientations), n_rows, self.filters.n_passed(stack) | 1

    def fill_rows(self, rows: Tensor, stack: Filter, channels: Channels, start: int) -> None:
        """Filter, and invert the columns, for rows from ``start``; those past the end wrap."""
        values = self._values(stack, channels)
        height = level_shape(self.shape, stack.grid)[0]
        n_inside = min(rows.shape[-2], height - start)
        step = max(BLOCK_VALUES // 4 // (math.prod(rows.shape[1:-2]) * values.shape[-1]), 8)
        n_passed, phases = values.shape[-2], self.filters.phases(stack)
        n_twins = int(self.filters.has_twins(stack))
        for first in range(0, n_passed, step):
            last = min(first + step, n_passed)
            gains, columns = self.filters.gains(stack, first, last), values[..., first:last, :]
            for index, (gain, phase) in enumerate(zip(gains, phases, strict=True)):
                bands = slice(index * n_twins, None)
                filtered = (columns if phase == 1 else columns * phase) * gain[bands]
                block, part = invert_columns(filtered), rows[index, :, :, bands]
                part[..., :n_inside, first:last] = block[..., start : start + n_inside, :]
                if n_inside < rows.shape[-2]:
                    part[..., n_inside:, first:last] = block[..., : rows.shape[-2] - n_inside, :]
        rows[..., n_passed:] = 0
        if n_twins:
            torch.mul(rows[0, :, :, 0], phases[1] / phases[0], out=rows[1, :, :, 0])

    def finish(self, rows: Tensor, stack: Filter) -> Tensor:
        """Turn any rows from `fill_rows` into samples."""
        canvas, shape = self._sizes(stack.grid)
        return invert_rows(rows, canvas[1], shape[1])

    def _values(self, stack: Filter, channels: Channels) -> Tensor:
        values, n_passed = self._on_grid(stack.grid), self.filters.n_passed(stack)
        if self._symmetric and (grid := stack.grid) > 1:
            if grid not in self._in_middles:
                shift = _to_middles(
                    self.shape, self.filters.shape, grid, values.dtype, values.device
                )
                self._in_middles[grid] = values * shift
            values = self._in_middles[grid]
        passed = values if n_passed == values.shape[-2] else values[..., :n_passed, :]
        return take(passed, 1, channels)

    def _on_grid(self, grid: int) -> Tensor:
        if grid not in self._by_grid:
            # Cut from the nearest finer grid, so that a gradient fills in fewer zeros.
            finer = self._by_grid[max(known for known in self._by_grid if known < grid)]
            n_rows = level_shape(self.filters.shape, grid)[0]
            passed = level_shape(self.filters.shape, grid + 1)[1]
            self._by_grid[grid] = resize_rows(finer[..., :passed, :], n_rows)
        return self._by_grid[grid]
