"""Regions of an image: from masks to windows, each kept within its bounding box."""

import os
from typing import Any, NamedTuple

import numpy as np

from sktexstats._utils.checks import Shape
from sktexstats.images._pixels import as_numpy


class Window(NamedTuple):
    """The weights of one region, within its bounding box.

    Examples
    --------
    >>> from sktexstats import GridPooling
    >>> window = GridPooling(64).windows((128, 128))[1]
    >>> window.name, window.top, window.left, window.weights.shape
    ('row 0 column 1', 0, 32, (64, 64))
    """

    name: str
    """What column names and errors call the region."""
    top: int
    """The first row of the box."""
    left: int
    """The first column of the box."""
    weights: np.ndarray
    """The weight of each pixel in the box."""

    @property
    def box(self) -> tuple[slice, slice]:
        """The slices that cut the box from an image."""
        height, width = self.weights.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def trim_window(name: str, weights: np.ndarray) -> Window:
    """Cut image-sized weights, not all zero, down to their bounding box."""
    rows, columns = np.flatnonzero(weights.any(axis=1)), np.flatnonzero(weights.any(axis=0))
    box = weights[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Window(name, int(rows[0]), int(columns[0]), box.copy())


def masks_to_windows(masks: Any, shape: Shape) -> list[Window]:
    """Read one mask, a sequence of masks, or a label image."""
    if isinstance(masks, str | os.PathLike):
        raise ValueError("masks must be arrays. For a file, pass load_image(path) > 0.5.")
    if hasattr(masks, "shape") or hasattr(masks, "__array_interface__"):
        masks = as_numpy(masks)
        if masks.ndim <= 2:
            if masks.dtype.kind not in "iu":
                return [_mask_to_window("mask 0", masks, shape)]
            _check_shape("The label image", masks, shape)
            return [trim_window(f"label {label}", masks == label) for label in np.unique(masks)]
    windows = [
        _mask_to_window(f"mask {index}", as_numpy(mask), shape) for index, mask in enumerate(masks)
    ]
    if not windows:
        raise ValueError("masks holds no mask.")
    return windows


def _mask_to_window(name: str, mask: np.ndarray, shape: Shape) -> Window:
    _check_shape(name, mask, shape)
    if mask.dtype.kind not in "biuf" or not (mask.min() >= 0 and np.isfinite(mask.max())):
        raise ValueError(f"{name} must hold booleans or finite weights that are not negative.")
    if not mask.any():
        raise ValueError(f"{name} is empty.")
    window = trim_window(name, mask)
    if mask.dtype == bool:
        return window
    return window._replace(weights=window.weights / window.weights.max())


def _check_shape(name: str, mask: np.ndarray, shape: Shape) -> None:
    if mask.shape != shape:
        raise ValueError(f"{name} has the shape {mask.shape}, but the image has {shape}.")


def check_region_sizes(windows: list[Window], n_scales: int) -> None:
    least = 4**n_scales
    for window in windows:
        if (area := np.count_nonzero(window.weights)) < least:
            raise ValueError(
                f"Region '{window.name}' is too small to measure: it covers {area} pixels, and "
                f"n_scales={n_scales} needs {least}. Enlarge it or lower n_scales."
            )
