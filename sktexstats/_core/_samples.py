"""Every sum over samples: what one tile adds to a region's weighted means."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import Shape, is_followed, lazy, shape_cache

from ._columns import Axis
from ._kernels import sum_lagged_products, sum_lagged_squares
from ._pooled_planes import POOLED_PLANES
from ._products import sum_products, sum_squares
from ._tiles import Tile, fast_period


class Plane(NamedTuple):
    """Names a stack of planes of one level."""

    name: str
    channels: tuple[int, ...] = (0,)
    orientations: tuple[int, ...] = (0,)
    centered: bool = False

    @property
    def raw(self) -> "Plane":
        return Plane(*self[:3]) if self.centered else self

    @property
    def depth(self) -> int:
        """The length of the stack's orientation axis."""
        return POOLED_PLANES.get(self.name.removeprefix("parent_"), len(self.orientations))


class Sum(NamedTuple):
    """Names one call of a function of this module."""

    function: Callable[..., Tensor]
    planes: tuple[Plane, ...]
    options: tuple[Any, ...] = ()

    @classmethod
    def mean_of(cls, plane: Plane) -> "Sum":
        return cls(mean, (plane.raw,))

    @property
    def reach(self) -> int:
        """The longest step from one sample to another that it is paired with."""
        if self.function in (changes, overlap):
            return longest_step(self.options[0])
        is_lagged = self.function in (lagged_products, lagged_squares, lagged_changes)
        return self.options[-1] if is_lagged else 0


def longest_step(lags: Sequence[Shape]) -> int:
    return max(abs(step) for lag in lags for step in lag)


def downward(lag: Shape) -> Shape:
    """Return a lag or its opposite, whichever does not go up. Both pair the same samples."""
    return lag if lag[0] >= 0 else (-lag[0], -lag[1])


def lag_position(lag: Shape, reach: int) -> int:
    """Return where a lag, or its opposite, lies among the values of `lagged_products`."""
    row, column = downward(lag)
    return row * (2 * reach + 1) + column + reach


class Samples:
    """Values of shape ``(boxes, images, channels, orientations, h, w)`` on a tile."""

    def __init__(self, values: Tensor, tile: Tile) -> None:
        self.values = values
        self.tile = tile
        self.own = tile.own(values) if tile.n_borrowed else values
        self.changes: dict[int, Tensor] = {}

    def average(self, own_values: Tensor) -> Tensor:
        weights = self.tile.weights
        if weights is None:
            return own_values.sum((-2, -1)) * self.tile.unit
        return (own_values * self.tile.own(weights)).sum((-2, -1))

    def less(self, means: Tensor) -> "Samples":
        return Samples(self.values - means[..., None, None], self.tile)

    @lazy
    def mean(self) -> Tensor:
        return self.average(self.own)

    @lazy
    def mean_square(self) -> Tensor:
        return sum_squares(self.tile.own(self.rooted), self.tile.unit)

    @lazy
    def rooted(self) -> Tensor:
        """The values times the root of their weights."""
        return self.values if self.tile.roots is None else self.values * self.tile.roots


def mean(samples: Samples) -> Tensor:
    return samples.mean


def average(samples: Samples, function: Callable[[Tensor], Tensor]) -> Tensor:
    return samples.average(function(samples.own))


def mean_square(samples: Samples) -> Tensor:
    return samples.mean_square


def higher_moments(samples: Samples) -> Tensor:
    rooted = samples.tile.own(samples.rooted)
    squares = rooted * samples.own
    sums = sum_products(squares, rooted, paired=True), sum_squares(squares)[..., None]
    return torch.cat(sums, dim=-1) * samples.tile.unit


def squared_weights(samples: Samples) -> Tensor:
    tile, own = samples.tile, samples.own
    if tile.weights is None:
        return own.new_full(own.shape[:-2], own.shape[-2] * own.shape[-1] * tile.unit**2)
    return sum_squares(tile.own(tile.weights)).expand(own.shape[:-2])


def extremes(samples: Samples) -> Tensor:
    """Return the negated least value and the greatest, so that tiles combine by their maximum."""
    signed = samples.own.unsqueeze(-3) * _signs(samples.own.dtype, samples.own.device)
    if samples.tile.weights is not None:
        signed.masked_fill_(samples.tile.own(samples.tile.weights).unsqueeze(-3) == 0, -torch.inf)
    return signed.amax((-2, -1))


