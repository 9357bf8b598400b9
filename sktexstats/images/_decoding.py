"""From a file, a Pillow image or an array to its raster."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from ._batches import has_gaps
from ._pillow import pillow_raster, read_with_pillow
from ._raster import (
    MAX_BANDS,
    MAX_PIXELS,
    Color,
    Raster,
    Unusable,
    check_pixel_count,
    full_range,
    plain_raster,
)
from ._tiff import SIGNATURES, read_tiff

_BITS, _PHOTOMETRIC, _SAMPLE_FORMAT, _NO_DATA = 258, 262, 339, 42113


def as_numpy(values: Any) -> np.ndarray:
    """View an array-like or a torch tensor, on any device, as a numpy array. A mask stays."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # numpy has no bfloat16
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        return np.ma.stack(values)
    return values if np.ma.isMaskedArray(values) else np.asarray(values)


def decode(item: object, name: str, color: Color = False, frame: int | None = None) -> Raster:
    if isinstance(item, Raster):
        return item
    if isinstance(item, Path):
        with item.open("rb") as file, _naming_faults(name):
            return _read(file, frame, color)
    if not isinstance(item, Image.Image):
        return _array_raster(as_numpy(item), name, color)
    with _naming_faults(name):
        return pillow_raster(item)


def detach_file(picture: Image.Image, name: str) -> Image.Image | partial[Raster]:
    """Swap an image that Pillow has yet to read for a call that reads its file whole.

    This cannot wait, since pickling, for a worker or a cache, makes Pillow read it.
    """
    with _naming_faults(name):
        content = _unread_content(picture)
    return picture if content is None else partial(_read_bytes, content, picture.tell(), name)


def _read_bytes(content: bytes, frame: int, name: str) -> Raster:
    with _naming_faults(name):
        return _read(io.BytesIO(content), frame)


def _read(file: IO[bytes], frame: int | None, color: Color = False) -> Raster:
    is_tiff = file.read(4) in SIGNATURES
    file.seek(0)
    return read_tiff(file, frame, color) if is_tiff else read_with_pillow(file, frame)


def _unread_content(picture: Any) -> bytes | None:
    """Return the file of an image that Pillow has opened but not read, and might cut to 8 bits."""
    if picture.format not in ("TIFF", "PNG", "PPM", "JPEG2000", "AVIF", "FITS", "SGI"):
        return None
    is_spoiled = picture.format == "TIFF" and _pillow_misreads_tiff(picture)
    if not picture.tile or picture.fp is None:
        if is_spoiled:
            raise Unusable("is a TIFF that Pillow has not loaded as it is stored. Pass its path.")
        return None
    if getattr(picture, "n_frames", 1) > 1 and not is_spoiled:
        return None
    position = picture.fp.tell()
    picture.fp.seek(0)
    content = picture.fp.read()
    picture.fp.seek(position)
    return content


def _pillow_misreads_tiff(picture: Any) -> bool:
    """Whether Pillow loses the depth, the range, the sign, the polarity or the no-data."""
    tags = picture.tag_v2
    bits, is_signed = max(tags.get(_BITS, (1,))), 2 in tags.get(_SAMPLE_FORMAT, ())
    if _NO_DATA in tags or (is_signed and bits == 8):
        return True
    return bits > 8 and (
        len(picture.getbands()) > 1 or bits % 16 > 0 or tags.get(_PHOTOMETRIC) == 0
    )


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Unusable as error:
        raise ValueError(f"{name} {error}") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValueError(f"{name} is too large; the limit is {MAX_PIXELS:,} pixels.") from error
    except Image.UnidentifiedImageError as error:
        raise ValueError(
            f"{name} cannot be read as an image: its format is unknown, or not supported."
        ) from error
    except Exception as error:  # Decoders raise many unrelated types for a damaged file.
        cause = str(error) or "it is closed or damaged."
        raise ValueError(f"{name} cannot be read as an image: {cause}") from error


def _array_raster(array: np.ndarray, name: str, color: Color) -> Raster:
    array = _bands_last(array, name, color)
    check_pixel_count((array.shape[0], array.shape[1]), name)
    if array.dtype.kind != "f" and full_range(array.dtype) is None:
        raise ValueError(
            f"{name} has pixels of type {array.dtype}, whose range is unknown. "
            "Convert it to uint8, uint16 or float."
        )
    raster = plain_raster(np.asarray(array))
    if raster.alpha and array.dtype != np.uint8:  # Only for bytes is alpha the custom.
        raster = raster._replace(alpha=None)
    return raster._replace(hidden=np.ma.getmaskarray(array)) if has_gaps(array) else raster


def _bands_last(array: np.ndarray, name: str, color: Color) -> np.ndarray:
    if array.size and array.ndim == 2:
        return array[..., None]
    if array.size and array.ndim == 3:
        if array.shape[-1] <= 4:
            return array
        if array.shape[0] in (1, 3):
            return np.moveaxis(array, 0, -1)
        if array.shape[-1] <= MAX_BANDS:
            return array
        if array.shape[0] <= MAX_BANDS and color == "bands":
            return np.moveaxis(array, 0, -1)
    raise ValueError(
        f"{name} has the shape {array.shape}. An image is an (h, w) or (h, w, 3) array, a Pillow "
        f'image or a path; with color="bands", an (h, w, bands) array of up to {MAX_BANDS} bands.'
    )
