"""The weights of a region, and how they average down to a level's grid."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import Shape, shape_cache
from sktexstats.pyramid import Cells

# Averaging down is a banded matrix, which is applied in dense blocks of this many pixels.
_BLOCK = 512
_MOST_IN_NUMPY = 2**17


class Region(NamedTuple):
    """Weights within a bounding box: an array, or a vertical and a horizontal profile."""

    name: str
    top: int
    left: int
    factors: tuple[np.ndarray, ...]
    gain: float = 1.0
    dtype: torch.dtype = torch.float32

    @classmethod
    def covering(cls, shape: Shape) -> "Region":
        return cls("the whole image", 0, 0, tuple(np.ones(side, np.float32) for side in shape))

    @classmethod
    def trimmed(cls, name: str, weights: np.ndarray) -> "Region":
        """Cut image-sized weights down to their bounding box."""
        rows, columns = np.flatnonzero(weights.any(axis=1)), np.flatnonzero(weights.any(axis=0))
        if not len(rows):
            return cls(name, 0, 0, (weights[:0, :0],))
        box = weights[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(name, int(rows[0]), int(columns[0]), (box.copy(),))

    @property
    def bottom(self) -> int:
        return self.top + len(self.factors[0])

    @property
    def width(self) -> int:
        return self.factors[-1].shape[-1]

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.left + self.width)

    @property
    def size(self) -> int:
        """The number of samples in the box."""
        return len(self.factors[0]) * self.width

    @property
    def area(self) -> int:
        """The number of samples that have any weight."""
        return math.prod(int(np.count_nonzero(factor)) for factor in self.factors)

    def rows(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        first, *rest = self.factors
        return np.outer(first[start:stop], rest[0]) if rest else first[start:stop]

    def without(self, missing: np.ndarray) -> "Region":
        """Take the weight from an image's missing pixels."""
        gaps = missing[self.box]
        return self._replace(factors=(self.rows() * ~gaps,)) if gaps.any() else self

    def on_grid(self, cells: tuple[Cells, Cells], dtype: torch.dtype) -> "Region":
        """Sum the weights over cells, and scale them to a total of one."""
        top, left, factors = self.top, self.left, self.factors
        if cells[0].size != 1:
            top, first = _sum_cells(factors[0], top, cells[0], dtype)
            left, last = _sum_cells(factors[1] if factors[1:] else first.T, left, cells[1], dtype)
            factors = (first, last) if factors[1:] else (last.T,)
        total = math.prod(float(factor.sum(dtype=np.float64)) for factor in factors)
        return Region(self.name, top, left, factors, 1 / total, dtype)

    def paint(self, patch: np.ndarray, y: int, x: int, rows: range, n_grid_rows: int) -> None:
        """Write some rows into a patch whose corner is at ``(y, x)``. Rows past the grid wrap."""
        for top in (self.top, self.top + n_grid_rows):
            first, last = max(rows.start, top), min(rows.stop, top + len(self.factors[0]))
            if first < last:
                target = patch[first - y : last - y, self.left - x :][:, : self.width]
                np.multiply(self.rows(first - top, last - top), patch.dtype.type(self.gain), target)


def _sum_cells(
    weights: np.ndarray, first_pixel: int, cells: Cells, dtype: torch.dtype
) -> tuple[int, np.ndarray]:
    """Sum along the first axis. Return the first cell that is touched, and the sums from there."""
    start, cell = first_pixel + cells.overhang, cells.size
    origin = math.floor(start / cell)
    n_cells = math.ceil((start + len(weights)) / cell - 1e-9) - origin
    sums = np.zeros((n_cells, *weights.shape[1:]), f"f{dtype.itemsize}")
    for offset in range(0, len(weights), _BLOCK):
        block = weights[offset : offset + _BLOCK].astype(sums.dtype)
        first = math.floor((start + offset) / cell)
        stop = math.ceil((start + offset + len(block)) / cell - 1e-9)
        # Cut from a matrix of a round size, which other regions share.
        length = 128 * math.ceil(len(block) / 128)
        shares = _shares(start + offset - first * cell, length, cell, dtype)
        shares = shares[: stop - first, : len(block)]
        # numpy starts sooner, but would wake its own threads for a large product.
        is_small = shares.size * block[0].size <= _MOST_IN_NUMPY
        sums[first - origin : stop - origin] += (
            shares @ block
            if is_small
            else torch.from_numpy(shares).matmul(torch.from_numpy(block)).numpy()
        )
    return origin, sums


@shape_cache
def _shares(offset: float, length: int, cell: float, dtype: torch.dtype) -> np.ndarray:
    """Return each cell's share of each pixel."""
    starts = offset + torch.arange(length, dtype=torch.float64)
    return cell_shares(starts, 1, cell, math.ceil((offset + length) / cell) + 1).to(dtype).numpy()


def cell_shares(starts: Tensor, length: int, cell: float, n_cells: int) -> Tensor:
    """Return how many pixels each cell has of each run of pixels, as ``(cells, runs)``."""
    edges = torch.arange(n_cells + 1, dtype=torch.float64) * cell
    return (edges[:, None] - starts).clamp(0, length).diff(dim=0)
