"""Texture statistics as a differentiable torch module."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sktexstats._core import (
    Geometry,
    Layout,
    Region,
    Table,
    best_batch_size,
    evaluate,
    find_geometry,
    whole_layout,
)
from sktexstats._tables import REGION_SEPARATOR, Labels, as_labels, describe, get_table, select
from sktexstats._utils import (
    Names,
    Shape,
    check_choice,
    check_int,
    fill_gaps,
    is_tracing,
    keep_freed_memory,
    plain_torch,
)
from sktexstats.images import MAX_BANDS, Color, ImageLike, Images, check_batch_size, check_color
from sktexstats.pyramid import Boundary, check_tensor

from ._pooling import Pooling, check_pooling, pooled_layout
from ._regions import check_region_sizes, is_measurable, masks_to_regions

_BOUNDARIES = ("auto", "wrap", "zero", "reflect")


def _in_all_windows(names: Names | None) -> Labels:
    labels = as_labels(names)
    return labels and tuple(label.partition(REGION_SEPARATOR)[0] for label in labels)


class TextureStatistics(torch.nn.Module):
    """Texture statistics of image tensors, with gradients, for use in a loss.

    This is the code behind `~sktexstats.SteerableStatsTransformer` and
    `~sktexstats.StatisticsSynthesizer`. It has no weights, and follows the shape, type and device
    of its input.

    It has derivatives of any order, in both modes, and works under the transforms of ``torch.func``
    such as ``vmap``. ``torch.export`` gives a graph for one image size and any number of images.
    ``torch.compile`` runs the module uncompiled, and so does not allow ``fullgraph=True``. To
    compile the statistics themselves, compile the exported module.

    Parameters
    ----------
    statistics : str, default="brown"
        ``"brown"``, ``"brown_normalized"``, ``"portilla_simoncelli"``, ``"herrera_esposito"`` or
        ``"invariant"``; see :ref:`statistics`.
    n_scales : int, default=4
        Number of pyramid levels.
    n_orientations : int, default=4
        Number of bands a level.
    neighborhood_width : int, default=7
        Side of the square of autocorrelation lags, in the sets that have them.
    color : bool or "bands", default=False
        True measures RGB images in three opponent channels, with their cross terms. ``"bands"``
        does the same for up to 16 bands, as they are.
    boundary : {"auto", "wrap", "zero", "reflect"}, default="auto"
        What lies beyond the image's edge; see :ref:`boundary`. ``"auto"`` is the set's own rule.
    pooling : GridPooling or GazePooling, default=None
        Measure in each of these windows instead of over the whole image.
    include, exclude : str or collection of str, default=None
        Columns, groups, orders or channels to keep and to leave out; see :ref:`subsets`.
    batch_size : int or "auto", default="auto"
        Images measured at once. ``"auto"`` fits a CPU's cache or a GPU's free memory.

    See Also
    --------
    sktexstats.SteerableStatsTransformer : The same for arrays and files, in a Pipeline.

    Examples
    --------
    >>> import torch
    >>> from sktexstats.statistics import TextureStatistics
    >>> images = torch.rand(2, 64, 64, requires_grad=True)
    >>> values = TextureStatistics("portilla_simoncelli")(images)
    >>> values.shape
    torch.Size([2, 710])
    >>> (values[0] - values[1]).square().sum().backward()
    >>> images.grad.shape
    torch.Size([2, 64, 64])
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
        pooling: Pooling | None = None,
        include: Names | None = None,
        exclude: Names | None = None,
        batch_size: int | str = "auto",
    ) -> None:
        super().__init__()
        keep_freed_memory()
        self.pooling = check_pooling(pooling)
        self.color = check_color(color)
        self.boundary = check_choice("boundary", boundary, _BOUNDARIES)
        self.batch_size = check_batch_size(batch_size)
        self._settings = statistics, n_scales, n_orientations, neighborhood_width
        self._selection = _in_all_windows(include), _in_all_windows(exclude)
        get_table(*self._settings)
        if self.color != "bands":  # The names of bands wait for their count.
            self.table()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"color": False, "boundary": "auto", "batch_size": None, **state})
        self._selection = as_labels(self._selection[0]), as_labels(self._selection[1])

    def table(self, n_bands: int | None = None) -> Table:
        """Return the chosen columns.

        :meta private:
        """
        return select(self._whole_table(n_bands), *self._selection)

    def is_whole_set(self, n_bands: int | None = None) -> bool:
        """Whether no column is left out.

        :meta private:
        """
        return len(self.table(n_bands).columns) == len(self._whole_table(n_bands).columns)

    def _whole_table(self, n_bands: int | None) -> Table:
        if self.color == "bands":
            n_bands = check_int('With color="bands", n_bands', n_bands, 1, MAX_BANDS)
        count = n_bands if self.color == "bands" else 0
        return get_table(*self._settings, self.color is True, count or 0)

    def forward(self, images: Tensor, masks: Images | ImageLike | None = None) -> Tensor:
        """Measure images.

        Parameters
        ----------
        images : Tensor of shape (..., h, w), or (..., channels, h, w) in colour
            float32 or float64; half precision is measured in float32.
        masks : array-like, default=None
            Regions to measure in every image, as in
            `~sktexstats.SteerableStatsTransformer.transform_regions`.

        Returns
        -------
        Tensor of shape (..., n_statistics)
            With masks or pooling, ``(..., n_regions, n_statistics)``.
        """
        # torch.compile cannot follow the planning, which is plain Python, so it must skip this.
        if torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(self._forward)(images, masks)
        return self._forward(images, masks)

    @plain_torch()
    def _forward(self, images: Tensor, masks: Images | ImageLike | None) -> Tensor:
        n_channels = images.shape[-3] if getattr(images, "ndim", 0) > 2 else 0
        if self.color and n_channels not in (
            (3,) if self.color is True else range(1, MAX_BANDS + 1)
        ):
            wanted = "3" if self.color is True else "bands"
            raise ValueError(
                f"With color={self.color!r}, images must have the shape (..., {wanted}, h, w); "
                f"got {tuple(np.shape(images))}."
            )
        images = check_tensor(images, self._settings[1])
        images = images if self.color else images.unsqueeze(-3)
        regions = None
        if masks is not None:
            if self.pooling is not None:
                raise ValueError("masks cannot be combined with pooling. Set pooling=None.")
            regions = [*masks_to_regions(masks, (images.shape[-2], images.shape[-1])).values()]
            check_region_sizes(regions, self._settings[1])
        batch = images.reshape(-1, *images.shape[-3:])
        values = self._measure(batch, regions)
        in_regions = masks is not None or self.pooling is not None
        return values.reshape(*images.shape[:-3], *values.shape[1 if in_regions else 2 :])

    def get_feature_info(self, n_bands: int | None = None) -> pd.DataFrame:
        """Describe the statistics, in the order of the output's last axis.

        Parameters
        ----------
        n_bands : int, default=None
            The number of bands, with ``color="bands"``.

        Returns
        -------
        DataFrame
            As from `~sktexstats.SteerableStatsTransformer.get_feature_info`.
        """
        return describe(self.table(n_bands))

    def _geometry(
        self,
        table: Table,
        shape: Sequence[int],
        dtype: torch.dtype,
        device: torch.device,
        is_local: bool = False,
    ) -> Geometry:
        """``is_local`` says that parts of the image are measured, as they are under pooling."""
        boundary, is_local = self._boundary(table), is_local or self.pooling is not None
        if is_local and boundary == "reflect":
            boundary = "mirror"
        return find_geometry(table, boundary, (shape[-2], shape[-1]), dtype, device, is_local)

    def _boundary(self, table: Table) -> Boundary:
        return table.boundary if self.boundary == "auto" else cast(Boundary, self.boundary)

    def _layout(self, geometry: Geometry, regions: list[Region] | None = None) -> Layout:
        if regions is not None:
            return Layout(geometry, regions)
        return (
            whole_layout(geometry)
            if self.pooling is None
            else pooled_layout(self.pooling, geometry)
        )

    def best_batch_size(
        self, shape: Sequence[int], dtype: torch.dtype, device: torch.device
    ) -> int:
        """Count the ``(channels, h, w)`` images to measure at once.

        :meta private:
        """
        table = self.table(shape[0])
        return self.batch_size or best_batch_size(
            table, self._layout(self._geometry(table, shape, dtype, device))
        )

    def _measure(
        self, images: Tensor, regions: list[Region] | None = None, missing: np.ndarray | None = None
    ) -> Tensor:
        """From ``(n, channels, h, w)`` to ``(n, n_regions, n_statistics)``.

        A region that holds every pixel, except the ``missing`` ones, is the whole image and gets
        the whole image's values. Any other region depends only on the pixels near it.
        """
        n_missing = 0 if missing is None else np.count_nonzero(missing)
        n_pixels = images.shape[-2] * images.shape[-1] - n_missing
        is_part = np.array([region.area < n_pixels for region in regions or ()], bool)
        if regions is not None and is_part.any() and not is_part.all():
            wholes, parts = (list(compress(regions, kind)) for kind in (~is_part, is_part))
            values = torch.cat([self._measure(images, x, missing) for x in (wholes, parts)], 1)
            return values[:, is_part.argsort(kind="stable").argsort()]
        table, is_local = self.table(images.shape[1]), bool(is_part.any())
        geometry = self._geometry(table, images.shape, images.dtype, images.device, is_local)
        layout = self._layout(geometry, regions)
        if n_missing:
            gaps = torch.tensor(missing, device=images.device)
            images = fill_gaps(images, gaps, geometry.is_local)
        batch_size = self.batch_size or best_batch_size(table, layout)
        if is_tracing() or len(images) <= batch_size:  # A graph must hold for any number of images.
            return evaluate(table, images, layout)
        return torch.cat([evaluate(table, batch, layout) for batch in images.split(batch_size)])

    def _measure_with_gaps(
        self, image: Tensor, missing: np.ndarray, regions: list[Region] | None = None
    ) -> tuple[Tensor, np.ndarray]:
        """Measure one ``(channels, h, w)`` image in the regions that have enough pixels left.

        Returns their values, and a mask of those regions.
        """
        shape: Shape = image.shape[-2], image.shape[-1]
        if regions is None and self.pooling is not None:
            regions = self.pooling.regions(shape)
        regions = [region.without(missing) for region in regions or [Region.covering(shape)]]
        kept = np.array([is_measurable(region, self._settings[1]) for region in regions])
        if not kept.any():
            return image.new_empty((0, len(self.table(len(image)).columns))), kept
        return self._measure(image[None], list(compress(regions, kept)), missing)[0], kept
