"""The statistics of every window of an image."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sktexstats._utils import Shape


@dataclass(frozen=True, repr=False, eq=False)
class TextureMap:
    """The result of `~sktexstats.SteerableStatsTransformer.transform_map`.

    ``texture_map[name]`` is one statistic, of shape ``(rows, columns)``.

    See Also
    --------
    sktexstats.plotting.plot_map : Draw a statistic, or any result, over the image.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sktexstats import SteerableStatsTransformer
    >>> from sktexstats.datasets import load_sample_textures
    >>> image = load_sample_textures().images[0]
    >>> texture_map = SteerableStatsTransformer("invariant", n_scales=3).transform_map(image)
    >>> texture_map["energy 1"].shape
    (61, 61)
    >>> labels = KMeans(2, random_state=0).fit_predict(texture_map.to_frame())
    >>> texture_map.to_image(labels).shape
    (512, 512)
    """

    values: np.ndarray
    """Of shape ``(rows, columns, n_statistics)``. NaN where too much of a window is missing."""
    names: np.ndarray
    """The statistics' names."""
    window: int
    """The side of a window, in pixels."""
    stride: int
    """The step between windows. The first one starts at the image's top left corner."""
    image_shape: Shape
    """The image's height and width."""

    def __repr__(self) -> str:
        rows, columns, count = self.values.shape
        return (
            f"TextureMap of {count} statistics in {rows}×{columns} windows "
            f"of {self.window} px, {self.stride} px apart"
        )

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.names

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(f"{name!r} is no statistic of this map; one is {self.names[0]!r}.")
        return self.values[..., list(self.names).index(name)]

    @property
    def centers(self) -> np.ndarray:
        """Each window's centre as ``(y, x)`` in pixels, of shape ``(rows, columns, 2)``."""
        return (
            np.moveaxis(np.indices(self.values.shape[:2]), 0, -1) * self.stride
            + (self.window - 1) / 2
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a row a window, line by line, indexed by its centre. It shares ``values``."""
        index = self._index()
        return pd.DataFrame(self.values.reshape(len(index), -1), index, self.names, copy=False)

    def _index(self) -> pd.MultiIndex:
        centers = self.centers
        return pd.MultiIndex.from_product([centers[:, 0, 0], centers[0, :, 1]], names=["y", "x"])

    def to_grid(self, results: ArrayLike) -> np.ndarray:
        """Arrange a result for each window, such as a prediction, as ``(rows, columns, ...)``.

        Parameters
        ----------
        results : str, or array-like of shape (rows * columns, ...) or (rows, columns, ...)
            A statistic's name, or results in the order of `to_frame`, or arranged already. A Series
            or DataFrame with its ``y`` and ``x`` is placed by those, with NaN for missing rows.
        """
        if isinstance(results, str):
            return self[results]
        if isinstance(results, pd.Series | pd.DataFrame) and results.index.names == ["y", "x"]:
            results = results.reindex(self._index())
        results, shape = np.asanyarray(results), self.values.shape[:2]
        if results.shape[:2] == shape:
            return results
        if results.shape[:1] != (shape[0] * shape[1],):
            raise ValueError(
                f"Expected a result for each of the {shape[0]}×{shape[1]} windows; got the shape "
                f"{results.shape}."
            )
        return results.reshape(*shape, *results.shape[1:])

    def to_image(self, results: ArrayLike) -> np.ndarray:
        """Give each pixel the result of the window whose centre is nearest.

        Parameters
        ----------
        results : str, or array-like of shape (rows * columns, ...) or (rows, columns, ...)
            Numbers or labels of any type, as in `to_grid`.

        Returns
        -------
        ndarray of shape (h, w, ...)
        """
        image = self.to_grid(results)
        for axis in (1, 0):
            places = (np.arange(self.image_shape[axis]) - (self.window - 1) / 2) / self.stride
            image = image.take(np.floor(places + 0.5).astype(int), axis, mode="clip")
        return image
