"""An image of any size, read a rectangle at a time."""

import numpy as np

from sktexstats._utils import Shape

from ._pixels import AllMissing, channels_first, to_float, to_image
from ._raster import Color, any_size
from ._sources import Source


class Blocks:
    """Holds the samples as they are stored, or as they are mapped from disk."""

    def __init__(self, source: Source, color: Color, omit_nan: bool) -> None:
        with any_size():
            self._raster = source.raster(color)
        self.name, self._color, self._omit_nan = source.name, color, omit_nan
        height, width, _ = self._raster.samples.shape
        corner = to_float(self._raster.part(slice(1), slice(1)))
        self.shape: Shape = height, width
        self.n_channels = corner.shape[2] if color == "bands" else 3 if color else 1
        self.dtype = corner.dtype

    def read(self, rows: slice, columns: slice) -> np.ndarray:
        """Return ``(channels, h, w)`` pixels, as a masked array if some are missing."""
        block = self._raster.part(rows, columns)
        try:
            return channels_first(to_image(block, self.name, self._color, self._omit_nan))
        except AllMissing:
            shape = self.n_channels, *block.samples.shape[:2]
            return np.ma.array(np.zeros(shape, self.dtype), mask=True)
