"""The scikit-learn transformer from images to statistics."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sktexstats._utils import Device, Estimator, all_or_nothing, batch_pixels, resolve_device
from sktexstats.images import (
    Images,
    Job,
    Prepared,
    Skipping,
    Source,
    as_source,
    batch_by_shape,
    check_batch_size,
    list_sources,
    peak_of,
    stream,
)
from sktexstats.pyramid import check_image_size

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


class SteerableStatsTransformer(ImageInputMixin, TransformerMixin, Estimator):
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

    @all_or_nothing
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
        X = list_sources(X)  # An iterator can be read only once.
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
        rows = stream(
            self._job(Skipping()),
            list_sources(X),
            chunk_size=240 if resolve_device(self.device).type == "cpu" else 2048,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        return np.stack(list(rows.values()))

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

    def _job(self, skipping: Skipping, check_scale: bool = False) -> Job:
        prepare = partial(self._prepare, check_scale)
        n_pixels = batch_pixels(resolve_device(self.device))
        return Job(Source.read, prepare, self._measure, 3 * n_pixels, skipping)

    def _measure(self, images: list[np.ndarray], names: list[str]) -> list[np.ndarray]:
        module, device = self._check_parameters(), resolve_device(self.device)
        size, rows = check_batch_size(self.batch_size), {}
        with torch.inference_mode():
            for indices, batch in batch_by_shape(
                images, lambda x: size or batch_pixels(device) // x.size
            ):
                values = module(torch.tensor(batch.copy()).to(device)).flatten(1).cpu().numpy()
                rows.update(zip(indices, values, strict=True))
        return [check_finite(rows[index], name) for index, name in enumerate(names)]

    def _prepare(self, check_scale: bool, image: np.ndarray, source: Source) -> Prepared:
        name = source.name
        check_image_size(image.shape, self.n_scales, name)
        if self.pooling is not None and image.shape != self.image_shape_:
            raise ValueError(
                f"{name} has the shape {image.shape}, but pooling was fitted to "
                f"{self.image_shape_}. With pooling, all images must have one shape."
            )
        return Prepared(image, image.size, peak_of(image) if check_scale else 0)

    def __sklearn_is_fitted__(self) -> bool:
        return self.pooling is None or hasattr(self, "image_shape_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.pooling is not None
        return tags


def check_finite(values: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ValueError(
            f"The statistics of {name} overflow {values.dtype}. Scale its pixels to about [0, 1]."
        )
    return values
