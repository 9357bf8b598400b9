"""Square windows on a regular grid, and their weights on a level's samples."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import shape_cache
from sktexstats.pyramid import Cells

from ._layout import Geometry
from ._regions import Region, cell_shares

# The weights are a banded matrix, which is applied in dense blocks of about this width.
_BLOCK_SAMPLES = 128


class WindowGrid(NamedTuple):
    """The first rows and columns of windows, in pixels, and their side."""

    tops: range
    lefts: range
    side: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.tops), len(self.lefts)

    def part(self, rows: slice, columns: slice) -> "WindowGrid":
        return WindowGrid(self.tops[rows], self.lefts[columns], self.side)

    def region(self, row: int, column: int) -> Region:
        square = Region.covering((self.side, self.side))
        return square._replace(name="a window", top=self.tops[row], left=self.lefts[column])

    def count_marked(self, marked: np.ndarray) -> np.ndarray:
        """Count each window's marked pixels."""
        for starts in self[:2]:
            running = np.zeros((len(marked) + 1, marked.shape[1]), np.int32)
            np.cumsum(marked, axis=0, out=running[1:])
            marked = (running[np.add(starts, self.side)] - running[starts]).T
        return marked

    def spans(self, geometry: Geometry, level: int) -> Iterator[tuple[slice, "Span"]]:
        """Yield the samples that the windows touch, and their weights: for rows, then columns."""
        for starts, cells in zip((self.tops, self.lefts), geometry.cells(level), strict=True):
            first, stop = _touched(starts[0], starts[-1] + self.side, cells)
            offset = starts[0] + cells.overhang - first * cells.size
            sizes = len(starts), starts.step, self.side, cells.size, stop - first
            yield slice(first, stop), Span(offset, *sizes, geometry.device)


def _touched(start: float, stop: float, cells: Cells) -> tuple[int, int]:
    first, last = ((pixel + cells.overhang) / cells.size for pixel in (start, stop))
    return math.floor(first + 1e-9), math.ceil(last - 1e-9)


class Taps(NamedTuple):
    """Each window's own samples and their weights, as ``(windows, taps)``."""

    indices: Tensor
    weights: Tensor

    @property
    def nbytes(self) -> int:
        return self.indices.nbytes + self.weights.nbytes


class WeightBlocks(list[tuple[slice, Tensor]]):
    @property
    def nbytes(self) -> int:
        return sum(weights.nbytes for _, weights in self)


class Span(NamedTuple):
    """A run of windows along one axis. Its first sample's cell starts ``offset`` pixels early."""

    offset: float
    n_windows: int
    stride: int
    side: int
    cell: float
    n_samples: int
    device: torch.device

    @shape_cache
    def weights(self, dtype: torch.dtype, lag: int) -> Tensor:
        """Return ``(windows, samples - lag)`` weights of samples, or of the pairs at a lag."""
        if lag:
            own = self.weights(torch.float64, 0)
            return (own[:, :-lag] * own[:, lag:]).sqrt().to(dtype)
        starts = self.offset + self.stride * torch.arange(self.n_windows, dtype=torch.float64)
        shares = cell_shares(starts, self.side, self.cell, self.n_samples).T
        shares = shares.masked_fill(shares < 1e-6, 0)  # Round-off, which a root would magnify.
        return (shares / shares.sum(1, keepdim=True)).contiguous().to(self.device, dtype)

    @shape_cache
    def blocks(self, dtype: torch.dtype, lag: int) -> "WeightBlocks":
        """Cut the weights into a few windows each, with only the samples that those touch."""
        weights, blocks = self.weights(dtype, lag), WeightBlocks()
        size = math.ceil(max(_BLOCK_SAMPLES * self.cell, self.side) / self.stride)
        for first in range(0, self.n_windows, size):
            start = self.offset + first * self.stride
            stop = start + (size - 1) * self.stride + self.side
            samples = slice(*_touched(start, stop, Cells(self.cell, 0)))
            blocks.append((samples, weights[first : first + size, samples].contiguous()))
        return blocks

    @shape_cache
    def taps(self, dtype: torch.dtype) -> Taps:
        """A window with fewer samples than others repeats its last, with no weight."""
        weights = self.weights(dtype, 0)
        counts, first = (weights > 0).sum(1, keepdim=True), (weights > 0).int().argmax(1, True)
        steps = torch.arange(int(counts.max()), device=self.device)
        indices = first + steps.minimum(counts - 1)
        return Taps(indices, weights.gather(1, indices) * (steps < counts))
