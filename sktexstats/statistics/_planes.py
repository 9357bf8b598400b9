"""Stacks of pyramid planes under a weighting: the input of every statistic family."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

# A variance below this share of the mean square is float32 round-off. float64 takes the same
# share, so that both types agree on what is flat.
ROUND_OFF = 1e-12


class Weights(NamedTuple):
    """Weights that sum to one over their last two axes, and their square roots."""

    values: Tensor
    roots: Tensor

    @classmethod
    def normalize(cls, values: Tensor) -> "Weights":
        values = values / values.sum((-2, -1), keepdim=True)
        return cls(values, values.sqrt())


class Planes:
    """Planes of shape ``(..., channels, h, w)``, with the quantities that families share.

    ``weights=None`` stands for uniform weights. A mean square up to ``floor`` counts as zero.
    """

    def __init__(self, values: Tensor, weights: Weights | None, floor: Tensor) -> None:
        self.values = values
        self.weights = weights
        self.floor = floor
        # Turns a sum of products of `rooted` planes into a weighted mean.
        self.unit = 1 / (values.shape[-2] * values.shape[-1]) if weights is None else 1.0

    def average(self, values: Tensor) -> Tensor:
        if self.weights is None:
            return values.mean((-2, -1))
        return (values * self.weights.values).sum((-2, -1))

    @cached_property
    def mean(self) -> Tensor:
        return self.average(self.values)

    @cached_property
    def centered(self) -> "Planes":
        floor = torch.addcmul(self.floor, self.mean.detach(), self.mean.detach(), value=ROUND_OFF)
        return Planes(self.values - self.mean[..., None, None], self.weights, floor)

    @cached_property
    def rooted(self) -> Tensor:
        """The planes times the root of their weights."""
        return self.values if self.weights is None else self.values * self.weights.roots

    @cached_property
    def power(self) -> Tensor:
        """The mean square."""
        power = sum_of_squares(self.rooted) * self.unit
        return power * (power > self.floor)

    @cached_property
    def inverse_rms(self) -> Tensor:
        """One over the root mean square; 0, with a finite gradient, for a plane of round-off."""
        return torch.where(self.power > 0, self.power, torch.inf).rsqrt()


def sum_of_squares(planes: Tensor) -> Tensor:
    # Row by row: this needs no squared copy, and stays accurate on large planes.
    return torch.linalg.vector_norm(planes, dim=-1).square().sum(-1)
