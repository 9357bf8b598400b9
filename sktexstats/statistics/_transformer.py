"""The scikit-learn transformer from images to statistics."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sktexstats._tables import as_labels
from sktexstats._utils import Device, Estimator, Names, all_or_nothing, check_choice, resolve_device
from sktexstats.images import (
    Color,
    ImageLike,
    Images,
    Skipping,
    as_source,
    list_sources,
    stream,
)

from ._map import TextureMap
from ._meter import Meter
from ._module import TextureStatistics
from ._output_columns import Windows, excluded_everywhere
from ._pooling import Pooling

_NOT_FITTED = 'With pooling or color="bands", %(name)s must learn the image shape: call fit first.'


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

    It is stateless, and takes images of mixed sizes. Only with pooling does `fit` learn the one
    image shape, and with ``color="bands"`` the number of bands.

    Parameters
    ----------
    statistics : str, default="brown"
        The set of statistics; see :ref:`statistics` and :ref:`choosing`.

        - ``"brown"``: the 150 of StatTexNet, as published.
        - ``"brown_normalized"``: the same, centred and normalised.
        - ``"portilla_simoncelli"``: the 710 of plenoptic's model, in its order.
        - ``"herrera_esposito"``: the 705 of the segmentation study.
        - ``"invariant"``: 180 that do not change as the image turns. The best descriptor for
          classification and retrieval.
    n_scales : int, default=4
        Number of pyramid levels. Both sides of an image need ``2 ** (n_scales + 2)`` pixels.
    n_orientations : int, default=4
        Number of bands a level.
    neighborhood_width : int, default=7
        Side of the square of autocorrelation lags, in the two Portilla-Simoncelli sets.
    color : bool or "bands", default=False
        False measures luma. True measures three opponent channels and their cross terms, and
        ``"bands"`` does so for up to 16 bands as they are; see :ref:`color`.
    boundary : {"auto", "wrap", "zero", "reflect"}, default="auto"
        What lies beyond the image's edge; see :ref:`boundary`. ``"auto"`` is the set's own,
        published rule. For photographs under uneven light, ``"reflect"`` is best.
    include, exclude : str or collection of str, default=None
        Columns, groups, orders or channels to keep and to leave out, such as a selector's
        ``get_feature_names_out()``; see :ref:`subsets`. Only what they need is computed.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether NaN pixels are an error, or missing; see :ref:`missing`. The hidden pixels of a
        masked array are always omitted.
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
    n_bands_ : int
        The number of bands seen in `fit`. Only with ``color="bands"``.

    See Also
    --------
    extract_crop_statistics : Measure crops of many images, for the selectors.
    extract_image_statistics : Measure whole images, skipping bad files and resuming.
    sktexstats.statistics.TextureStatistics : The same as a torch module, with gradients.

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
        color: Color = False,
        boundary: str = "auto",
        include: Names | None = None,
        exclude: Names | None = None,
        nan_policy: str = "raise",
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
        self.color = color
        self.boundary = boundary
        self.include = include
        self.exclude = exclude
        self.nan_policy = nan_policy
        self.pooling = pooling
        self.batch_size = batch_size
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Check the parameters and, with pooling or bands, learn the first image's shape.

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
        meter, first = self._meter(fitted=False), list_sources(X, self.color)[0]
        return self._learn_shape(meter.read(first).shape, first.name) if self._needs_fit() else self

    def _learn_shape(self, shape: tuple[int, ...], name: str) -> Self:
        meter = self._meter(fitted=False)
        meter.check_shape(shape, name)
        if self.color == "bands":
            self.n_bands_ = shape[2]
        if self.pooling is not None:
            self.image_shape_ = shape[0], shape[1]
            self.region_names_ = meter.window_names(shape)
        self.get_feature_names_out()  # Names of bands and windows can be checked only now.
        return self

    def fit_transform(self, X: Images, y: ArrayLike | None = None) -> np.ndarray:
        """Call `fit`, then `transform`."""
        # An iterator can be read only once. A table stays as it is, so that it keeps its index.
        X = X if hasattr(X, "shape") else list_sources(X, self.color)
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
        meter = self._meter()
        rows = stream(
            meter.job(Skipping()),
            list_sources(X, self.color),
            chunk_size=240,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        return np.stack(list(rows.values()))

    def transform_regions(
        self,
        image: ImageLike,
        masks: Images | ImageLike | None = None,
        *,
        labels: ImageLike | None = None,
        on_small: str = "raise",
    ) -> np.ndarray | pd.DataFrame:
        """Measure one image inside each of several regions, building its pyramid once.

        Pixels outside all the regions may be NaN.

        Parameters
        ----------
        image : array, tensor, Pillow image or path
            One image.
        masks : array-like of shape (n_masks, h, w) or (h, w), Pillow image or path, default=None
            One region each: booleans, 0 and one other value, or weights whose scale does not
            matter. A lone integer array with several values besides 0 is taken as ``labels``.
        labels : array-like of shape (h, w), Pillow image or path, default=None
            Instead of masks: every value, 0 included, is a region, in ascending order.
        on_small : {"raise", "skip"}, default="raise"
            What to do with a region of under ``4 ** n_scales`` pixels. ``"skip"`` gives it a row
            of NaN.

        Returns
        -------
        ndarray of shape (n_regions, n_columns)
            After ``set_output``, a DataFrame, with the labels or the masks' numbers as its index.
            A Series of masks gives its own index.
        """
        if (masks is None) == (labels is None):
            raise ValueError("Pass either masks or labels.")
        if self.pooling is not None:
            raise ValueError("masks cannot be combined with pooling. Set pooling=None.")
        meter = self._meter(fitted=self.__sklearn_is_fitted__())
        skip_small = Skipping.from_policies(on_small, "raise").small
        table = meter.measure_regions(as_source(image), masks, labels, skip_small)
        if isinstance(masks, pd.Series):
            table = table.set_axis(masks.index)
        own_setting = getattr(self, "_sklearn_output_config", {})
        container = own_setting.get("transform", get_config()["transform_output"])
        if container == "default":
            return table.to_numpy(copy=True)
        return FunctionTransformer().set_output(transform=container).fit_transform(table)

    def transform_map(self, image: ImageLike, window: int = 32, stride: int = 8) -> TextureMap:
        """Measure one image in every window of a grid; see :ref:`maps`.

        A window has the values that it would have as a mask. Edges reflect unless ``boundary``
        is set. A large image is measured in tiles, so it may be of any size.

        Parameters
        ----------
        image : array, memory-mapped array, tensor, Pillow image or path
            One image.
        window : int, default=32
            Side of the square windows, in pixels: at least ``2 ** n_scales``, and better four
            times that.
        stride : int, default=8
            Step between windows, in pixels.

        Returns
        -------
        TextureMap
        """
        if self.pooling is not None:
            raise ValueError("A map cannot be combined with pooling. Set pooling=None.")
        meter = self._meter(fitted=self.__sklearn_is_fitted__())
        if self.boundary == "auto":
            meter.module.boundary = "reflect"
        return meter.measure_map(as_source(image), window, stride, self.verbose)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the output columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
        """
        return self._meter().columns.names()

    def get_feature_info(self) -> pd.DataFrame:
        """Describe the output columns.

        Returns
        -------
        DataFrame
            Indexed by name. :ref:`column-info` lists its columns, from ``group``, ``order``,
            ``scale`` and ``orientation`` to a plain ``description``.
        """
        return self._meter().columns.info()

    def _needs_fit(self) -> bool:
        return self.pooling is not None or self.color == "bands"

    def _meter(self, fitted: bool = True) -> Meter:
        """Check the parameters, and return what measures by them and by what `fit` has learned."""
        module = TextureStatistics(
            self.statistics,
            n_scales=self.n_scales,
            n_orientations=self.n_orientations,
            neighborhood_width=self.neighborhood_width,
            color=self.color,
            boundary=self.boundary,
            pooling=self.pooling,
            include=self.include,
            exclude=self.exclude if self.pooling is None else excluded_everywhere(self.exclude),
            batch_size=self.batch_size,
        )
        omit_nan = check_choice("nan_policy", self.nan_policy, ("raise", "omit")) == "omit"
        meter = Meter(module, resolve_device(self.device), omit_nan)
        if not fitted:
            return meter
        if self._needs_fit():
            check_is_fitted(self, msg=_NOT_FITTED)
        n_bands = self.n_bands_ if module.color == "bands" else None
        if self.pooling is None:
            return meter._replace(n_bands=n_bands)
        if meter.window_names((*self.image_shape_, n_bands or 3)) != self.region_names_:
            raise ValueError("pooling has changed since fit. Call fit again.")
        windows = Windows(
            self.image_shape_, self.region_names_, as_labels(self.include), as_labels(self.exclude)
        )
        return meter._replace(n_bands=n_bands, windows=windows)

    def __sklearn_is_fitted__(self) -> bool:
        has_shape = self.pooling is None or hasattr(self, "image_shape_")
        return has_shape and (self.color != "bands" or hasattr(self, "n_bands_"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._needs_fit()
        return tags
