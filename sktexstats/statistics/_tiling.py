"""Mapping an image that is too large to filter at once, in tiles that leave no seams.

Each tile is cut, with a margin, from the same padded canvas that the whole image would have.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from sktexstats._core import (
    Geometry,
    Survey,
    Table,
    WindowGrid,
    evaluate_map,
    fill_gaps,
    find_geometry,
    map_load,
)
from sktexstats._utils import as_tensor, even_runs
from sktexstats.images import Blocks, has_gaps
from sktexstats.pyramid import Boundary, pad_lines

# The working memory for an image that is filtered whole, and for a tile.
_WHOLE_BYTES, _TILE_BYTES = 2**30, 5 * 2**27
# In samples of the coarsest level. The filters' tails beyond it add about a thousandth.
_MARGIN = 16
_BLOCK_VALUES = 2**22
_ALL = slice(None)


def fill_map(
    out: np.ndarray,
    image: Blocks,
    table: Table,
    geometry: Geometry,
    windows: WindowGrid,
    verbose: int,
) -> None:
    """Write ``(rows, columns, statistics)``, from the whole image if that fits, or from tiles."""
    pixel_bytes, cell = map_load(table) * geometry.dtype.itemsize, 2**table.n_scales
    least_tile = (3 * _MARGIN * cell + windows.side) ** 2
    if math.prod(image.shape) <= max(_WHOLE_BYTES / pixel_bytes, least_tile):
        whole, missing = _filled(image.read(_ALL, _ALL), geometry.device)
        evaluate_map(table, whole, missing, geometry, windows, out)
        return
    canvas, area = _Canvas(image, table, geometry), int(_TILE_BYTES / pixel_bytes)
    # A narrow image leaves its tiles more length.
    side = max(math.isqrt(area), area // (min(image.shape) + 2 * _MARGIN * cell))
    wraps = geometry.boundary == "wrap"
    cuts = (
        list(_cut(starts, windows.side, side, cell, 0 if wraps else length % cell))
        for starts, length in zip((windows.tops, windows.lefts), image.shape, strict=True)
    )
    tiles = tqdm(list(product(*cuts)), "Mapping", unit="tile", disable=not verbose)
    for (rows, ys, tops), (columns, xs, lefts) in tiles:
        shape, grid = (len(ys), len(xs)), WindowGrid(tops, lefts, windows.side)
        boundary: Boundary = "wrap" if wraps else "reflect"
        own = find_geometry(table, boundary, shape, geometry.dtype, geometry.device)
        evaluate_map(table, *canvas.cut(ys, xs), own, grid, out[rows, columns], canvas.survey)


def _cut(
    starts: range, window: int, side: int, cell: int, remainder: int
) -> Iterator[tuple[slice, range, range]]:
    """Yield each tile's windows, its pixels, and where the windows start within those.

    A tile starts and ends as the image does within a cell, so that both have the same samples.
    """
    margin = _MARGIN * cell
    most = max(max(side - 2 * margin - window, margin, window) // starts.step, 1)
    for run in even_runs(len(starts), most):
        own = starts[run]
        first = (own[0] - margin) // cell * cell
        stop = math.ceil((own[-1] + window + margin) / cell) * cell + remainder
        within = range(own.start - first, own.stop - first, own.step)
        yield run, range(first, stop), within


def _filled(block: np.ndarray, device: torch.device) -> tuple[Tensor, np.ndarray | None]:
    """Return a batch of one image with no gaps, and where they were."""
    image = as_tensor(block, device)[None]
    if not has_gaps(block):
        return image, None
    missing = np.ma.getmaskarray(block[0])
    if not missing.all():
        image = fill_gaps(image, torch.tensor(missing, device=device))
    return image, missing


class _Canvas:
    """The image with its padding, which repeats in both directions. Only the padding is held."""

    def __init__(self, image: Blocks, table: Table, geometry: Geometry) -> None:
        self._image, self._device = image, geometry.device
        self._period = geometry.canvas
        (height, width), reflects = image.shape, geometry.boundary == "reflect"
        self._right = np.ma.zeros((image.n_channels, height, self._period[1] - width), image.dtype)
        self._below = np.ma.zeros(
            (image.n_channels, self._period[0] - height, self._period[1]), image.dtype
        )
        surveys = []
        for rows in self._runs(height, width):
            block, missing = _filled(image.read(rows, _ALL), self._device)
            if missing is None or not missing.all():
                surveys.append(Survey.of(block, table.opponent))
            if reflects:
                self._right[:, rows] = _padding(block[0], missing, self._period[1])
        if not surveys:
            raise ValueError(f"{image.name} has no pixel that is not missing.")
        self.survey = Survey.joined(surveys)
        for columns in self._runs(self._period[1], height) if reflects else ():
            block, missing = self.cut(range(height), range(self._period[1])[columns])
            padding = _padding(block[0].mT, missing, self._period[0])
            self._below[..., columns] = padding.swapaxes(1, 2)

    def _runs(self, count: int, length: int) -> list[slice]:
        step = max(_BLOCK_VALUES // (length * self._image.n_channels), 64)
        return [slice(start, start + step) for start in range(0, count, step)]

    def cut(self, rows: range, columns: range) -> tuple[Tensor, np.ndarray | None]:
        """Return a batch of one tile with no gaps, and where they were."""
        height, width = self._image.shape
        shape = self._image.n_channels, len(rows), len(columns)
        tile = np.ma.array(np.empty(shape, self._image.dtype), copy=False)
        for (ys, to_ys), (xs, to_xs) in product(
            _pieces(rows, height, self._period[0]), _pieces(columns, width, self._period[1])
        ):
            if ys.start >= height:
                tile[:, to_ys, to_xs] = self._below[:, ys.start - height : ys.stop - height, xs]
            elif xs.start >= width:
                tile[:, to_ys, to_xs] = self._right[:, ys, xs.start - width : xs.stop - width]
            else:
                tile[:, to_ys, to_xs] = self._image.read(ys, xs)
        return _filled(tile, self._device)


def _padding(lines: Tensor, missing: np.ndarray | None, period: int) -> np.ndarray:
    is_void = missing is not None and missing.all()
    return np.ma.array(pad_lines(lines, period).cpu().numpy(), mask=is_void or np.ma.nomask)


def _pieces(wanted: range, length: int, period: int) -> Iterator[tuple[slice, slice]]:
    """Yield the runs that lie wholly in the image or in its padding, and where they go."""
    done = 0
    while done < len(wanted):
        start = wanted[done] % period
        count = min((length if start < length else period) - start, len(wanted) - done)
        yield slice(start, start + count), slice(done, done + count)
        done += count
