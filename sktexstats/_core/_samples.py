"""Every sum over samples: what one tile adds to a region's weighted means."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils import Shape, lazy

from ._columns import Axis
from ._kernels import sum_lagged_products, sum_products, sum_squares
from ._tiles import Tile


class Plane(NamedTuple):
    """Names a stack of planes of one level."""

    name: str
    channels: tuple[int, ...] = (0,)
    orientations: tuple[int, ...] = (0,)
    centered: bool = False


class Sum(NamedTuple):
    """Names one call of a function of this module."""

    function: Callable[..., Tensor]
    planes: tuple[Plane, ...]
    options: tuple[Any, ...] = ()

    @classmethod
    def mean_of(cls, plane: Plane) -> "Sum":
        return cls(mean, (Plane(*plane[:3]),))

    @property
    def reach(self) -> int:
        """The longest step from one sample to another that it is paired with."""
        if self.function is changes:
            return max(abs(step) for shift in self.options[0] for step in shift)
        return self.options[0] if self.function is lagged_products else 0


class Samples:
    """Values of shape ``(boxes, images, channels, orientations, h, w)`` on a tile."""

    def __init__(self, values: Tensor, tile: Tile) -> None:
        self.values = values
        self.tile = tile
        self.own = tile.own(values)

    def average(self, own_values: Tensor) -> Tensor:
        weights = self.tile.weights
        if weights is None:
            return self.tile.scaled(own_values.sum((-2, -1)))
        return (own_values * self.tile.own(weights)).sum((-2, -1))

    def less(self, means: Tensor | None) -> "Samples":
        return self if means is None else Samples(self.values - means[..., None, None], self.tile)

    @lazy
    def mean(self) -> Tensor:
        return self.average(self.own)

    @lazy
    def rooted(self) -> Tensor:
        """The values times the root of their weights."""
        return self.values if self.tile.roots is None else self.values * self.tile.roots


def mean(samples: Samples) -> Tensor:
    return samples.mean


def average(samples: Samples, function: Callable[[Tensor], Tensor]) -> Tensor:
    return samples.average(function(samples.own))


def mean_square(samples: Samples) -> Tensor:
    return samples.tile.scaled(sum_squares(samples.tile.own(samples.rooted)))


def higher_moments(samples: Samples) -> Tensor:
    squares = samples.own * samples.own
    powers = samples.average(squares * samples.own), samples.average(squares * squares)
    return torch.stack(powers, dim=-1)


def squared_weights(samples: Samples) -> Tensor:
    tile, own = samples.tile, samples.own
    if tile.weights is None:
        return own.new_full(own.shape[:-2], tile.unit**2 * own.shape[-2] * own.shape[-1])
    return sum_squares(tile.own(tile.weights)).expand(own.shape[:-2])


def extremes(samples: Samples) -> Tensor:
    """Return the negated least value and the greatest, so that tiles combine by their maximum."""
    low = high = samples.own
    if samples.tile.weights is not None:
        outside = samples.tile.own(samples.tile.weights) == 0
        low, high = low.masked_fill(outside, torch.inf), high.masked_fill(outside, -torch.inf)
    return torch.stack([-low.amin((-2, -1)), high.amax((-2, -1))], dim=-1)


def products(first: Samples, second: Samples, across: Axis) -> Tensor:
    def arrange(samples: Samples) -> Tensor:
        planes = samples.tile.own(samples.rooted)
        if across == "channel":
            return planes.transpose(-4, -3).contiguous()
        return planes if across == "orientation" else planes.unsqueeze(-3)

    left = arrange(first)
    sums = first.tile.scaled(sum_products(left, left if second is first else arrange(second)))
    if across == "channel":
        return sums.transpose(-3, -2)
    return sums if across == "orientation" else sums.squeeze(-1)


def align(values: Tensor, across: Axis) -> Tensor:
    """Arrange a value for each band of the second stack to broadcast against `products`."""
    if across is None:
        return values[..., None]
    return values[..., None, :] if across == "orientation" else values.mT[..., None, :, :]


def lagged_products(samples: Samples, reach: int) -> Tensor:
    tile = samples.tile

    def pair_up(planes: Tensor) -> Tensor:
        height, width = (
            side if wraps else next_fast_len(side + reach, real=True)
            for side, wraps in zip(planes.shape[-2:], tile.wraps, strict=True)
        )
        return sum_lagged_products(planes, reach, (height, width))

    sums = pair_up(samples.rooted)
    if tile.n_borrowed:  # Pairs that start in the borrowed rows belong to the next strip.
        sums = sums - pair_up(samples.rooted[..., -tile.n_borrowed :, :])
    return tile.scaled(sums.flatten(-2))


def changes(samples: Samples, shifts: tuple[Shape, ...]) -> Tensor:
    tile, sums = samples.tile, []
    for band, shift in zip(samples.values.unbind(-3), shifts, strict=True):
        change = torch.sub(*_shifted_pair(band, shift, tile))
        if tile.roots is not None:
            change = (
                change * torch.mul(*_shifted_pair(tile.roots[..., 0, :, :], shift, tile)).sqrt()
            )
        sums.append(sum_squares(change))
    return tile.scaled(torch.stack(sums, dim=-1))


def _shifted_pair(plane: Tensor, shift: Shape, tile: Tile) -> tuple[Tensor, Tensor]:
    """Return the tile's own samples that have a partner at ``shift``, and those partners."""
    down, right = shift if shift[0] >= 0 else (-shift[0], -shift[1])
    here = there = plane
    if tile.wraps[1]:
        there = there.roll((-down * tile.wraps[0], -right), (-2, -1))
    elif right > 0:
        here, there = here[..., :-right], there[..., right:]
    elif right < 0:
        here, there = here[..., -right:], there[..., :right]
    if not tile.wraps[0]:
        n_rows = max(plane.shape[-2] - max(down, tile.n_borrowed), 0)
        here, there = here[..., :n_rows, :], there[..., down : down + n_rows, :]
    return here, there
