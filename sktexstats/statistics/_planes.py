"""Stacks of pyramid planes under a weighting: the input of every statistic family."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import lazy

from ._kernels import norm

# A deviation below this share of the root mean square is float32 round-off. float64 takes the
# same share, so that both types agree on what is flat.
ROUND_OFF = 1e-6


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

    ``weights=None`` stands for uniform weights. A root mean square up to ``floor`` counts as zero.
    """

    def __init__(
        self, values: Tensor, weights: Weights | None, floor: Tensor, *, mean_free: bool = False
    ) -> None:
        self.values = values
        self.weights = weights
        self.floor = floor
        self.mean_free = mean_free
        # Turns a sum of products of `rooted` planes into a weighted mean.
        self.unit = 1 / math.prod(values.shape[-2:]) if weights is None else 1.0

    def average(self, values: Tensor) -> Tensor:
        if self.weights is None:
            return values.mean((-2, -1))
        return (values * self.weights.values).sum((-2, -1))

    @lazy
    def mean(self) -> Tensor:
        return self.average(self.values)

    def center(self) -> "Planes":
        return self if self.mean_free else self._centered

    @lazy
    def _centered(self) -> "Planes":
        floor = self.floor
        if self.weights is not None:  # A region can be far brighter than its image.
            floor = floor.add(self.mean.detach().abs(), alpha=ROUND_OFF)
        return Planes(self.values - self.mean[..., None, None], self.weights, floor, mean_free=True)

    @lazy
    def rooted(self) -> Tensor:
        """The planes times the root of their weights."""
        return self.values if self.weights is None else self.values * self.weights.roots

    @lazy
    def _raw_rms(self) -> Tensor:
        return norm(self.rooted) * self.unit**0.5

    @lazy
    def flat(self) -> Tensor:
        """Whether a plane is nothing but round-off."""
        return self._raw_rms <= self.floor

    @lazy
    def rms(self) -> Tensor:
        return self._raw_rms.masked_fill(self.flat, 0)

    @lazy
    def inverse_rms(self) -> Tensor:
        """One over the root mean square; 0, with a finite gradient, for a flat plane."""
        return self._raw_rms.masked_fill(self.flat, torch.inf).reciprocal()
