"""The operations that touch every sample, with their gradients written by hand.

Autograd's own rules for these make three times as many passes over the planes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.linalg import vector_norm

from sktexstats._utils import Shape, all_with_rule, bare, shape_cache, with_rule
from sktexstats.pyramid import mirror_counts

# Norms and matrix products add in one running float32 sum, which drifts on longer runs.
_MAX_RUN = 2**16


def every_second(planes: Tensor) -> Tensor:
    def rule(gradient: Tensor) -> tuple[Tensor]:
        spread = gradient.new_zeros(planes.shape)
        spread[..., ::2, ::2] = gradient
        return (spread,)

    return with_rule(bare(planes)[..., ::2, ::2].contiguous(), (planes,), rule)


def mix_bands(bands: Tensor, weights: Tensor) -> Tensor:
    """Multiply the orientation axis of ``(images, channels, orientations, h, w)`` by a matrix."""

    def times(planes: Tensor, matrix: Tensor) -> Tensor:
        flat = planes.flatten(3).flatten(0, 1)
        mixed = torch.bmm(matrix.expand(len(flat), -1, -1), flat)
        return mixed.view(*planes.shape[:2], -1, *planes.shape[3:])

    return with_rule(times(bare(bands), weights), (bands,), lambda g: (times(g, weights.T),))


def sum_squares(planes: Tensor, unit: float = 1) -> Tensor:
    """Return each plane's sum of squares. Here and below, each sample weighs ``unit``."""
    values, (height, width) = bare(planes), planes.shape[-2:]
    if height * width <= _MAX_RUN:
        sums = vector_norm(values, dim=(-2, -1)).square_()
    else:
        sums = vector_norm(values, dim=-1).square_().sum(-1)
    sums = _times(sums, unit)
    return with_rule(sums, (planes,), lambda g: (values * (g * (2 * unit))[..., None, None],))


def _times(values: Tensor, unit: float) -> Tensor:
    return values if unit == 1 else values * unit