@shape_cache
def _signs(dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor([-1, 1], dtype=dtype, device=device)[:, None, None]


def products(first: Samples, second: Samples, across: Axis) -> Tensor:
    tile = first.tile
    left = tile.own(first.rooted)
    right = left if second is first else tile.own(second.rooted)
    if across != "channel":
        return sum_products(left, right, across is None, tile.unit)
    if is_followed(left):
        by_band = left.transpose(2, 3)
        others = by_band if right is left else right.transpose(2, 3)
        return sum_products(by_band, others, unit=tile.unit).transpose(2, 3)
    # Band by band, since putting the channels side by side would copy every plane.
    lefts = left.unbind(-3)
    pairs = zip(lefts, lefts if right is left else right.unbind(-3), strict=True)
    return torch.stack([sum_products(a, b) for a, b in pairs], dim=-2) * tile.unit


def align(values: Tensor, across: Axis) -> Tensor:
    """Arrange a value for each band of the second stack to broadcast against `products`."""
    if across is None:
        return values[..., None]
    return values[..., None, :] if across == "orientation" else values.mT[..., None, :, :]


def lagged_products(samples: Samples, reach: int) -> Tensor:
    return _sum_pairs(samples.rooted, None, samples.tile, reach)


def lagged_squares(samples: Samples, reach: int) -> Tensor:
    """Sum the mean of the two squares, over the pairs of `lagged_products`."""
    values, tile = samples.values, samples.tile
    if tile.roots is None:
        return _own_pairs(lambda rows: sum_lagged_squares(rows(values), reach, tile.unit), tile)
    return _sum_pairs(samples.rooted * values, tile.roots, tile, reach)


def lagged_changes(samples: Samples, lags: tuple[Shape, ...], reach: int) -> Tensor:
    """Sum the squared differences at each lag, for every band. Sums of one reach share an FFT."""
    if reach not in samples.changes:
        has_all_partners = samples.tile.wraps[1] and samples.tile.roots is None
        squares = (
            samples.mean_square[..., None] if has_all_partners else lagged_squares(samples, reach)
        )
        samples.changes[reach] = (squares - lagged_products(samples, reach)) * 2
    return _at_lags(samples.changes[reach], lags, reach)


def overlap(ones: Samples, lags: tuple[Shape, ...]) -> Tensor:
    """Sum the weights of the pairs at each lag."""
    if ones.tile.wraps[1] and ones.tile.roots is None:
        return ones.mean[..., None].expand(*ones.mean.shape, len(lags))
    return _at_lags(lagged_squares(ones, longest_step(lags)), lags, longest_step(lags))


def _at_lags(sums: Tensor, lags: tuple[Shape, ...], reach: int) -> Tensor:
    return sums.index_select(-1, _positions(lags, reach, sums.device))


@shape_cache
def _positions(lags: tuple[Shape, ...], reach: int, device: torch.device) -> Tensor:
    return torch.tensor([lag_position(lag, reach) for lag in lags], device=device)


def _sum_pairs(planes: Tensor, partner: Tensor | None, tile: Tile, reach: int) -> Tensor:
    def sum_over(rows: Callable[[Tensor], Tensor]) -> Tensor:
        kept = rows(planes)
        height, width = (
            side if wraps else fast_period(side + reach)
            for side, wraps in zip(kept.shape[-2:], tile.wraps, strict=True)
        )
        partners = None if partner is None else rows(partner)
        return sum_lagged_products(kept, reach, (height, width), partners, tile.unit)

    return _own_pairs(sum_over, tile)


def _own_pairs(sum_over: Callable[[Callable[[Tensor], Tensor]], Tensor], tile: Tile) -> Tensor:
    sums = sum_over(lambda planes: planes)
    if tile.n_borrowed:  # Pairs that start in the borrowed rows belong to the next strip.
        sums = sums - sum_over(lambda planes: planes[..., -tile.n_borrowed :, :])
    return sums


def changes(samples: Samples, shifts: tuple[Shape, ...]) -> Tensor:
    tile, sums = samples.tile, []
    for band, shift in zip(samples.values.unbind(-3), shifts, strict=True):
        change = torch.sub(*_shifted_pair(band, shift, tile))
        if tile.roots is not None:
            change = (
                change * torch.mul(*_shifted_pair(tile.roots[..., 0, :, :], shift, tile)).sqrt()
            )
        sums.append(sum_squares(change))
    return torch.stack(sums, dim=-1) * tile.unit


def _shifted_pair(plane: Tensor, shift: Shape, tile: Tile) -> tuple[Tensor, Tensor]:
    """Return the tile's own samples that have a partner at ``shift``, and those partners."""
    down, right = downward(shift)
    here = there = plane
    if tile.wraps[1]:
        there = plane.roll((-down * tile.wraps[0], -right), (-2, -1))
    elif right:
        columns = slice(None, -abs(right)), slice(abs(right), None)
        here, there = (plane[..., part] for part in columns[:: 1 if right > 0 else -1])
    if not tile.wraps[0] and (n_lost := max(down, tile.n_borrowed)):
        n_rows = max(plane.shape[-2] - n_lost, 0)
        here, there = here[..., :n_rows, :], there[..., down : down + n_rows, :]
    return here, there
