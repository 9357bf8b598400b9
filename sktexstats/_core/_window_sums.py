"""The sums of `_samples`, for every window of a grid at once.

A window's weights are a row's times a column's, so each sum is two small matrix products. Second
moments are centred afterwards, in float64, and higher ones a row and a column at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from sktexstats._utils import BLOCK_VALUES, Shape, lazy

from . import _samples as sums
from ._columns import Axis
from ._samples import Plane, Sum
from ._windows import Span, Taps


class WindowSamples:
    """Values of shape ``(images, channels, orientations, h, w)`` under a grid of windows.

    Each public method gives the sum of that name, with the windows' rows and columns last.
    """

    def __init__(self, values: Tensor, rows: Span, columns: Span, centered: bool) -> None:
        self._values, self._rows, self._columns, self._centered = values, rows, columns, centered
        self._lagged_squares: dict[int, Tensor] = {}

    def _down(self, planes: Tensor, lag: int = 0) -> Tensor:
        stack = planes.flatten(0, -3)
        parts = [
            torch.bmm(weights.expand(len(stack), -1, -1), stack[:, samples])
            for samples, weights in self._rows.blocks(planes.dtype, lag)
        ]
        return _joined(parts, -2).unflatten(0, planes.shape[:-2])

    def _across(self, planes: Tensor, lag: int = 0) -> Tensor:
        lines, blocks = planes.flatten(0, -2), self._columns.blocks(planes.dtype, abs(lag))
        parts = [torch.mm(lines[:, samples], weights.T) for samples, weights in blocks]
        return _joined(parts, -1).unflatten(0, planes.shape[:-1])

    def _pool(self, planes: Tensor, lag: Shape = (0, 0)) -> Tensor:
        return self._across(self._down(planes, lag[0]), lag[1])

    @lazy
    def _precise(self) -> Tensor:
        return self._values.double() if self._centered else self._values

    @lazy
    def _mean(self) -> Tensor:
        return self._pool(self._precise)

    def mean(self) -> Tensor:
        return self._mean

    def average(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        if not self._centered:
            return self._pool(function(self._values))
        # No shortcut is known for any function, so each window's samples are gathered.
        by_row, taps = [], self._columns.taps(self._values.dtype)
        overlap = self._columns.side // self._columns.stride + 1
        for rows, weights in self._row_groups(self._values, overlap):
            means = self._across(_weigh(rows, weights))
            found = function(rows[..., taps.indices] - means[..., None, :, None])
            by_row.append(_weigh((found * taps.weights).sum(-1), weights))
        return torch.cat(by_row, dim=-2)

    def mean_square(self) -> Tensor:
        squares = self._pool(self._precise * self._precise)
        return squares.addcmul_(self._mean, self._mean, value=-1) if self._centered else squares

    def products(self, other: "WindowSamples", across: Axis) -> Tensor:
        if across is None:
            totals = self._pool(self._precise * other._precise)
            return (totals - self._mean * other._mean if self._centered else totals).unsqueeze(3)
        axis = 1 if across == "channel" else 2
        rows: list[list[Tensor]] = []
        for index, first in enumerate(self._precise.split(1, axis)):
            n_known = index if other is self else 0
            seconds = other._precise.narrow(axis, n_known, other._precise.shape[axis] - n_known)
            found = self._pool(first * seconds).unbind(axis)
            rows.append([*(row[index] for row in rows[:n_known]), *found])
        totals = torch.stack([torch.stack(row, dim=2) for row in rows], dim=axis)
        if not self._centered:
            return totals
        partners = other._mean.transpose(1, 2)[:, None] if axis == 1 else other._mean[:, :, None]
        return totals.addcmul_(self._mean.unsqueeze(3), partners, value=-1)

    def higher_moments(self) -> Tensor:
        if not self._centered:
            squares = self._values.square()
            return torch.stack(
                [self._pool(squares * self._values), self._pool(squares.square_())], 3
            )
        groups = (_central_moments(*group) for group in self._row_groups(self._values))
        by_column = torch.cat(list(groups), dim=-2).mT.contiguous()
        taps = self._columns.taps(by_column.dtype)
        means, second, third, fourth = _gather(by_column, taps.indices)
        gaps = means - _weigh(means, taps.weights).unsqueeze(-2)
        squares = gaps.square()
        fourth.addcmul_(gaps, third, value=4).addcmul_(squares, squares.add(second, alpha=6))
        third.addcmul_(gaps, squares.add_(second, alpha=3))
        return torch.stack([_weigh(x, taps.weights).mT for x in (third, fourth)], dim=3)

    def _row_groups(self, planes: Tensor, growth: int = 1) -> Iterable[tuple[Tensor, Tensor]]:
        """Yield the rows of a few windows at a time, ``(..., windows, taps, w)``, and weights."""
        taps = self._rows.taps(planes.dtype)
        size = growth * planes.numel() // planes.shape[-2] * taps.indices.shape[1]
        for group in map(Taps, *(x.split(max(BLOCK_VALUES // size, 1)) for x in taps)):
            yield _gather(planes, group.indices), group.weights

    def extremes(self) -> Tensor:
        both = torch.stack([-self._values, self._values], dim=3)
        by_column = torch.cat([rows.amax(-2) for rows, _ in self._row_groups(both)], dim=-2)
        return _gather(by_column.mT, self._columns.taps(both.dtype).indices).amax(-2).mT

    def squared_weights(self) -> Tensor:
        rows, columns = (s.weights(self._values.dtype, 0) for s in (self._rows, self._columns))
        squares = torch.outer(rows.square().sum(1), columns.square().sum(1))
        return squares.expand(*self._values.shape[:3], -1, -1)

    def overlap(self, lags: Sequence[Shape]) -> Tensor:
        rows, columns = (
            torch.stack([span.weights(torch.float64, abs(lag[axis])).sum(1) for lag in lags])
            for axis, span in enumerate((self._rows, self._columns))
        )
        return (rows[:, :, None] * columns[:, None])[None, None, None]

    def changes(self, shifts: Sequence[Shape]) -> Tensor:
        bands = zip(self._values.unbind(2), shifts, strict=True)
        return torch.stack([self._change(band, shift) for band, shift in bands], dim=2)

    def lagged_changes(self, lags: Sequence[Shape], reach: int) -> Tensor:
        return torch.stack([self._change(self._values, lag) for lag in lags], dim=3)

    def _change(self, planes: Tensor, lag: Shape) -> Tensor:
        down, right = sums.downward(lag)
        if down >= planes.shape[-2] or abs(right) >= planes.shape[-1]:
            return planes.new_zeros(
                *planes.shape[:-2], self._rows.n_windows, self._columns.n_windows
            )
        here, there = _along(*_ends(planes, down, -2), right)
        return self._pool(mse_loss(here, there, reduction="none"), (down, right))

    def lagged_products(self, reach: int) -> Tensor:
        # Differences need no centring, and so no float64.
        return self.lagged_squares(reach).sub(self.lagged_changes(_lags(reach), reach), alpha=0.5)

    def lagged_squares(self, reach: int) -> Tensor:
        if reach not in self._lagged_squares:
            powers = torch.stack([self._precise, self._precise * self._precise])
            found = []
            for down in range(reach + 1):
                here, there = (self._down(end, down) for end in _ends(powers, down, -2))
                for right in range(-reach, reach + 1):
                    found.append(self._across(torch.add(*_along(here, there, right)), right))
            first, second = torch.stack(found, dim=4).div_(2)
            mean = self._mean.unsqueeze(3) * self._centered
            squares = second + mean * (mean * self.overlap(_lags(reach)) - 2 * first)
            self._lagged_squares[reach] = squares.to(self._values.dtype)
        return self._lagged_squares[reach]


def sum_windows(
    wanted: Sequence[Sum], stacks: dict[Plane, Tensor], rows: Span, columns: Span
) -> dict[Sum, Tensor]:
    """Return each sum as ``(windows, images, channels, orientations, ...)``."""

    @cache
    def samples(plane: Plane) -> WindowSamples:
        return WindowSamples(stacks[plane.raw], rows, columns, plane.centered)

    centered = {plane.raw: plane for one in wanted for plane in one.planes if plane.centered}
    totals = {}
    for one in wanted:
        planes = (
            [centered.get(p, p) for p in one.planes] if one.function is sums.mean else one.planes
        )
        total = getattr(WindowSamples, one.function.__name__)(*map(samples, planes), *one.options)
        totals[one] = total.to(stacks[one.planes[0].raw].dtype).flatten(-2).movedim(-1, 0)
    return totals


def _joined(parts: list[Tensor], axis: int) -> Tensor:
    return torch.cat(parts, axis) if len(parts) > 1 else parts[0]


def _lags(reach: int) -> list[Shape]:
    return [(down, right) for down in range(reach + 1) for right in range(-reach, reach + 1)]


def _ends(planes: Tensor, lag: int, axis: int) -> tuple[Tensor, Tensor]:
    """Return the samples that have a partner this far along an axis, and those partners."""
    count = max(planes.shape[axis] - abs(lag), 0)
    first = planes.narrow(axis, 0, count)
    last = planes.narrow(axis, planes.shape[axis] - count, count)
    return (first, last) if lag >= 0 else (last, first)


def _along(here: Tensor, there: Tensor, right: int) -> tuple[Tensor, Tensor]:
    return _ends(here, right, -1)[0], _ends(there, right, -1)[1]


def _gather(planes: Tensor, indices: Tensor) -> Tensor:
    return planes.index_select(-2, indices.flatten()).unflatten(-2, indices.shape)


def _weigh(rows: Tensor, weights: Tensor) -> Tensor:
    """From ``(..., windows, taps, w)`` to ``(..., windows, w)``."""
    return (weights[:, None] @ rows).squeeze(-2)


def _central_moments(rows: Tensor, weights: Tensor) -> Tensor:
    """Return each window's mean and next three moments down every column. It spoils ``rows``."""
    means = _weigh(rows, weights)
    gaps = rows.sub_(means.unsqueeze(-2))
    squares = gaps.square()
    second, third = _weigh(squares, weights), _weigh(gaps.mul_(squares), weights)
    return torch.stack([means, second, third, _weigh(squares.square_(), weights)])
