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
    needed = any(tensor.requires_grad for tensor in inputs)
    return _WithRule.apply(rule, value, *inputs) if needed else value


def _bare(tensor: Tensor) -> Tensor:
    return tensor.detach() if tensor.requires_grad else tensor


def sum_squares(planes: Tensor) -> Tensor:
    """Return each plane's sum of squares."""
    values = _bare(planes)
    if math.prod(values.shape[-2:]) <= _MAX_RUN:
        sums = vector_norm(values, dim=(-2, -1)).square_()
    else:
        sums = vector_norm(values, dim=-1).square_().sum(-1)
    return _with_rule(sums, (planes,), lambda g: (values * (2 * g)[..., None, None],))


def sum_products(first: Tensor, second: Tensor) -> Tensor:
    """Multiply ``(..., a, h, w)`` by ``(..., b, h, w)`` and sum over samples: ``(..., a, b)``."""
    left = _bare(first).flatten(-2)
    right, shapes = (
        left if first is second else _bare(second).flatten(-2),
        (first.shape, second.shape),
    )
    if left.shape[-1] <= _MAX_RUN:
        sums = left @ right.mT
    else:
        runs = zip(left.split(_MAX_RUN, -1), right.split(_MAX_RUN, -1), strict=True)
        sums = torch.stack([a @ b.mT for a, b in runs]).sum(0)
    if first is second:
        return _with_rule(sums, (first,), lambda g: (((g + g.mT) @ left).view(shapes[0]),))
    return _with_rule(
        sums,
        (first, second),
        lambda g: ((g @ right).view(shapes[0]), (g.mT @ left).view(shapes[1])),
    )


def sum_lagged_products(planes: Tensor, reach: int, period: Shape) -> Tensor:
    """Sum each plane times its shifts, for ``dy`` in 0…reach and ``dx`` in ±reach.

    The planes are padded with zeros to ``period``, and then wrap.
    """
    (height, width), shape = period, planes.shape[-2:]
    rows = _row_waves(height, reach, planes.dtype, planes.device)
    columns = _column_waves(width, reach, planes.dtype, planes.device)
    spectrum = torch.view_as_real(torch.fft.rfft2(_bare(planes), s=period)).flatten(-2)
    # So few lags are wanted that two small products beat the inverse FFT.
    squares = spectrum.square() if planes.requires_grad else spectrum.square_()
    by_row_lag = (rows @ squares).unflatten(-2, (reach + 1, 2)).flatten(-2)
    sums = by_row_lag @ columns[0]

    def rule(gradient: Tensor) -> tuple[Tensor]:
        gains = rows.T @ (gradient @ columns[1].T).unflatten(-1, (2, -1)).flatten(-3, -2)
        filtered = torch.view_as_complex(gains.mul_(spectrum).unflatten(-1, (-1, 2)))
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
