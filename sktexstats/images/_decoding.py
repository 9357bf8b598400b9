"""From a file, a Pillow image or an array to its raster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ._batches import has_gaps
from ._gdal import with_sidecars
from ._pillow import pillow_raster, read_with_pillow
from ._pixels import count_opacities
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
        with item.open("rb") as file, naming_faults(name):
            is_tiff = file.read(4) in SIGNATURES
            file.seek(0)
            raster = read_tiff(file, frame, color) if is_tiff else read_with_pillow(file, frame)
            return settle(raster, item)
    if not isinstance(item, Image.Image):
        return _array_raster(as_numpy(item), name, color)
    with naming_faults(name):
        return settle(pillow_raster(item), None)


def settle(raster: Raster, path: Path | None) -> Raster:
    """Finish a decoded raster: add its file's sidecars, judge its alpha, and turn it upright."""
    raster = raster if path is None else with_sidecars(raster, path)
    if raster.alpha:
        n_opaque, n_partial = count_opacities(raster)
        raster = raster._replace(alpha="opacity" if n_opaque >= n_partial else "declared")
    return raster.upright()


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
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
    # An array declares nothing, so its last band is alpha only if the values say so.
    n_opaque, n_partial = count_opacities(raster) if raster.alpha and color != "bands" else (0, 0)
    raster = raster._replace(alpha="opacity" if n_opaque > n_partial else None)
    return raster._replace(masks=(~np.ma.getmaskarray(array),)) if has_gaps(array) else raster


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
