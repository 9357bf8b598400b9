"""The scikit-learn transformer from images to statistics."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sktexstats._utils.devices import Device, batch_pixels, resolve_device
from sktexstats.images._sources import Images, Source, as_source, list_sources, read_ahead
from sktexstats.images._streaming import batch_by_shape, check_batch_size, map_chunks
from sktexstats.pyramid._pyramid import check_image_size

from ._module import REGION_SEPARATOR, TextureStatistics
from ._pooling import Pooling
from ._regions import check_region_sizes
from ._tables import get_table

_NOT_FITTED = "With pooling, %(name)s is not fitted until fit has learned the image shape."


class ImageInputMixin:
    """The tags of an estimator that takes images and needs no fitting."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32", "float64"]
        return tags


class SteerableStatsTransformer(ImageInputMixin, TransformerMixin, BaseEstimator):
    """Compute steerable-pyramid statistics of images.

    Without pooling it is stateless, and takes images of mixed sizes. With pooling, `fit` learns
    the one image shape.

    Parameters
    ----------
    statistics : str, default="brown"
        The set of statistics; see :ref:`statistics` and :ref:`choosing`.

        - ``"brown"``: the 150 of StatTexNet, as published.
        - ``"brown_normalized"``: the same, centred and normalised. The better descriptor.
        - ``"portilla_simoncelli"``: the 710 of plenoptic's model, in its order.
        - ``"herrera_esposito"``: the 705 of the segmentation study.
    n_scales : int, default=4
        Number of pyramid levels. Both sides of an image need ``2 ** (n_scales + 2)`` pixels.
    n_orientations : int, default=4
        Number of bands a level.
    neighborhood_width : int, default=7
        Side of the square of autocorrelation lags, in the last two sets.
    pooling : GridPooling or GazePooling, default=None
        Measure in each of these windows. Columns then run window by window, and are named
        ``"statistic @ window"``.
    batch_size : int or "auto", default="auto"
        Images measured at once. ``"auto"`` fits a CPU's cache or a GPU's free memory.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA when there is one, else the CPU.
    n_jobs : int, default=None
        Number of joblib workers. One worker already uses all of torch's threads.
    verbose : int, default=0
        Show a progress bar if positive.

    Attributes
    ----------
    image_shape_ : tuple of int
        The height and width seen in `fit`. Only with pooling.
    region_names_ : list of str
        The windows' names. Only with pooling.

    Examples
    --------
    >>> from sktexstats import SteerableStatsTransformer
    >>> from sktexstats.datasets import load_sample_textures
    >>> transformer = SteerableStatsTransformer().set_output(transform="pandas")
    >>> table = transformer.transform(load_sample_textures().images)
    >>> table.shape
    (3, 150)
    >>> transformer.get_feature_info().loc["end_stop 1 2"].tolist()[:2]
    ['end_stop', 'higher']
    """

    def __init__(
        self,
        statistics: str = "brown",
        *,
        n_scales: int = 4,
        n_orientations: int = 4,
        neighborhood_width: int = 7,
        pooling: Pooling | None = None,
        batch_size: int | str = "auto",
        device: Device = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.statistics = statistics
        self.n_scales = n_scales
        self.n_orientations = n_orientations
        self.neighborhood_width = neighborhood_width
        self.pooling = pooling
        self.batch_size = batch_size
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Images, y: Any = None) -> Self:
        """Check the parameters and, with pooling, learn the image shape.

        Parameters
        ----------
        X : array, tensor, or sequence of arrays, Pillow images or paths
            The images; see :ref:`images`.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._check_parameters()
        first = list_sources(X)[0]
        if self.pooling is not None:
            shape = first.read().shape
            check_image_size(shape, self.n_scales, first.name)
            windows = self.pooling.windows(shape)
            check_region_sizes(windows, self.n_scales)
            self.image_shape_ = shape
            self.region_names_ = [window.name for window in windows]
        return self

    def fit_transform(self, X: Images, y: Any = None) -> np.ndarray:
        """Call `fit`, then `transform`."""
        X = list(X) if isinstance(X, Iterator) else X  # An iterator can be read only once.
        return self.fit(X).transform(X)

    def transform(self, X: Images) -> np.ndarray:
        """Measure images.

        Parameters
        ----------
        X : array, tensor, or sequence of arrays, Pillow images or paths
            The images; see :ref:`images`.

        Returns
        -------
        ndarray of shape (n_images, n_columns)
            float64 for float64 images, else float32.
        """
        self._check_parameters()
        if self.pooling is not None:
            check_is_fitted(self, msg=_NOT_FITTED)
        chunks = map_chunks(
            self._measure,
            list_sources(X),
            chunk_size=240 if resolve_device(self.device).type == "cpu" else 2048,
            description="Measuring",
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        return np.stack([row for rows in chunks for row in rows.values()])

    def transform_regions(self, image: Any, masks: Any) -> np.ndarray:
        """Measure one image inside each of several regions, building its pyramid once.

        Parameters
        ----------
        image : array, tensor, Pillow image or path
            One image.
        masks : array-like of shape (n_masks, h, w) or (h, w)
            Boolean masks, or weights whose scale does not matter. A single integer array is a
            label image: every value, 0 included, is a region, in ascending order. A region needs
            ``4 ** n_scales`` pixels.

        Returns
        -------
        ndarray of shape (n_regions, n_columns)
            In the order of `get_feature_names_out`.
        """
        source = as_source(image)
        pixels = source.read()
        module = self._check_parameters()
        check_image_size(pixels.shape, self.n_scales, source.name)
        tensor = torch.from_numpy(pixels.copy()).to(resolve_device(self.device))
        with torch.inference_mode():
            return check_finite(module(tensor, masks).cpu().numpy(), source.name)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
        """
        names: Sequence[str] = get_table(
            self.statistics, self.n_scales, self.n_orientations, self.neighborhood_width
        ).names
        if self.pooling is not None:
            check_is_fitted(self, msg=_NOT_FITTED)
            names = [
                name + REGION_SEPARATOR + region for region in self.region_names_ for name in names
            ]
        return np.array(names, dtype=object)

    def get_feature_info(self) -> pd.DataFrame:
        """Describe the output columns.

        Returns
        -------
        DataFrame
            Indexed by name, with the columns ``group``, ``order``, ``scale`` and ``orientation``,
            and ``region`` under pooling. ``scale`` is the level: 1 is the finest and 0 the
            high-pass residual. A statistic of two levels has the finer one's scale and
            orientation. Both are missing where they do not apply.
        """
        info = self._check_parameters().get_feature_info()
        if self.pooling is not None:
            names = pd.Index(self.get_feature_names_out(), name="name")
            regions = np.repeat(self.region_names_, len(info))
            info = info.iloc[np.arange(len(names)) % len(info)].set_axis(names)
            info = info.assign(region=regions)
        return info

    def _check_parameters(self) -> TextureStatistics:
        """Return the module that the parameters describe, if they are valid."""
        check_batch_size(self.batch_size)
        resolve_device(self.device)
        return TextureStatistics(
            self.statistics,
            n_scales=self.n_scales,
            n_orientations=self.n_orientations,
            neighborhood_width=self.neighborhood_width,
            pooling=self.pooling,
        )

    def _measure(
        self, sources: Sequence[Source], skipped: list[str] | None = None
    ) -> dict[int, np.ndarray]:
        """Return each image's row by position. If ``skipped`` is a list, faults go there."""
        module, device = self._check_parameters(), resolve_device(self.device)
        attempt = partial(_attempt, skipped)
        usable: list[Source] = []

        def usable_images() -> Iterator[np.ndarray]:
            for source, read in read_ahead(sources):
                if (image := attempt(self._read_checked, read, source.name)) is not None:
                    usable.append(source)
                    yield image

        batch_size = check_batch_size(self.batch_size)
        with torch.inference_mode():
            batches = [
                (positions, module(torch.from_numpy(batch).to(device, non_blocking=True)))
                for positions, batch in batch_by_shape(
                    usable_images(), batch_size, batch_pixels(device)
                )
            ]
        rows = {
            usable[position].position: attempt(check_finite, row, usable[position].name)
            for positions, values in batches
            for position, row in zip(positions, values.flatten(1).cpu().numpy(), strict=True)
        }
        return {position: rows[position] for position in sorted(rows) if rows[position] is not None}

    def _read_checked(self, read: Any, name: str) -> np.ndarray:
        image = read()
        check_image_size(image.shape, self.n_scales, name)
        if self.pooling is not None and image.shape != self.image_shape_:
            raise ValueError(
                f"{name} has the shape {image.shape}, but pooling was fitted to "
                f"{self.image_shape_}. With pooling, all images must have one shape."
            )
        return image

    def __sklearn_is_fitted__(self) -> bool:
        return self.pooling is None or hasattr(self, "image_shape_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.pooling is not None
        return tags


def _attempt(skipped: list[str] | None, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (OSError, ValueError) as error:
        if skipped is None:
            raise
        skipped.append(str(error))
        return None


def check_finite(values: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ValueError(
            f"The statistics of {name} overflow {values.dtype}. Scale its pixels to about [0, 1]."
        )
    return values
