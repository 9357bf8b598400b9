"""What a statistic family sees: a stack of planes, known only by its weighted means."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from sktexstats._utils import Shape, lazy
from sktexstats.pyramid import take

from . import _samples as sums
from ._columns import Axis
from ._samples import Plane, Sum

# A deviation below this share of the root mean square is float32 round-off. float64 takes the
# same share, so that both types agree on what is flat.
ROUND_OFF = 1e-6


class Planes:
    """Means have the shape ``(..., images, channels, orientations)``, and then their values.

    Which means a family asks for must not depend on their values: the plan finds them beforehand.
    A root mean square up to ``floor``, of shape ``(images, channels, 1)``, counts as zero.
    """

    def __init__(
        self,
        plane: Plane,
        totals: Mapping[Sum, Tensor],
        floor: Tensor,
        faint: Tensor,
        *,
        wraps: bool,
        in_regions: bool,
        is_local: bool,
    ) -> None:
        self.orientations = plane.orientations
        self._plane = plane
        self._totals = totals
        self._floor = floor
        self._faint = faint
        self._wraps = wraps
        self._in_regions = in_regions
        self._is_local = is_local

    def _total(self, function: Callable[..., Tensor], *options: Any) -> Tensor:
        return self._totals[Sum(function, (self._plane,), options)]

    @property
    def mean(self) -> Tensor:
        """The mean before any centring."""
        return self._totals[Sum.mean_of(self._plane)]

    @property
    def faint(self) -> Tensor:
        """A response too weak to say much, as ``(..., images, channels, 1)``."""
        if self._is_local:
            return self._totals[Sum.mean_of(Plane("faint", self._plane.channels))]
        return take(self._faint, 1, self._plane.channels)

    def average(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """Return the mean of a function of each sample. It must be no new lambda at each call."""
        return self._total(sums.average, function)

    @property
    def mean_deviation(self) -> Tensor:
        """The mean absolute value of a plane of the mean-free image.

        A part of the image takes its own mean, since the image's mean depends on far pixels.
        """
        plane = self._plane._replace(centered=True) if self._is_local else self._plane
        return self._totals[Sum(sums.average, (plane,), (torch.abs,))]

    @lazy
    def flat(self) -> Tensor:
        """Whether a plane is nothing but round-off."""
        floor = take(self._floor, 1, self._plane.channels)
        if self._in_regions and self._plane.centered:  # A region can be far brighter than most.
            floor = floor.add(self.mean.detach().abs(), alpha=ROUND_OFF)
        return self._total(sums.mean_square) <= floor.square()

    @lazy
    def mean_square(self) -> Tensor:
        return self._total(sums.mean_square).masked_fill(self.flat, 0)

    @lazy
    def inverse_rms(self) -> Tensor:
        """One over the root mean square; 0, with a finite gradient, for a flat plane."""
        return self._total(sums.mean_square).masked_fill(self.flat, torch.inf).rsqrt()

    @property
    def higher_moments(self) -> Tensor:
        """The mean third and fourth powers."""
        return self._total(sums.higher_moments)

    @property
    def squared_weights(self) -> Tensor:
        """The sum of the squared weights: one over the effective number of samples."""
        return self._total(sums.squared_weights)

    @property
    def extremes(self) -> Tensor:
        negated_least, greatest = self._total(sums.extremes).unbind(-1)
        return torch.stack([-negated_least, greatest], dim=-1)

    def products(self, other: "Planes", across: Axis) -> Tensor:
        """Return mean products, with the other stack's index on ``across`` as the last axis."""
        return self._totals[Sum(sums.products, (self._plane, other._plane), (across,))]

    def lagged_products(self, reach: int) -> Tensor:
        return self._total(sums.lagged_products, reach)

    def inverse_lagged_square(self, reach: int) -> Tensor:
        """Return one over the mean square of the samples that have a partner, at each lag."""
        if self._wraps:
            return self.inverse_rms.square()[..., None]
        squares, whole = self._total(sums.lagged_squares, reach), self.mean_square[..., None]
        # A lag that leaves no pair leaves round-off.
        is_empty = self.flat[..., None] | (squares < 1e-4 * whole)
        return squares.masked_fill(is_empty, torch.inf).reciprocal()

    def changes(self, shifts: Sequence[Shape]) -> Tensor:
        """Return the mean squared difference over one shift for each orientation."""
        return self._total(sums.changes, tuple(shifts))

    def lagged_changes(self, lags: Sequence[Shape], reach: int) -> Tensor:
        """Return every band's mean squared difference over each lag, all within ``reach``."""
        return self._total(sums.lagged_changes, tuple(lags), reach)

    def overlap(self, lags: Sequence[Shape]) -> Tensor:
        """Return the weight of the pairs at each lag, as if for one image, channel and band."""
        return self._totals[Sum(sums.overlap, (Plane("ones"),), (tuple(lags),))]

    def overlap_scale(self, lags: Sequence[Shape]) -> Tensor | None:
        """Return what makes up, at each lag, for the pairs lost at the edges; None if they wrap."""
        if self._wraps:
            return None
        overlap = self.overlap(lags)
        return overlap.masked_fill(overlap < 1e-4, torch.inf).reciprocal()
