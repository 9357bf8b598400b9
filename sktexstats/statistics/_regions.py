"""Regions of an image, from masks and label images, each kept within its bounding box."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import find_objects

from sktexstats._core import Region
from sktexstats._utils import Shape
from sktexstats.images import TooSmall, holds_labels, is_picture, read_labels, read_mask


class Window(NamedTuple):
    """The weights of one region, within its bounding box.

    See Also
    --------
    sktexstats.GridPooling : Windows on a regular grid.
    sktexstats.GazePooling : Windows that grow away from the point of gaze.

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


def masks_to_regions(masks: Any, shape: Shape) -> dict[Any, Region]:
    """Read one mask or a sequence of them, by number. Several integers in one array are labels."""
    masks = list(masks) if isinstance(masks, pd.Series) else masks
    is_single = getattr(masks, "ndim", 3) <= 2 or getattr(masks, "shape", None) == (*shape, 1)
    if is_picture(masks) or is_single:
        mask = read_mask(masks, "mask 0")
        _check_shape("mask 0", mask, shape)
        if mask.dtype.kind in "iu" and holds_labels(mask):
            return labels_to_regions(masks if is_picture(masks) else mask, shape)
        masks = [mask]
    names = (f"mask {index}" for index in count())
    windows = [
        _mask_to_region(name, read_mask(mask, name), shape)
        for mask, name in zip(masks, names, strict=False)
    ]
    if not windows:
        raise ValueError("masks holds no mask.")
    return dict(enumerate(windows))


def labels_to_regions(labels: Any, shape: Shape) -> dict[Any, Region]:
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
        value: Region(f"label {value}", box[0].start, box[1].start, (codes[box] == code,))
        for code, (value, box) in enumerate(
            zip(values.tolist(), find_objects(codes), strict=True), 1
        )
    }


def _mask_to_region(name: str, mask: np.ndarray, shape: Shape) -> Region:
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
    region = Region.trimmed(name, mask)
    if mask.dtype == bool or not region.area:
        return region
    return region._replace(factors=(region.rows() / region.rows().max(),))


def _check_shape(name: str, mask: np.ndarray, shape: Shape) -> None:
    if mask.shape != shape:
        raise ValueError(f"{name} has the shape {mask.shape}, but the image has {shape}.")


def is_measurable(region: Region, n_scales: int) -> bool:
    """Whether a region covers one sample of the coarsest level."""
    return region.area >= 4**n_scales


def check_region_sizes(regions: Iterable[Region], n_scales: int, or_skip: str = "") -> None:
    for region in regions:
        if not region.area:
            raise TooSmall(f"{region.name} is empty.")
        if not is_measurable(region, n_scales):
            raise TooSmall(
                f"Region '{region.name}' is too small to measure: it covers {region.area} pixels, "
                f"and n_scales={n_scales} needs {4**n_scales}. "
                f"Enlarge it or lower n_scales{or_skip}."
            )
