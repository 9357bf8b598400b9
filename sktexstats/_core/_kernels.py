"""The operations that touch every sample, with their gradients written by hand.

Autograd's own rules for these make three times as many passes over the planes.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.linalg import vector_norm

from sktexstats._utils import Shape, lazy, plain_torch, shape_cache
from sktexstats.pyramid import mirror_counts

# Norms and matrix products add in one running float32 sum, which drifts on longer runs.
_MAX_RUN = 2**16

Rule = Callable[[Tensor], tuple[Tensor, ...]]
Boxes = list[tuple[slice, slice]]


class _WithRule(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rule: Rule, value: Tensor, *inputs: Tensor) -> Tensor:
        ctx.rule = rule
        ctx.save_for_backward(*inputs)
        return value.detach()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        _ = ctx.saved_tensors  # Fails if an input has been changed in place.
        if not torch.is_autocast_enabled("cuda" if gradient.is_cuda else "cpu"):
            return None, None, *ctx.rule(gradient)
        with plain_torch():
            return None, None, *ctx.rule(gradient)


def _with_rule(value: Tensor, inputs: tuple[Tensor, ...], rule: Rule) -> Tensor:
    """Join a value, computed from detached inputs, to the graph of those inputs."""
    if inputs[0].requires_grad or inputs[-1].requires_grad:  # There are one or two.
        return _WithRule.apply(rule, value, *inputs)
    return value


def _bare(tensor: Tensor) -> Tensor:
    return tensor.detach() if tensor.requires_grad else tensor


def sum_squares(planes: Tensor) -> Tensor:
    """Return each plane's sum of squares."""
    values, (height, width) = _bare(planes), planes.shape[-2:]
    if height * width <= _MAX_RUN:
        sums = vector_norm(values, dim=(-2, -1)).square_()
    else:
        sums = vector_norm(values, dim=-1).square_().sum(-1)
    return _with_rule(sums, (planes,), lambda g: (values * (2 * g)[..., None, None],))


