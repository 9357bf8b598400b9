"""Products of planes with each other, and with constant matrices.

Their gradients are written by hand. For a product of planes, autograd's own rule returns the
gradient transposed, and the copy that follows costs 10% to 20% of a whole gradient's time.
"""

from typing import Any

import torch
from torch import Tensor
from torch.linalg import vector_norm

from sktexstats._utils import is_followed, is_tracing, plain_torch

# Norms and matrix products add in one running float32 sum, which drifts on longer runs.
_MAX_RUN = 2**16


def sum_squares(planes: Tensor, unit: float = 1) -> Tensor:
    """From ``(..., h, w)`` planes to their sums of squares, ``(...)``. A sample weighs ``unit``."""
    if is_followed(planes):  # A norm is faster, but has no derivatives at zero.
        return _times(planes.square().sum((-2, -1)), unit)
    if planes.shape[-2] * planes.shape[-1] <= _MAX_RUN:
        return _times(vector_norm(planes, dim=(-2, -1)).square_(), unit)
    return _times(vector_norm(planes, dim=-1).square_().sum(-1), unit)


def sum_products(first: Tensor, second: Tensor, paired: bool = False, unit: float = 1) -> Tensor:
    """Multiply ``(..., a, h, w)`` by ``(..., b, h, w)`` and sum over samples: ``(..., a, b)``.

    Paired planes meet only their own partners: ``(..., a, 1)``. A sample weighs ``unit``.
    """
    a, b = (1, 1) if paired else (first.shape[-3], second.shape[-3])
    has_gradient = is_followed(first) or is_followed(second)
    if has_gradient and a == b == 1:
        return _times((first * second).sum((-2, -1))[..., None], unit)
    left = first.reshape(-1, a, *first.shape[-2:])
    right = None if second is first else second.reshape(-1, b, *first.shape[-2:])
    multiply = _Products.apply if has_gradient else _multiply
    return _times(multiply(left, right), unit).view(*first.shape[:-2], b)


def _times(values: Tensor, unit: float) -> Tensor:
    return values if unit == 1 else values * unit


def _multiply(left: Tensor, right: Tensor | None) -> Tensor:
    """From ``(n, a, h, w)`` and ``(n, b, h, w)`` to ``(n, a, b)``. None stands for ``left``."""
    right = left if right is None else right
    has_many = is_tracing() or len(left) > 3
    if left.shape[2] * left.shape[3] <= (_MAX_RUN if has_many else _MAX_RUN // 2):
        return torch.bmm(left.flatten(2), right.flatten(2).mT)
    # Row by row, which also gives every thread a share.
    rows, others = left.transpose(1, 2), right.permute(0, 2, 3, 1)
    if is_tracing():
        return (rows @ others).sum(1)
    return torch.stack([torch.bmm(x, y).sum(0) for x, y in zip(rows, others, strict=True)])


class _Products(torch.autograd.Function):
    generate_vmap_rule = True
    forward = staticmethod(_multiply)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        left, right = ctx.saved_tensors
        change = _multiply(tangents[0], left if right is None else right)
        return change + (change.mT if right is None else _multiply(left, tangents[1]))

    @staticmethod
    @plain_torch()
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None]:
        (left, right), (gradient,) = ctx.saved_tensors, gradients
        if right is None:
            return _mix(gradient + gradient.mT, left), None
        return _mix(gradient, right), _mix(gradient.mT, left)


def _mix(weights: Tensor, planes: Tensor) -> Tensor:
    """From ``(n, a, b)`` weights and ``(n, b, h, w)`` planes to ``(n, a, h, w)``."""
    return torch.bmm(weights, planes.flatten(2)).view(*weights.shape[:2], *planes.shape[2:])


def apply_matrices(rows: Tensor, planes: Tensor, columns: Tensor | None = None) -> Tensor:
    """Multiply ``(n, h, w)`` planes by constant matrices: ``(a, h)`` rows, and then ``columns``.

    The result is ``(n, a, w)`` without ``columns``. Otherwise each run of ``len(columns)`` values
    of that result is multiplied by ``columns``, which gives ``(n, runs, columns.shape[1])``.
    """
    apply = _Matrices.apply if planes.requires_grad else _apply_matrices
    return apply(rows, planes, columns)


def _apply_matrices(rows: Tensor, planes: Tensor, columns: Tensor | None) -> Tensor:
    found = torch.bmm(rows.expand(planes.shape[0], -1, -1), planes)
    if columns is None:
        return found
    return torch.mm(found.view(-1, len(columns)), columns).view(
        planes.shape[0], -1, columns.shape[1]
    )


class _Matrices(torch.autograd.Function):
    """Autograd's own rule would lose precision if a user calls ``backward`` under autocast."""

    generate_vmap_rule = True
    forward = staticmethod(_apply_matrices)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.rows, _, ctx.columns = inputs

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        return _apply_matrices(ctx.rows, tangents[1], ctx.columns)

    @staticmethod
    @plain_torch()
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor, None]:
        (gradient,) = gradients
        if ctx.columns is not None:
            gradient = (gradient @ ctx.columns.T).reshape(gradient.shape[0], len(ctx.rows), -1)
        return None, _apply_matrices(ctx.rows.T, gradient, None), None
