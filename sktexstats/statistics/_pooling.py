"""Pooling windows: smooth, overlapping, and summing to one at every pixel."""

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from sktexstats._core import Geometry, Layout, Region
from sktexstats._utils import Estimator, Shape, check_int, check_real, shape_cache

from ._regions import Window, check_region_sizes

MAX_WINDOWS = 100_000
MAX_GAZE_PIXELS = 5000 * 5000
# One sample of the coarsest level, with four scales.
_MIN_GAZE_PIXELS = 256
_FARTHEST_FIXATION = 1_000_000


class Pooling(Estimator, ABC):
    """A way to cover an image with windows."""

    @abstractmethod
    def windows(self, shape: Shape) -> list[Window]:
        """Return the windows for images of one shape.

        Parameters
        ----------
        shape : tuple of int
            Height and width.

        Returns
        -------
        list of Window
        """

    def regions(self, shape: Shape) -> list[Region]:
        """Return the windows in the core's form.

        :meta private:
        """
        # The pickle stands in for the parameters, which can change after a call.
        return list(_find_regions(pickle.dumps(self), tuple(shape)))

    def _make_regions(self, shape: Shape) -> list[Region]:
        return [Region(*window[:3], (window.weights,)) for window in self.windows(shape)]


class GridPooling(Pooling):
    """Square windows on a regular grid.

    Parameters
    ----------
    size : int
        Side of a window, in pixels.
    overlap : float, default=0.5
        Share of its side that a window has in common with the next, from 0 to 0.9. It grows a
        little where that is needed to end at the image's edge.

    See Also
    --------
    sktexstats.GazePooling : Windows that grow away from the point of gaze.
    sktexstats.TextureMap : Dense windows, on an image of any size.

    Examples
    --------
    >>> from sktexstats import GridPooling, SteerableStatsTransformer
    >>> from sktexstats.datasets import make_textures
    >>> transformer = SteerableStatsTransformer(pooling=GridPooling(128))
    >>> transformer.fit_transform(make_textures(2, random_state=0)).shape
    (2, 1350)
    >>> transformer.get_feature_names_out()[150]
    'pixel_mean @ row 0 column 1'
    """

    def __init__(self, size: int, overlap: float = 0.5) -> None:
        self.size = size
        self.overlap = overlap

    def windows(self, shape: Shape) -> list[Window]:
        return [Window(*region[:3], region.rows()) for region in self.regions(shape)]

    def _make_regions(self, shape: Shape) -> list[Region]:
        """Return the windows as two profiles each, which take no room."""
        size = check_int("size", self.size, 2)
        overlap = check_real("overlap", self.overlap, 0, 0.9, ends="[]")
        rows, columns = (_grid_profiles(side, min(size, side), overlap) for side in shape)
        _check_count(len(rows) * len(columns), "Raise size or lower overlap.")
        return [
            Region(f"row {i} column {j}", top, left, (vertical, horizontal))
            for i, (top, vertical) in enumerate(rows)
            for j, (left, horizontal) in enumerate(columns)
        ]


def _grid_profiles(side: int, size: int, overlap: float) -> list[tuple[int, np.ndarray]]:
    count = math.ceil((side - size) / max(size * (1 - overlap), 1) - 1e-9) + 1
    starts = np.linspace(0, side - size, count).round().astype(int).tolist()
    centers = np.arange(size) + 0.5
    shared = size - (side - size) / (count - 1) if count > 1 else 0
    taper = max(min(shared, size / 2), 0.5)
    profile = _rise(np.minimum(centers, size - centers) / taper)
    total = np.zeros(side)
    for start in starts:
        total[start : start + size] += profile
    return [
        (start, np.asarray(profile / total[start : start + size], np.float32)) for start in starts
    ]


class GazePooling(Pooling):
    """Log-polar windows that grow with distance from the point of gaze.

    The first window, ``"fovea"``, is a disc. The others lie in rings around it, and are twice as
    long radially as they are wide. A window of under 256 pixels, such as one that the image's
    edge cuts to a sliver, joins its neighbour.

    Parameters
    ----------
    fixation : tuple of float
        The point of gaze, as ``(row, column)`` in pixels. It may lie outside the image, as for a
        patch in the periphery, which then may have no fovea.
    scaling : float, default=0.5
        A window's radial width at half height, over its eccentricity; from 0.05 to 2.
    fovea_radius : float, default=None
        Radius, in pixels, within which the fovea's weight is 1. None means ``16 / scaling``,
        which leaves the innermost ring just large enough to measure.

    See Also
    --------
    sktexstats.GridPooling : Windows on a regular grid.
    sktexstats.StatisticsSynthesizer : Match any statistics.

    Examples
    --------
    >>> from sktexstats import GazePooling
    >>> [window.name for window in GazePooling((128, 128)).windows((256, 256))[:3]]
    ['fovea', 'ring 1 angle 0', 'ring 1 angle 1']
    """

    def __init__(
        self, fixation: Sequence[float], scaling: float = 0.5, *, fovea_radius: float | None = None
    ) -> None:
        self.fixation = fixation
        self.scaling = scaling
        self.fovea_radius = fovea_radius

    def windows(self, shape: Shape) -> list[Window]:
        scaling = check_real("scaling", self.scaling, 0.05, 2, ends="[]")
        radius = 16 / scaling if self.fovea_radius is None else self.fovea_radius
        radius = check_real("fovea_radius", radius, 1)
        fixation, n_angles = self._check_fixation(), round(4 * math.pi / scaling)
        if shape[0] * shape[1] > MAX_GAZE_PIXELS:
            raise ValueError(
                f"GazePooling takes at most {MAX_GAZE_PIXELS:,} pixels; got {shape[0]}×{shape[1]}."
            )
        keys, weights = _nearest_windows(shape, fixation, radius, scaling, n_angles)
        is_inside = all(0 <= place < side for place, side in zip(fixation, shape, strict=True))
        _merge_slivers(keys, weights, keep_fovea=is_inside)
        return [
            _gather(f"ring {key // n_angles} angle {key % n_angles}" if key else "fovea", *entries)
            for key, *entries in _by_window(keys, weights, shape[1])
        ]

    def _check_fixation(self) -> tuple[float, float]:
        try:
            row, column = map(float, self.fixation)
        except (TypeError, ValueError):
            raise ValueError(
                f"fixation must be (row, column) in pixels; got {self.fixation!r}."
            ) from None
        if 0 < row < 1 and 0 < column < 1:
            raise ValueError(f"fixation={self.fixation!r} must be in pixels, not in fractions.")
        if not max(abs(row), abs(column)) < _FARTHEST_FIXATION or math.isnan(row + column):
            raise ValueError(
                f"fixation={self.fixation!r} must lie within {_FARTHEST_FIXATION:,} pixels."
            )
        return row, column