def sum_products(first: Tensor, second: Tensor, paired: bool = False, unit: float = 1) -> Tensor:
    """Multiply ``(..., a, h, w)`` by ``(..., b, h, w)`` and sum over samples: ``(..., a, b)``.

    Paired planes meet only their own partners: ``(..., a, 1)``.
    """
    shapes, (height, width) = (first.shape, second.shape), first.shape[-2:]
    a, b = (1, 1) if paired else (shapes[0][-3], shapes[1][-3])
    left = bare(first).reshape(-1, a, height * width)
    right = left if first is second else bare(second).reshape(-1, b, height * width)
    if height * width <= (_MAX_RUN if len(left) > 3 else _MAX_RUN // 2):
        sums = torch.bmm(left, right.mT)
    else:
        # Row by row, which also gives every thread a share.
        by_row = (x.unflatten(-1, (height, width)).transpose(1, 2) for x in (left, right))
        sums = torch.stack([torch.bmm(x, y.mT).sum(0) for x, y in zip(*by_row, strict=True)])

    def rule(gradient: Tensor) -> tuple[Tensor, ...]:
        g = _times(gradient, unit).reshape(-1, a, b)
        if first is second:
            return (torch.bmm(g + g.mT, left).view(shapes[0]),)
        multiply = torch.mul if paired else torch.bmm
        return multiply(g, right).view(shapes[0]), multiply(g.mT, left).view(shapes[1])

    inputs = (first,) if first is second else (first, second)
    return with_rule(_times(sums, unit).view(*shapes[0][:-2], b), inputs, rule)


def sum_lagged_products(
    planes: Tensor, reach: int, period: Shape, partner: Tensor | None = None, unit: float = 1
) -> Tensor:
    """Sum each plane times its shifts, for ``dy`` in 0…reach and ``dx`` in ±reach.

    The planes are padded with zeros to ``period``, and then wrap. With a constant ``partner``,
    each sum is the mean of the two products with that: by the shift, and by its opposite.
    """
    (height, width), shape = period, planes.shape[-2:]
    rows = _row_waves(height, reach, unit, planes.dtype, planes.device)
    columns = _column_waves(width, reach, planes.dtype, planes.device)
    spectrum = torch.view_as_real(torch.fft.rfft2(bare(planes), s=period)).flatten(-2)
    # So few lags are wanted that two small products beat the inverse FFT.
    if partner is None:
        other, squares = spectrum, spectrum.square() if planes.requires_grad else spectrum.square_()
    else:
        other = torch.view_as_real(torch.fft.rfft2(partner / 2, s=period)).flatten(-2)
        squares = spectrum.mul_(2 * other)
    sums = _by_lag(squares, rows, columns[0])

    def rule(gradient: Tensor) -> tuple[Tensor]:
        gains = _from_lags(gradient, rows, columns[1])
        filtered = torch.view_as_complex(gains.mul_(other).unflatten(-1, (-1, 2)))
        return (torch.fft.irfft2(filtered, s=period, norm="forward")[..., : shape[0], : shape[1]],)

    return with_rule(sums, (planes,), rule)


def sum_lagged_squares(planes: Tensor, reach: int, unit: float = 1) -> Tensor:
    """Sum the mean of the two squares, over each lag's pairs within planes that do not wrap."""
    values = bare(planes)
    rows, columns = _partners(
        (planes.shape[-2], planes.shape[-1]), reach, unit, planes.dtype, planes.device
    )
    sums = _by_lag(values.square(), rows, columns)
    return with_rule(sums, (planes,), lambda g: (_from_lags(2 * g, rows, columns).mul_(values),))


def _by_lag(planes: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Sum planes under each lag's weights, which are the sum of two separable terms."""
    stack = planes.reshape(-1, *planes.shape[-2:])
    by_row_lag = torch.bmm(rows.expand(len(stack), -1, -1), stack)
    return torch.mm(by_row_lag.view(-1, len(columns)), columns).view(*planes.shape[:-2], -1)


def _from_lags(gradient: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    by_row_lag = torch.mm(gradient.reshape(-1, columns.shape[1]), columns.T)
    stack = by_row_lag.view(-1, len(rows), len(columns) // 2)
    planes = torch.bmm(rows.T.expand(len(stack), -1, -1), stack)
    return planes.view(*gradient.shape[:-1], *planes.shape[1:])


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
    """Return the factors that complete cos(a + b) = cos a cos b - sin a sin b, for each lag.

    The first matrix is for the sums, and the second for their gradient.
    """
    frequencies = torch.arange(width // 2 + 1, dtype=torch.float64).repeat_interleave(2)
    phases = torch.outer(frequencies, torch.arange(-reach, reach + 1)) * (2 * math.pi / width)
    waves = torch.cat([phases.cos(), -phases.sin()]) / width
    counts = mirror_counts(frequencies, width).repeat(2)[:, None]
    return torch.stack([counts * waves, 2 * waves]).to(device, dtype)


@shape_cache
def _smallest_energy(dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return an offset too small to matter, and large enough to keep the phase of a zero finite."""
    return torch.tensor(torch.finfo(dtype).tiny ** 0.6, dtype=dtype, device=device)


def polar_planes(real: Tensor, imag: Tensor, wanted: Sequence[str]) -> Sequence[Tensor]:
    """Derive each of "magnitude", "doubled_real" and "doubled_imag" that is wanted.

    A *doubled* band has the same magnitude and twice the phase.
    """
    x, y, tiny = bare(real), bare(imag), _smallest_energy(real.dtype, real.device)
    energy = torch.addcmul(tiny, x, x).addcmul_(y, y)
    inverse = energy.rsqrt()
    planes = {"magnitude": energy.mul_(inverse)}
    if is_doubled := any(name != "magnitude" for name in wanted):
        sine = y * inverse
        if "doubled_real" in wanted:
            planes["doubled_real"] = torch.addcmul(planes["magnitude"], sine, y, value=-2)
        planes["doubled_imag"] = torch.addcmul(tiny, sine, x, value=2)

    def rule(*gradients: Tensor) -> tuple[Tensor, Tensor]:
        if not is_doubled:
            outward = gradients[0] * inverse
            return outward * x, outward.mul_(y)
        given = dict(zip(wanted, gradients, strict=True))
        by_size, by_real, by_imag = (
            given[name] if name in given else x.new_zeros(())
            for name in ("magnitude", "doubled_real", "doubled_imag")
        )
        cosine, lean = x * inverse, sine * by_real
        turn = torch.addcmul(lean, cosine, by_imag, value=-1)
        outward = torch.addcmul(by_size, sine, turn, value=2).add_(by_real)
        along_x = cosine.mul_(outward).addcmul_(sine, by_imag, value=2)
        return along_x, outward.mul_(sine).sub_(lean.add_(turn), alpha=2)

    return all_with_rule([planes[name] for name in wanted], (real, imag), rule)
