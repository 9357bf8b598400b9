"""Regions of an image: from masks to windows, each kept within its bounding box."""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import find_objects

from sktexstats._utils import Shape
from sktexstats.images import holds_labels, is_picture, read_labels, read_mask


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


def masks_to_windows(masks: Any, shape: Shape) -> dict[Any, Window]:
    """Read one mask or a sequence of them, by number. Several integers in one array are labels."""
    if is_picture(masks) or getattr(masks, "ndim", 3) <= 2:
        mask = read_mask(masks, "mask 0")
        _check_shape("mask 0", mask, shape)
        if mask.dtype.kind in "iu" and holds_labels(mask):
            return labels_to_windows(masks, shape)
        masks = [mask]
    names = (f"mask {index}" for index in count())
    windows = [
        _mask_to_window(name, read_mask(mask, name), shape)
        for mask, name in zip(masks, names, strict=False)
    ]
    if not windows:
        raise ValueError("masks holds no mask.")
    return dict(enumerate(windows))


def labels_to_windows(labels: Any, shape: Shape) -> dict[Any, Window]:
    """Read a label image, by value in ascending order. NaN and hidden pixels are in no region."""
    labels = read_labels(labels, "labels")
    _check_shape("The label image", labels, shape)
    kept = ~(np.ma.getmaskarray(labels) | pd.isna(np.asarray(labels)))
    codes = np.zeros(shape, np.int32)
    found, values = pd.factorize(np.asarray(labels)[kept], sort=True)
    if not len(values):
        raise ValueError("labels holds no label.")
    codes[kept] = found + 1
    return {
        value: Window(f"label {value}", box[0].start, box[1].start, codes[box] == code)
        for code, (value, box) in enumerate(
            zip(values.tolist(), find_objects(codes), strict=True), 1
        )
    }


def _mask_to_window(name: str, mask: np.ndarray, shape: Shape) -> Window:
    _check_shape(name, mask, shape)
    is_finite = mask.dtype.kind in "biuf" and np.isfinite(mask).all()
    if is_finite and holds_labels(mask):
        raise ValueError(
            f"{name} holds several whole numbers, as a label image does. Pass it as labels=, or "
            "divide it by its largest value if they are weights."
        )
    if not is_finite or mask.min() < 0:
        raise ValueError(
            f"{name} must hold booleans or finite weights that are not negative. "
            "Pass a label image as labels=."
        )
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
