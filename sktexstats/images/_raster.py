"""Samples as they are stored, with what their file or array declares about them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from sktexstats._utils import Shape

MAX_PIXELS = 8192 * 8192
MAX_BANDS = 16
_MOST_BYTES_IN_MEMORY = 2**25

_is_limited = ContextVar("is_limited", default=True)

Color: TypeAlias = bool | Literal["bands"]

# The turn that each EXIF orientation asks for: transpose, then the steps along rows and columns.
_TURNS: dict[int | None, tuple[bool, int, int]] = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class NoData(NamedTuple):
    """The stored value that marks a missing pixel."""

    values: np.ndarray
    """One value, or one for each band."""
    in_all_bands: bool
    """Whether every band must hold its value. Otherwise one band is enough."""


class Raster(NamedTuple):
    """``(h, w, bands)`` samples as they are stored. They may be mapped from disk.

    What the other fields declare is applied later, so that a map can apply it tile by tile.
    """

    samples: np.ndarray
    n_colors: int
    """The first bands, after the palette, are grey, RGB or CMYK: 1, 3 or 4."""
    white: int | None
    """The value that stands for 1; None for samples that are taken as they are."""
    alpha: Literal["declared", "opacity"] | None = None
    """Whether the last band is declared to be alpha, and whether its values bear that out."""
    palette: np.ndarray | None = None
    """The ``(values, channels)`` floats that the first band's values stand for."""
    calibration: tuple[float, float] | None = None
    """The offset and the gain that turn the samples into measurements."""
    masks: tuple[np.ndarray, ...] = ()
    """Arrays of shape ``(h, w, 1)`` or ``(h, w, bands)``, which are 0 where data is missing."""
    no_data: NoData | None = None
    orientation: int | None = None
    """The EXIF orientation, until `upright` has applied it."""

    def part(self, rows: slice, columns: slice) -> "Raster":
        masks = tuple(mask[rows, columns] for mask in self.masks)
        return self._replace(samples=self.samples[rows, columns], masks=masks)

    def upright(self) -> "Raster":
        transpose, down, across = _TURNS.get(self.orientation, (False, 1, 1))
        samples, *masks = (
            (array.swapaxes(0, 1) if transpose else array)[::down, ::across]
            for array in (self.samples, *self.masks)
        )
        return self._replace(samples=samples, masks=tuple(masks), orientation=None)


def plain_raster(samples: np.ndarray, white: int | None = None) -> Raster:
    """Declare samples as grey or RGB, then alpha, on the full range of an unsigned type."""
    samples = samples[..., None] if samples.ndim == 2 else samples
    n_bands = samples.shape[-1]
    alpha: Any = "declared" if n_bands in (2, 4) else None
    return Raster(samples, 3 if n_bands > 2 else 1, white or full_range(samples.dtype), alpha)


def full_range(dtype: np.dtype) -> int | None:
    if dtype.kind == "b":
        return 1
    return np.iinfo(dtype).max if dtype.kind == "u" and dtype.itemsize <= 2 else None


class Unusable(ValueError):
    """A file that was understood and is refused. The message follows the file's name."""


@contextmanager
def any_size() -> Iterator[None]:
    """Lift the limit while decoding, for work that converts only a part at a time."""
    token = _is_limited.set(False)
    try:
        yield
    finally:
        _is_limited.reset(token)


def storage_for(n_bytes: int) -> str | None:
    """Return tifffile's ``out``, which keeps a large picture on disk while any size is allowed.

    tifffile maps the file itself if it can, and otherwise decodes it into a temporary file.
    """
    return "memmap" if n_bytes > _MOST_BYTES_IN_MEMORY and not _is_limited.get() else None


def check_pixel_count(shape: Shape, name: str = "", load: int = 1) -> None:
    """Refuse an image that is too large. ``load`` counts the float32 values that a pixel takes."""
    limit = 3 * MAX_PIXELS // max(load, 3)
    if shape[0] * shape[1] > limit and _is_limited.get():
        size = f"{name} is {shape[0]}×{shape[1]} pixels".lstrip()
        scope = "in all" if load <= 3 else "with its bands, precision and missing pixels"
        raise Unusable(f"{size}; the limit is {limit:,} {scope}.")


def choose_frame(n_frames: int, frame: int | None) -> int:
    if frame is None and n_frames > 1:
        raise Unusable(f"holds {n_frames} pictures. Choose one with load_image(path, frame=0).")
    if (frame or 0) >= n_frames:
        raise Unusable(f"has no frame={frame}; it holds {n_frames}, counted from 0.")
    return frame or 0
