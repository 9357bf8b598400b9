"""Mapping an image that is too large to filter at once, in tiles that leave no seams.

Each tile is cut with a margin. Beyond the image's edge, the margin follows the boundary rule.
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
    find_geometry,
    map_load,
)
from sktexstats._utils import as_tensor, even_runs, fill_gaps
from sktexstats.images import Blocks, has_gaps
from sktexstats.pyramid import Boundary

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
    # The filtered rows are as long as the padded image.
    fits = image.shape[0] * geometry.canvas[1] * pixel_bytes <= _WHOLE_BYTES
    if fits or math.prod(image.shape) <= least_tile or not geometry.is_local:
        whole, missing = _filled(image.read(_ALL, _ALL), geometry)
        evaluate_map(table, whole, missing, geometry, windows, out)
        return
    survey, area = _survey(image, table, geometry), int(_TILE_BYTES / pixel_bytes)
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
        own = find_geometry(table, boundary, shape, geometry.dtype, geometry.device, is_local=True)
        tile, missing = _filled(_read_tile(image, ys, xs, geometry), geometry)
        evaluate_map(table, tile, missing, own, grid, out[rows, columns], survey)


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


def _filled(block: np.ndarray, geometry: Geometry) -> tuple[Tensor, np.ndarray | None]:
    """Return a batch of one image with no gaps, and where they were."""
    image = as_tensor(block, geometry.device)[None]
    if not has_gaps(block):
        return image, None
    missing = np.ma.getmaskarray(block[0])
    if not missing.all():
        image = fill_gaps(image, torch.tensor(missing, device=image.device), geometry.is_local)
    return image, missing


def _survey(image: Blocks, table: Table, geometry: Geometry) -> Survey:
    """Read the image once, so that all tiles agree on its scale and on what is round-off."""
    step = max(_BLOCK_VALUES // (image.shape[1] * image.n_channels), 64)
    surveys = []
    for start in range(0, image.shape[0], step):
        block, missing = _filled(image.read(slice(start, start + step), _ALL), geometry)
        if missing is None or not missing.all():
            surveys.append(Survey.of(block, table.opponent))
    if not surveys:
        raise ValueError(f"{image.name} has no pixel that is not missing.")
    return Survey.joined(surveys)


def _read_tile(image: Blocks, rows: range, columns: range, geometry: Geometry) -> np.ndarray:
    """Return ``(channels, rows, columns)`` pixels, of which some may lie beyond the image."""
    shape = image.n_channels, len(rows), len(columns)
    tile = np.ma.array(np.zeros(shape, image.dtype), copy=False)
    for (ys, down, to_ys), (xs, across, to_xs) in product(
        _runs(rows, 0, geometry), _runs(columns, 1, geometry)
    ):
        tile[:, to_ys, to_xs] = image.read(ys, xs)[:, ::down, ::across]
    return tile


def _runs(wanted: range, axis: int, geometry: Geometry) -> Iterator[tuple[slice, int, slice]]:
    """Yield the runs of the image's pixels that make up a range along one axis.

    With each run come its direction, 1 or -1, and its place in the range. Zeros have no run.
    """
    length, is_mirrored = geometry.shape[axis], geometry.boundary == "mirror"
    period = 2 * length if is_mirrored else geometry.canvas[axis]
    done = 0
    while done < len(wanted):
        start = wanted[done] % period
        count = min((length if start < length else period) - start, len(wanted) - done)
        if start < length:
            yield slice(start, start + count), 1, slice(done, done + count)
        elif is_mirrored:
            yield slice(period - start - count, period - start), -1, slice(done, done + count)
        done += count
