"""Masks and label images, from arrays, Pillow images and files."""

import os
from typing import Any

import numpy as np
from PIL import Image

from ._decoding import as_numpy
from ._sources import as_source


def is_picture(item: object) -> bool:
    return isinstance(item, str | os.PathLike | Image.Image)


def read_mask(item: object, name: str) -> np.ndarray:
    """Return a mask's stored values. Hidden ones are 0."""
    if not is_picture(item):
        mask = np.ma.filled(as_numpy(item), 0)
        return mask[..., 0] if mask.shape[2:] == (1,) else mask
    raster = as_source(item, name).raster()
    colors = raster.samples[..., : raster.n_colors]
    if raster.alpha and len(np.unique(raster.samples[..., raster.n_colors])) > 1:
        raise ValueError(f"{name} has transparency, which leaves its region unclear. Flatten it.")
    # A mask saved as min-is-white means what it stores, not what a viewer shows.
    is_stored = raster.n_colors == 1 and raster.indices is not None
    values: Any = raster.indices if is_stored else _one_value_a_pixel(colors)
    return values if raster.hidden is None else np.where(raster.hidden.any(-1), 0, values)


def read_labels(item: object, name: str) -> np.ndarray:
    """Return a label image: a palette's indices, grey values, or colours as 0xRRGGBB."""
    if not is_picture(item):
        return as_numpy(item)
    raster = as_source(item, name).raster()
    colors = raster.samples[..., : raster.n_colors]
    values = _one_value_a_pixel(colors) if raster.indices is None else raster.indices
    return values if raster.hidden is None else np.ma.array(values, mask=raster.hidden.any(-1))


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
