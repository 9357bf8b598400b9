"""The arithmetic that touches every sample. Autograd differentiates it.

In the sums, ``unit`` is the weight of each sample.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import Shape, add_product, is_followed, shape_cache
from sktexstats.pyramid import mirror_counts

from ._products import apply_matrices


def mix_bands(bands: Tensor, weights: Tensor) -> Tensor:
    """From ``(images, channels, a, h, w)`` bands and ``(b, a)`` weights to ``b`` planes each."""
    mixed = apply_matrices(weights, bands.flatten(3).flatten(0, 1))
    return mixed.view(*bands.shape[:2], len(weights), *bands.shape[3:])


def sum_lagged_products(
    planes: Tensor, reach: int, period: Shape, partner: Tensor | None = None, unit: float = 1
) -> Tensor:
    """From ``(..., h, w)`` planes to the sums of their products with their shifts, ``(..., lags)``.

    The lags are ``dy`` in 0…reach and, within that, ``dx`` in ±reach. The planes are padded with
    zeros to ``period``, and then wrap. With a constant ``partner``, each sum is the mean of the two
    products with the partner: by the shift, and by its opposite.
    """
    rows = _row_waves(period[0], reach, unit, planes.dtype, planes.device)
    columns = _column_waves(period[1], reach, planes.dtype, planes.device)
    spectrum = torch.view_as_real(torch.fft.rfft2(planes, s=period)).flatten(-2)
    other = spectrum
    if partner is not None:
        other = torch.view_as_real(torch.fft.rfft2(partner, s=period)).flatten(-2)
    power = spectrum * other if is_followed(planes) else spectrum.mul_(other)
    # So few lags are wanted that two small products beat the inverse FFT.
    return _by_lag(power, rows, columns)


def sum_lagged_squares(planes: Tensor, reach: int, unit: float = 1) -> Tensor:
    """Sum the mean of the two squares, over each lag's pairs within planes that do not wrap.

    The shapes are those of `sum_lagged_products`.
    """
    shape = planes.shape[-2], planes.shape[-1]
    return _by_lag(planes.square(), *_partners(shape, reach, unit, planes.dtype, planes.device))


def _by_lag(planes: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Sum ``(..., h, w)`` planes under each lag's weights, which are two separable terms.

    ``rows`` is ``(2 * row_lags, h)`` and ``columns`` is ``(2 * w, column_lags)``.
    """
    stack = planes.reshape(-1, *planes.shape[-2:])
    return apply_matrices(rows, stack, columns).view(*planes.shape[:-2], -1)


class _Partners(NamedTuple):
    rows: Tensor
    columns: Tensor

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.columns.nbytes


@shape_cache
def _partners(
    shape: Shape, reach: int, unit: float, dtype: torch.dtype, device: torch.device
) -> _Partners:
    """Mark the rows and the columns that have a partner at each lag, and at its opposite."""

    def inside(side: int, lags: Tensor) -> Tensor:
        places = torch.arange(side) + torch.stack([lags, -lags], dim=1)[..., None]
        return ((places >= 0) & (places < side)).to(device, dtype)

    lags = torch.arange(-reach, reach + 1)
    rows, columns = inside(shape[0], lags[reach:]), inside(shape[1], lags)
    return _Partners(rows.flatten(0, 1), columns.flatten(1).T * (unit / 2))


@shape_cache
def _row_waves(
    height: int, reach: int, unit: float, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """Return the cosine and sine of each row lag, ``(2 * n_lags, fy)``."""
    lags = torch.arange(reach + 1, dtype=torch.float64)
    phases = torch.outer(lags, torch.arange(height)) * (2 * math.pi / height)
    waves = torch.stack([phases.cos(), phases.sin()], dim=1).flatten(0, 1)
    return (waves * (unit / height)).to(device, dtype)


@shape_cache
def _column_waves(width: int, reach: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return the factors that complete cos(a + b) = cos a cos b - sin a sin b, for each lag."""
    frequencies = torch.arange(width // 2 + 1, dtype=torch.float64).repeat_interleave(2)
    phases = torch.outer(frequencies, torch.arange(-reach, reach + 1)) * (2 * math.pi / width)
    waves = torch.cat([phases.cos(), -phases.sin()]) / width
    counts = mirror_counts(frequencies, width).repeat(2)[:, None]
    return (counts * waves).to(device, dtype)


@shape_cache
def _smallest_energy(dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return an offset too small to matter, and large enough to keep the phase of a zero finite."""
    return torch.tensor(torch.finfo(dtype).tiny ** 0.6, dtype=dtype, device=device)


def polar_planes(real: Tensor, imag: Tensor, wanted: Sequence[str]) -> Sequence[Tensor]:
    """Derive each of "magnitude", "doubled_real" and "doubled_imag" that is wanted.

    A *doubled* band has the same magnitude and twice the phase. All planes have one shape.
    """
    tiny = _smallest_energy(real.dtype, real.device)
    energy = add_product(torch.addcmul(tiny, real, real), imag, imag)
    inverse = energy.rsqrt()
    planes = {"magnitude": energy * inverse if is_followed(real) else energy.mul_(inverse)}
    if any(name != "magnitude" for name in wanted):
        sine = imag * inverse
        if "doubled_real" in wanted:
            planes["doubled_real"] = torch.addcmul(planes["magnitude"], sine, imag, value=-2)
        planes["doubled_imag"] = torch.addcmul(tiny, sine, real, value=2)
    return [planes[name] for name in wanted]