def sum_products(first: Tensor, second: Tensor, paired: bool = False) -> Tensor:
    """Multiply ``(..., a, h, w)`` by ``(..., b, h, w)`` and sum over samples: ``(..., a, b)``.

    Paired planes meet only their own partners: ``(..., a, 1)``.
    """
    shapes, (height, width) = (first.shape, second.shape), first.shape[-2:]
    a, b = (1, 1) if paired else (shapes[0][-3], shapes[1][-3])
    left = _bare(first).reshape(-1, a, height * width)
    right = left if first is second else _bare(second).reshape(-1, b, height * width)
    if height * width <= (_MAX_RUN if len(left) > 1 else _MAX_RUN // 2):
        sums = torch.bmm(left, right.mT)
    else:
        # Row by row, which also gives every thread a share.
        by_row = (x.unflatten(-1, (height, width)).transpose(1, 2) for x in (left, right))
        sums = torch.stack([torch.bmm(x, y.mT).sum(0) for x, y in zip(*by_row, strict=True)])

    def rule(gradient: Tensor) -> tuple[Tensor, ...]:
        g = gradient.reshape(-1, a, b)
        if first is second:
            return (torch.bmm(g + g.mT, left).view(shapes[0]),)
        multiply = torch.mul if paired else torch.bmm
        return multiply(g, right).view(shapes[0]), multiply(g.mT, left).view(shapes[1])

    inputs = (first,) if first is second else (first, second)
    return _with_rule(sums.view(*shapes[0][:-2], b), inputs, rule)


def sum_lagged_products(
    planes: Tensor, reach: int, period: Shape, partner: Tensor | None = None
) -> Tensor:
    """Sum each plane times its shifts, for ``dy`` in 0…reach and ``dx`` in ±reach.

    The planes are padded with zeros to ``period``, and then wrap. With a constant ``partner``,
    each sum is the mean of the two products with that: by the shift, and by its opposite.
    """
    (height, width), shape = period, planes.shape[-2:]
    rows = _row_waves(height, reach, planes.dtype, planes.device)
    columns = _column_waves(width, reach, planes.dtype, planes.device)
    spectrum = torch.view_as_real(torch.fft.rfft2(_bare(planes), s=period)).flatten(-2)
    # So few lags are wanted that two small products beat the inverse FFT.
    if partner is None:
        other, squares = spectrum, spectrum.square() if planes.requires_grad else spectrum.square_()
    else:
        other = torch.view_as_real(torch.fft.rfft2(partner / 2, s=period)).flatten(-2)
        squares = spectrum.mul_(2 * other)
    by_row_lag = (rows @ squares).unflatten(-2, (reach + 1, 2)).flatten(-2)
    sums = by_row_lag @ columns[0]

    def rule(gradient: Tensor) -> tuple[Tensor]:
        gains = rows.T @ (gradient @ columns[1].T).unflatten(-1, (2, -1)).flatten(-3, -2)
        filtered = torch.view_as_complex(gains.mul_(other).unflatten(-1, (-1, 2)))
        return (torch.fft.irfft2(filtered, s=period, norm="forward")[..., : shape[0], : shape[1]],)

    return _with_rule(sums, (planes,), rule)


@shape_cache
def _row_waves(height: int, reach: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return the cosine and sine of each row lag, ``(2 * n_lags, fy)``."""
    lags = torch.arange(reach + 1, dtype=torch.float64)
    phases = torch.outer(lags, torch.arange(height)) * (2 * math.pi / height)
    waves = torch.stack([phases.cos(), phases.sin()], dim=1).flatten(0, 1)
    return (waves / height).to(device, dtype)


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


def _smallest_energy(dtype: torch.dtype) -> float:
    """Return an offset too small to matter, and large enough to keep the phase of a zero finite."""
    return torch.finfo(dtype).tiny ** 0.6


class Bands:
    """Complex bands, as separate real planes, which are faster to work on.

    A *doubled* band has the same magnitude and twice the phase.
    """

    def __init__(self, real: Tensor, imag: Tensor) -> None:
        self.real, self.imag = real, imag
        self._tiny = real.new_full((), _smallest_energy(real.dtype))

    @lazy
    def _polar(self) -> tuple[Tensor, Tensor]:
        """The magnitude and its inverse."""
        real, imag = _bare(self.real), _bare(self.imag)
        energy = torch.addcmul(self._tiny, real, real).addcmul_(imag, imag)
        inverse = energy.rsqrt()
        return energy.mul_(inverse), inverse

    @lazy
    def _cosine(self) -> Tensor:
        return _bare(self.real) * self._polar[1]

    @lazy
    def _sine(self) -> Tensor:
        return _bare(self.imag) * self._polar[1]

    def magnitude(self) -> Tensor:
        return self._derived(self._polar[0], lambda g: (g * self._cosine, g * self._sine))

    def doubled_real(self) -> Tensor:
        def rule(gradient: Tensor) -> tuple[Tensor, Tensor]:
            by_cosine, by_sine = gradient * self._cosine, gradient * self._sine
            return (
                by_cosine.addcmul_(by_cosine, self._sine.square(), value=2),
                by_sine.addcmul_(by_sine, self._cosine.square(), value=2).neg_(),
            )

        doubled = torch.addcmul(self._polar[0], self._sine, _bare(self.imag), value=-2)
        return self._derived(doubled, rule)

    def doubled_imag(self) -> Tensor:
        def rule(gradient: Tensor) -> tuple[Tensor, Tensor]:
            twice = 2 * gradient
            return self._sine.pow(3).mul_(twice), self._cosine.pow(3).mul_(twice)

        doubled = torch.addcmul(self._tiny, self._sine, _bare(self.real), value=2)
        return self._derived(doubled, rule)

    def _derived(self, value: Tensor, rule: Rule) -> Tensor:
        return _with_rule(value, (self.real, self.imag), rule)


def cut_patches(planes: Tensor, stacks: list[Boxes]) -> Iterable[Tensor]:
    """Cut ``(..., h, w)`` planes into an ``(n_boxes, ..., h, w)`` tensor for each list of boxes."""
    if planes.requires_grad:
        return _CutPatches.apply(planes, stacks)
    return (_cut(planes, boxes) for boxes in stacks)


def _cut(planes: Tensor, boxes: Boxes) -> Tensor:
    if len(boxes) == 1:
        return planes[None, ..., *boxes[0]]
    return torch.stack([planes[..., rows, columns] for rows, columns in boxes])


class _CutPatches(torch.autograd.Function):
    """Autograd's own slices would each allocate a gradient the size of the whole level."""

    @staticmethod
    def forward(ctx: Any, planes: Tensor, stacks: list[Boxes]) -> tuple[Tensor, ...]:
        ctx.shape, ctx.stacks = planes.shape, stacks
        return tuple(_cut(planes, boxes) for boxes in stacks)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        total = gradients[0].new_zeros(ctx.shape)
        for boxes, patches in zip(ctx.stacks, gradients, strict=True):
            for (rows, columns), patch in zip(boxes, patches, strict=True):
                total[..., rows, columns].add_(patch)
        return total, None
