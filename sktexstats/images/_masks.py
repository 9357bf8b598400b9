"""Masks and label images, from arrays, Pillow images and files."""

import os

import numpy as np
from PIL import Image

from ._decoding import as_numpy
from ._pixels import find_missing, to_float
from ._raster import Raster
from ._sources import as_source


def is_picture(item: object) -> bool:
    return isinstance(item, str | os.PathLike | Image.Image)


def read_mask(item: object, name: str) -> np.ndarray:
    """Return a mask's stored values. Hidden ones are 0."""
    if not is_picture(item):
        mask = np.ma.filled(as_numpy(item), 0)
        return mask[..., 0] if mask.shape[2:] == (1,) else mask
    raster = as_source(item, name).raster()
    if raster.alpha and len(np.unique(to_float(raster)[..., -1])) > 1:
        raise ValueError(f"{name} has transparency, which leaves its region unclear. Flatten it.")
    # A mask with a palette means the colours that it shows. Min-is-white means what it stores.
    values = _stored_values(raster)
    if raster.palette is not None and raster.n_colors == 3:
        colors = np.rint(255 * raster.palette[:, :3]).astype(np.uint8)
        values = np.ma.array(_one_value_a_pixel(colors)[values], mask=np.ma.getmask(values))
    return np.ma.filled(values, 0)


def read_labels(item: object, name: str) -> np.ndarray:
    """Return a label image: a palette's indices, grey values, or colours as 0xRRGGBB."""
    return _stored_values(as_source(item, name).raster()) if is_picture(item) else as_numpy(item)


def _stored_values(raster: Raster) -> np.ndarray:
    """Return one value per pixel, as a masked array if pixels are missing."""
    pixels = to_float(raster)
    stored = raster.samples if raster.calibration is None else pixels
    values = _one_value_a_pixel(stored[..., : raster.n_colors if raster.palette is None else 1])
    missing = find_missing(raster, pixels)
    return values if missing is None else np.ma.array(values, mask=missing)


def _one_value_a_pixel(colors: np.ndarray) -> np.ndarray:
    if (colors == colors[..., :1]).all():
        return colors[..., 0]
    base = 256 if colors.dtype == np.uint8 else 65536
    return colors @ base ** np.arange(colors.shape[-1])[::-1]


def holds_labels(mask: np.ndarray) -> bool:
    """Whether values name several regions, as opposed to weighting one."""
    if mask.dtype == bool:
        return False
    levels = np.unique(mask[mask != 0])
    if len(levels) < 2:
        return False
    if mask.dtype.kind == "f" and (levels % 1).any():
        # load_image divides the labels in a file by the largest value of their type.
        unit = levels[0]
        is_scaled = np.isclose(unit * np.array([255, 65535]), 1).any() and levels[-1] < 0.5
        return bool(is_scaled and np.allclose(levels / unit, np.rint(levels / unit)))
    if levels[0] < 0 or levels[-1] not in (255, 65535):
        return True
    # A mask with a soft edge passes through its greys. Labels rest on them.
    inner = mask[:-1, :-1]
    is_grey = (inner != 0) & (inner != levels[-1])
    is_level = (inner == mask[1:, :-1]) & (inner == mask[:-1, 1:])
    return bool((is_level & is_grey).sum() > 0.7 * is_grey.sum())
