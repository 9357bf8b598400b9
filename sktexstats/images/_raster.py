"""Samples as they are stored, with what their file or array declares about them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from sktexstats._utils import Shape

MAX_PIXELS = 8192 * 8192
MAX_BANDS = 16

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


class Raster(NamedTuple):
    """``(h, w, bands)`` samples. The first ``n_colors`` bands are grey, RGB or CMYK: 1, 3 or 4."""

    samples: np.ndarray
    n_colors: int
    white: int | None
    """The value that stands for 1; None for samples that are taken as they are."""
    alpha: Literal["straight", "premultiplied"] | None = None
    """What the band after the colours is, if it is declared to be opacity."""
    hidden: np.ndarray | None = None
    """Samples that hold no data, broadcastable to ``samples``."""
    indices: np.ndarray | None = None
    """Each pixel's stored value, where a palette or min-is-white shows it as another."""

    def upright(self, orientation: int | None) -> "Raster":
        transpose, rows, columns = _TURNS.get(orientation, (False, 1, 1))

        def turn(array: Any) -> Any:
            if array is None:
                return None
            return (array.swapaxes(0, 1) if transpose else array)[::rows, ::columns]

        return self._replace(
            samples=turn(self.samples), hidden=turn(self.hidden), indices=turn(self.indices)
        )


def plain_raster(samples: np.ndarray, white: int | None = None) -> Raster:
    """Declare samples as grey or RGB, then alpha, on the full range of an unsigned type."""
    samples = samples[..., None] if samples.ndim == 2 else samples
    n_bands = samples.shape[-1]
    alpha: Any = "straight" if n_bands in (2, 4) else None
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
