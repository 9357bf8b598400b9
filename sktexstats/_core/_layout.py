"""Where the regions of an image lie at each level, as strips and tiles."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from sktexstats._utils import Shape, builds_constants, is_transformed, shape_cache, steady_batches
from sktexstats.pyramid import Boundary, Cells, find_cells, level_shape

from ._regions import Region
from ._tiles import Strip, Tile, lay_tiles

# Tiles with more samples than this in all are made anew for each use, and never held at once.
_MAX_KEPT_SAMPLES = 2**23
_MIN_STRIP_ROWS = 16


class Geometry(NamedTuple):
    """Where a pyramid's samples lie, and the type and device of its planes."""

    shape: Shape
    canvas: Shape
    boundary: Boundary
    symmetric: bool
    reaches: tuple[int, ...]
    """Each level's longest lag."""
    dtype: torch.dtype
    device: torch.device
    is_local: bool
    """Whether the regions are parts of the image, whose values must not depend on far pixels."""

    def cells(self, level: int) -> tuple[Cells, Cells]:
        """Return the pixels that each sample stands for, down the rows and along them."""
        return find_cells(self.shape, self.canvas, level, self.symmetric)


class Layout:
    """Regions, or else the whole image, on one geometry."""

    def __init__(self, geometry: Geometry, regions: Sequence[Region] | None = None) -> None:
        self.geometry = geometry
        self.in_regions = regions is not None
        self.regions = regions or [Region.covering(geometry.shape)]
        n_samples = sum(region.size for region in self.regions)
        self.n_regions = len(self.regions)
        self.overlap = max(n_samples / math.prod(geometry.shape), 1)
        """How many times the regions' boxes cover the image."""
        self._keeps_tiles = n_samples <= _MAX_KEPT_SAMPLES
        self._kept: dict[int, list[Tile]] = {}
        is_held = self._keeps_tiles and not all(map(self.is_uniform, (2, len(geometry.reaches))))
        self.nbytes = 4 * geometry.dtype.itemsize * n_samples * is_held + sum(
            factor.nbytes for region in self.regions for factor in region.factors
        )

    def is_uniform(self, level: int) -> bool:
        # On a padded canvas the last row and column of samples can overhang the image.
        geometry, step = self.geometry, 2 ** (level - 1)
        fits = geometry.boundary == "wrap" or not (
            geometry.shape[0] % step or geometry.shape[1] % step
        )
        return fits and not self.in_regions

    def strips(self, level: int, n_samples: int) -> list[Strip]:
        """Split a level into strips of about this many samples."""
        height, width = level_shape(self.geometry.shape, level)
        reach = self.geometry.reaches[level - 1]
        if height * width <= 1.25 * n_samples:
            return [Strip(0, height)]
        n_rows = max(n_samples // width - 2 * reach, _MIN_STRIP_ROWS, 4 * reach)
        if height <= n_rows:
            return [Strip(0, height)]
        edges = np.linspace(0, height, math.ceil(height / n_rows) + 1).astype(int).tolist()
        wraps = self.geometry.boundary == "wrap"
        return [Strip(a, b, reach if wraps or b < height else 0) for a, b in pairwise(edges)]

    def _regions_at(self, level: int) -> list[Region]:
        cells = self.geometry.cells(level)
        return [region.on_grid(cells, self.geometry.dtype) for region in self.regions]

    def tiles(self, level: int, strips: list[Strip]) -> Iterable[Iterable[Tile]]:
        """Return the tiles of each strip."""
        geometry, grid = self.geometry, level_shape(self.geometry.shape, level)
        wraps, is_whole = geometry.boundary == "wrap", len(strips) == 1
        if self.is_uniform(level):
            boxes, unit = [(slice(None), slice(None))], 1 / math.prod(grid)
            wrapping = wraps and is_whole, wraps
            return [[Tile(None, boxes, wrapping, one.n_borrowed, unit=unit)] for one in strips]
        if is_whole and level in self._kept:
            return [self._kept[level]]
        if not is_whole or not (self._keeps_tiles or is_transformed()):
            return self._lay(level, strips)
        tiles = self._lay_whole(level, strips)
        if self._keeps_tiles:
            self._kept[level] = tiles
        return [tiles]

    def _lay(self, level: int, strips: list[Strip]) -> list[Iterator[Tile]]:
        geometry, regions = self.geometry, self._regions_at(level)
        grid, reach = level_shape(geometry.shape, level), geometry.reaches[level - 1]
        wraps = geometry.boundary == "wrap"
        return [lay_tiles(regions, one, grid, wraps, reach, geometry.device) for one in strips]

    @builds_constants
    def _lay_whole(self, level: int, strips: list[Strip]) -> list[Tile]:
        with steady_batches():  # The tiles may serve a synthesis later.
            return list(self._lay(level, strips)[0])


@shape_cache
def whole_layout(geometry: Geometry) -> Layout:
    return Layout(geometry)
