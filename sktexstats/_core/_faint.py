"""The size of a *faint* response: one that is lost in the contrast around it.

The invariant set softens its divisors by this size. A whole image has one size, which follows from
its standard deviation. Under regions, each place has its own size, which follows from the pixels
near it. Otherwise a bright object would change the values of regions far away from it.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from sktexstats._utils import map_rows, shape_cache
from sktexstats.pyramid import level_shape

from ._layout import Geometry
from ._products import apply_matrices
from ._tiles import Strip

# The share of the standard deviation. Rounding to 8 bits leaves about as much in a band.
FAINT_SHARE = 1e-3
# A cell is one sample of the coarsest level. This many cells to each side count as near.
_NEAR_CELLS = 2


class LocalFaint:
    """The size of a faint response at each place of a batch of images.

    Parameters
    ----------
    pixels : Tensor of shape (images, channels, h, w)
    floor : Tensor of shape (images, channels, 1)
        The size of round-off. No faint response is smaller.
    geometry : Geometry
        Where the samples of each level lie.
    is_shared : bool
        Whether all channels take the size of the channel with the most contrast.
    """

    def __init__(self, pixels: Tensor, floor: Tensor, geometry: Geometry, is_shared: bool) -> None:
        self._geometry, self._cell = geometry, 2 ** (len(geometry.reaches) - 1)

        def along_rows(rows: Tensor) -> Tensor:
            # In float32, the square of an offset would swamp the variance.
            precise = rows.double()
            return torch.cat([_cell_means(x, self._cell) for x in (precise, precise.square())], 1)

        by_cell = _cell_means(map_rows(along_rows, pixels).mT, self._cell).mT
        near = avg_pool2d(by_cell, 2 * _NEAR_CELLS + 1, 1, _NEAR_CELLS, count_include_pad=False)
        means, squares = near.chunk(2, dim=1)
        variances = squares - means.square()
        if is_shared:
            variances = variances.amax(1, keepdim=True).expand_as(variances)
        sizes = torch.maximum(FAINT_SHARE**2 * variances, floor[..., None].double().square())
        self._by_cell = sizes.sqrt().to(pixels.dtype)

    def on_rows(self, level: int, strip: Strip) -> Tensor:
        """Return ``(images, channels, 1, rows, w)`` sizes, for one strip of a level's samples."""
        geometry, n_samples = self._geometry, level_shape(self._geometry.shape, level)
        down, across = (
            _interpolation(side, self._cell, count, *cells, geometry.dtype, geometry.device)
            for side, count, cells in zip(
                geometry.shape, n_samples, geometry.cells(level), strict=True
            )
        )
        sizes = apply_matrices(strip.cut(down), self._by_cell.flatten(0, 1), across.T)
        return sizes.view(*self._by_cell.shape[:2], 1, *sizes.shape[1:])


def _cell_means(planes: Tensor, cell: int) -> Tensor:
    """Average ``(images, channels, h, w)`` planes over cells along each row.

    The cells overhang both ends of a row alike, so that a mirrored image has the same cells. If
    the overhang is half a pixel, neighbouring cells share a pixel.
    """
    overhang = -planes.shape[-1] % cell
    size, padding = cell + overhang % 2, math.ceil(overhang / 2)
    return avg_pool2d(planes, (1, size), (1, cell), (0, padding), count_include_pad=False)


@shape_cache
def _interpolation(
    side: int,
    cell: int,
    n_samples: int,
    spacing: float,
    overhang: float,
    dtype: torch.dtype,
    device: torch.device,
) -> Tensor:
    """Return the ``(samples, cells)`` weights that interpolate linearly between cells' middles."""
    n_cells = math.ceil(side / cell)
    middles = (torch.arange(n_samples, dtype=torch.float64) + 0.5) * spacing - overhang
    places = ((middles + -side % cell / 2) / cell - 0.5).clamp(0, n_cells - 1)
    return (1 - (places[:, None] - torch.arange(n_cells)).abs()).clamp_min(0).to(device, dtype)
