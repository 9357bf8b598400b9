"""Joining values to autograd's graph, with gradients that are written by hand."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .devices import plain_torch

Rule = Callable[..., Sequence[Tensor]]
"""From the gradient of each value to that of each input."""


class _WithRule(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, rule: Rule, values: Sequence[Tensor], kept: Sequence[Tensor], *inputs: Tensor
    ) -> Any:
        ctx.rule = rule
        ctx.save_for_backward(*kept)
        return tuple([value.detach() for value in values])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        _ = ctx.saved_tensors  # Fails if an input has been changed in place.
        if torch.is_grad_enabled():
            return _follow_rule_once(ctx, *gradients)
        return _follow_rule(ctx, *gradients)


def _follow_rule(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
    if not torch.is_autocast_enabled("cuda" if gradients[0].is_cuda else "cpu"):
        return None, None, None, *ctx.rule(*gradients)
    with plain_torch():
        return None, None, None, *ctx.rule(*gradients)


_follow_rule_once = torch.autograd.function.once_differentiable(_follow_rule)


def all_with_rule(
    values: Sequence[Tensor], inputs: tuple[Tensor, ...], rule: Rule, *, reads_inputs: bool = True
) -> Sequence[Tensor]:
    """Join values, computed from `bare` inputs, to the graph of those inputs."""
    if any(tensor.requires_grad for tensor in inputs):
        return _WithRule.apply(rule, values, inputs if reads_inputs else (), *inputs)
    return values


def with_rule(value: Tensor, inputs: tuple[Tensor, ...], rule: Rule) -> Tensor:
    return all_with_rule((value,), inputs, rule)[0]


def bare(tensor: Tensor) -> Tensor:
    return tensor.detach() if tensor.requires_grad else tensor
