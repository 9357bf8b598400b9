"""Texture statistics as a differentiable torch module."""

import pickle
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from sktexstats._utils import as_names, shape_cache
from sktexstats.pyramid import check_tensor

from ._evaluation import evaluate, find_geometry
from ._patches import Geometry, Layout
from ._pooling import Pooling, check_pooling
from ._regions import Window, check_region_sizes, masks_to_windows
from ._tables import Table, get_table

REGION_SEPARATOR = " @ "


class TextureStatistics(torch.nn.Module):
    """Texture statistics of image tensors, with gradients, for use in a loss.

    This is the code behind `~sktexstats.SteerableStatsTransformer` and
    `~sktexstats.StatisticsSynthesizer`. It has no weights, and follows the shape, type and device
    of its input.

    Parameters
    ----------
    statistics : str, default="brown"
        ``"brown"``, ``"brown_normalized"``, ``"portilla_simoncelli"`` or ``"herrera_esposito"``;
        see :ref:`statistics`.
    n_scales : int, default=4
        Number of pyramid levels.
    n_orientations : int, default=4
        Number of bands a level.
    neighborhood_width : int, default=7
        Side of the square of autocorrelation lags, in the sets that have them.
    pooling : GridPooling or GazePooling, default=None
        Measure in each of these windows instead of over the whole image.
    include, exclude : str or collection of str, default=None
        Columns or groups to keep and to leave out. Columns stay in the set's order.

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
        pooling: Pooling | None = None,
        include: Any = None,
        exclude: Any = None,
    ) -> None:
        super().__init__()
        self.pooling = check_pooling(pooling)
        self._settings = statistics, n_scales, n_orientations, neighborhood_width
        self._selection = [
            None if names is None else as_names(names) for names in (include, exclude)
        ]
        self._table = self._find_table()

    def _find_table(self) -> Table:
        return get_table(*self._settings).select(*self._selection)

    # Pickles hold the settings alone, so that they outlive changes to the tables' insides.
    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_table"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._table = self._find_table()

    def forward(self, images: Tensor, masks: Any = None) -> Tensor:
        """Measure images.

        Parameters
        ----------
        images : Tensor of shape (..., h, w)
            Grey images, float32 or float64. Channels on a leading axis are measured one by one.
        masks : array-like, default=None
            Regions to measure in every image, as in
            `~sktexstats.SteerableStatsTransformer.transform_regions`.

        Returns
        -------
        Tensor of shape (..., n_statistics)
            With masks or pooling, ``(..., n_regions, n_statistics)``.
        """
        table = self._table
        shape = check_tensor(images, table.n_scales)
        layout = None
        if masks is not None:
            if self.pooling is not None:
                raise ValueError("masks cannot be combined with pooling. Set pooling=None.")
            layout = _lay_out(
                list(masks_to_windows(masks, shape).values()), find_geometry(table, images)
            )
        elif self.pooling is not None:
            # The pickle stands in for the parameters, which can change after a call.
            layout = _lay_out_pooling(pickle.dumps(self.pooling), find_geometry(table, images))
        values = evaluate(table, images.reshape(-1, *shape), layout)
        return values.reshape(*images.shape[:-2], *values.shape[1:])

    def get_feature_info(self) -> pd.DataFrame:
        """Describe the statistics, in the order of the output's last axis.

        Returns
        -------
        DataFrame
            Indexed by name, with the columns ``group``, ``order``, ``scale`` and ``orientation``.
        """
        return self._table.info()


def _lay_out(windows: list[Window], geometry: Geometry) -> Layout:
    check_region_sizes(windows, geometry.n_levels - 1)
    return Layout(windows, geometry)


@shape_cache
def _lay_out_pooling(pooling: bytes, geometry: Geometry) -> Layout:
    return _lay_out(pickle.loads(pooling).windows(geometry.shape), geometry)