def _rise(position: np.ndarray) -> np.ndarray:
    return np.sin(np.pi / 2 * np.minimum(position, 1)) ** 2


def _nearest_windows(
    shape: Shape, fixation: tuple[float, float], radius: float, scaling: float, n_angles: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``(4, n_pixels)`` keys and weights: a pixel lies between two rings and two angles."""
    dy, dx = np.arange(shape[0])[:, None] - fixation[0], np.arange(shape[1]) - fixation[1]
    rings = np.log(np.maximum(np.hypot(dy, dx) / radius, 1)) / (2 * math.asinh(scaling / 2))
    angles = np.arctan2(dy, dx) * (n_angles / (2 * math.pi)) - 0.25
    keys, weights = np.empty((4, *shape), np.int32), np.empty((4, *shape), np.float32)
    pairs = product(_two_nearest(rings), _two_nearest(angles))
    for index, ((ring, radial), (angle, angular)) in enumerate(pairs):
        keys[index] = np.where(ring == 0, 0, ring * n_angles + angle % n_angles)
        weights[index] = radial * angular
    return keys.reshape(4, -1), weights.reshape(4, -1)


def _two_nearest(coordinate: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    # As in Freeman and Simoncelli's windows, half of each step is a transition and half is flat.
    below = np.floor(coordinate).astype(np.int32)
    rise = _rise(2 * (coordinate - below))
    return [(below, 1 - rise), (below + 1, rise)]


def _by_window(keys: np.ndarray, weights: np.ndarray, width: int) -> Iterator[Any]:
    """Regroup ``(4, n_pixels)`` keys and weights as (key, rows, columns, weights) a window."""
    entries = np.flatnonzero(weights)
    entries = entries[np.argsort(keys.flat[entries], kind="stable")]
    found, starts = np.unique(keys.flat[entries], return_index=True)
    _check_count(len(found), "Raise scaling.")
    return (
        (key, *np.divmod(part % keys.shape[1], width), weights.flat[part])
        for key, part in zip(found.tolist(), np.split(entries, starts[1:]), strict=True)
    )


def _merge_slivers(keys: np.ndarray, weights: np.ndarray, keep_fovea: bool) -> None:
    """Give each window that is too small to measure to the window that it overlaps most."""
    counts = np.bincount(keys[weights > 0])
    small = np.flatnonzero((counts > 0) & (counts < _MIN_GAZE_PIXELS))
    slivers = [key for key in small if key or not keep_fovea]
    pixels = np.flatnonzero(np.isin(keys, slivers).any(axis=0))
    local_keys, local_weights = keys[:, pixels], weights[:, pixels]
    for key in reversed(slivers):
        own = (local_keys == key) & (local_weights > 0)
        shared = local_weights * (local_weights * own).sum(axis=0) * ~own
        if own.any(axis=0).sum() < _MIN_GAZE_PIXELS and shared.any():
            local_keys[own] = np.bincount(local_keys.ravel(), shared.ravel()).argmax()
    keys[:, pixels] = local_keys


def _gather(name: str, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> Window:
    top, left = int(rows.min()), int(columns.min())
    box = np.zeros((rows.max() + 1 - top, columns.max() + 1 - left), np.float32)
    np.add.at(box, (rows - top, columns - left), weights)
    return Window(name, top, left, box)


def _check_count(count: int, advice: str) -> None:
    if count > MAX_WINDOWS:
        raise ValueError(f"pooling gives {count:,} windows; the limit is {MAX_WINDOWS:,}. {advice}")


def check_pooling(pooling: object) -> Pooling | None:
    if pooling is not None and not isinstance(pooling, Pooling):
        raise ValueError(f"pooling must be None, GridPooling or GazePooling; got {pooling!r}.")
    return pooling


class _Regions(list[Region]):
    @property
    def nbytes(self) -> int:
        return sum(factor.nbytes for region in self for factor in region.factors)


@shape_cache
def _find_regions(pooling: bytes, shape: tuple[int, ...]) -> _Regions:
    return _Regions(pickle.loads(pooling)._make_regions(shape))


def pooled_layout(pooling: Pooling, geometry: Geometry) -> Layout:
    return _lay_out(pickle.dumps(pooling), geometry)


@shape_cache
def _lay_out(pooling: bytes, geometry: Geometry) -> Layout:
    regions = _find_regions(pooling, geometry.shape)
    check_region_sizes(regions, len(geometry.reaches) - 1)
    return Layout(geometry, regions)
