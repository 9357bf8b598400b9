"""The ways in which a TIFF says that pixels hold no data."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, TiffPage


def find_hidden(
    page: TiffPage, samples: np.ndarray, mask_pages: Sequence[Any]
) -> np.ndarray | None:
    """Return a mask that broadcasts to the ``(h, w, bands)`` samples, or None if all are there."""
    masks = [(mask.asarray() == 0)[..., None] for mask in mask_pages]
    declared = page.tags.valueof("GDAL_NODATA")
    if declared is not None:
        masks.append(_equal_to(samples, float(declared.replace(",", "."))))
    if page.compression == COMPRESSION.LERC or (declared and 0 in page.databytecounts):
        masks.append(np.zeros((*samples.shape[:2], 1), bool))
        for box, is_there in _segment_masks(page, bool(declared)):
            height, width = masks[-1][box].shape[:2]
            masks[-1][box] |= ~is_there[:height, :width, None]
    return np.logical_or.reduce(np.broadcast_arrays(*masks)) if masks else None


def _equal_to(samples: np.ndarray, value: float) -> np.ndarray:
    if samples.dtype.kind != "f":
        return samples == value
    # The tag is text, which often rounds the extremes of float32 to six digits.
    if math.isclose(abs(value), float(np.finfo(samples.dtype).max), rel_tol=1e-5):
        return np.sign(value) * (samples / 2) >= abs(value) * (0.5 - 1e-5)
    return np.isnan(samples) if math.isnan(value) else samples == samples.dtype.type(value)


def _segment_masks(page: Any, has_no_data: bool) -> Iterator[tuple[Any, Any]]:
    """Yield the tiles or strips that are left out, or that carry a mask of their own."""
    for data, index in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
        _, (_, _, top, left, _), (_, height, width, _) = page.decode(None, index)
        box = slice(top, top + height), slice(left, left + width)
        if data is None and has_no_data:
            yield box, np.zeros((height, width), bool)
        elif data is not None and page.compression == COMPRESSION.LERC:
            is_there = imagecodecs.lerc_decode(data, masks=True)[1]
            if is_there is not None:
                yield box, is_there.reshape(-1, *is_there.shape[-2:]).all(axis=0)
