"""An image of any size, read a rectangle at a time."""

import numpy as np

from sktexstats._utils import Shape

from ._pixels import AllMissing, channels_first, float_type, to_image
from ._raster import Color, any_size
from ._sources import Source


class Blocks:
    """Holds the samples as they are stored, or as they are mapped from disk."""

    def __init__(self, source: Source, color: Color, omit_nan: bool) -> None:
        with any_size():
            self._raster = source.raster(color)
        self.name, self._color, self._omit_nan = source.name, color, omit_nan
        height, width, n_bands = self._raster.samples.shape
        self.shape: Shape = height, width
        self.n_channels = n_bands if color == "bands" else 3 if color else 1
        self.dtype = float_type(self._raster)

    def read(self, rows: slice, columns: slice) -> np.ndarray:
        """Return ``(channels, h, w)`` pixels, as a masked array if some are missing."""
        whole = self._raster
        samples = whole.samples[rows, columns]
        hidden = (
            None
            if whole.hidden is None
            else np.broadcast_to(whole.hidden, whole.samples.shape)[rows, columns]
        )
        try:
            image = to_image(
                whole._replace(samples=samples, hidden=hidden),
                self.name,
                self._color,
                self._omit_nan,
            )
        except AllMissing:
            return np.ma.array(
                np.zeros((self.n_channels, *samples.shape[:2]), self.dtype), mask=True
            )
        return channels_first(image)
