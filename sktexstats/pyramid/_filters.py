"""The steerable filters, on the half spectrum of a real image.

A half spectrum has the axes ``(fx >= 0, fy)``. A filter stops at the last ``fx`` that it passes,
so that no transform is spent on zeros.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

import torch
from torch import Tensor

from sktexstats._utils import Shape, shape_cache

Convention: TypeAlias = Literal["simoncelli", "brown"]


def level_shape(shape: Shape, level: int) -> Shape:
    """Return the number of samples at a level; level 1 is the image's own grid."""
    step = 1 << (level - 1)
    return -(-shape[0] // step), -(-shape[1] // step)


def stripe_angle(orientation: int, n_orientations: int, convention: Convention) -> float:
    """Return the angle of a band's stripes, in degrees anticlockwise from the horizontal."""
    turn = 180 * orientation / n_orientations
    return (90 + (turn if convention == "brown" else -turn)) % 180


class Filter(NamedTuple):
    """A stack of filters of one level, for planes that are sampled on the level ``grid``."""

    kind: Literal["highpass", "lowpass", "bands"]
    level: int
    grid: int
    power: int = 1
    """How many times a low-pass is applied."""
    orientations: tuple[int, ...] = (0,)
    parts: tuple[int, ...] = (0,)
    """0 for the real part of bands, and 1 for the imaginary."""


class FilterBank(NamedTuple):
    """The filters for one periodic canvas.

    Under the ``"simoncelli"`` convention the angle is ``atan2(fy, fx)`` and bands carry the
    factor ``(-i) ** (n_orientations - 1)``. Under ``"brown"`` the angle is negated, with no factor.
    """

    shape: Shape
    n_orientations: int
    convention: Convention
    dtype: torch.dtype
    device: torch.device

    def n_passed(self, stack: Filter) -> int:
        """Count the values of ``fx`` that a filter passes."""
        if stack.kind == "highpass":
            return self.shape[1] // 2 + 1
        return level_shape(self.shape, stack.level + 1)[1]

    @shape_cache
    def whole(self, stack: Filter) -> Tensor:
        """Return the complex filters, as ``(parts, orientations, fx, fy)``."""
        gains = self.gains(stack, 0, self.n_passed(stack))
        filters = gains[0].new_empty(len(gains), *gains[0].shape, dtype=self.dtype.to_complex())
        for part, gain, phase in zip(filters, gains, self.phases(stack), strict=True):
            part.copy_(gain).mul_(phase)
        return filters

    def phases(self, stack: Filter) -> list[complex]:
        """Return the factor that makes each part's real gains a filter."""
        return [(1 + 0j, -1j, -1 + 0j, 1j)[turn] for turn in self._turns(stack)]

    def has_twins(self, stack: Filter) -> bool:
        """Whether band 0 is there in both parts, which on a half spectrum differ by a factor."""
        return len(stack.parts) == 2 and stack.orientations[0] == 0 and len(stack.orientations) > 1

    def _turns(self, stack: Filter) -> list[int]:
        # Each part is even and real, or odd and imaginary; each factor of -i swaps the two.
        is_turned = stack.kind == "bands" and self.convention == "simoncelli"
        return [((self.n_orientations - 1) * is_turned + part) % 4 for part in stack.parts]

    def gains(self, stack: Filter, start: int, stop: int) -> list[Tensor]:
        """Return each part's gains at a range of ``fx``, as ``(orientations, fx, fy)``."""
        # Frequencies are in units of the image's Nyquist frequency.
        fx = torch.arange(2 * start, 2 * stop, 2, dtype=self.dtype, device=self.device)[:, None]
        fx, fy = fx / self.shape[1], self._row_frequencies(stack.grid)
        # The radial part is even in fy, so half of it is computed and the rest mirrored.
        n_rows = len(fy)
        half = fy[: n_rows // 2 + 1]
        squared_radius = torch.addcmul(half * half, fx, fx).clamp_min_(1e-24)
        # Octaves below the level's Nyquist frequency.
        depth = squared_radius.log2().mul_(-0.5).sub_(stack.level - 1)
        if stack.kind == "bands":
            radial = self._band_gain(stack, depth, squared_radius)
        else:
            radial = _rise(1 - depth) if stack.kind == "highpass" else _rise(depth) ** stack.power
        radial = torch.cat([radial, radial[:, 1 : (n_rows + 1) // 2].flip(-1)], dim=-1)
        return self._oriented(stack, radial, fx, fy) if stack.kind == "bands" else [radial[None]]

    def _band_gain(self, stack: Filter, depth: Tensor, squared_radius: Tensor) -> Tensor:
        """Return the radial gain, over the power of the radius that makes projections cosines."""
        count, order = self.n_orientations, self.n_orientations - 1
        gain = 2**order * math.factorial(order) / math.sqrt(count * math.factorial(2 * order))
        # In units of the band's own centre, within an octave of which it lies.
        inverse_radius = squared_radius.rsqrt_().mul_(2.0**-stack.level).clamp_max_(2)
        return _rise(torch.minimum(depth, 2 - depth)).mul_(inverse_radius.pow_(order)).mul_(gain)

    def _oriented(self, stack: Filter, radial: Tensor, fx: Tensor, fy: Tensor) -> list[Tensor]:
        count, order = self.n_orientations, self.n_orientations - 1
        step = math.pi / count if self.convention == "simoncelli" else -math.pi / count
        angles = fy.new_tensor([step * k for k in stack.orientations])[:, None, None]
        fx, fy = fx * 2.0**stack.level, fy * 2.0**stack.level
        projection = fx * angles.cos() + fy * angles.sin()
        if not order:
            return [radial.expand_as(projection)] * len(stack.parts)
        size = projection.abs()
        shared = size.pow(order - 1).mul_(radial)
        return [shared * (projection if turn % 2 else size) for turn in self._turns(stack)]

    @shape_cache
    def _row_frequencies(self, grid: int) -> Tensor:
        n_rows = level_shape(self.shape, grid)[0]
        rows = torch.arange(n_rows, dtype=self.dtype, device=self.device)
        return 2 * ((rows + n_rows // 2) % n_rows - n_rows // 2) / self.shape[0]


def _rise(octaves: Tensor) -> Tensor:
    # A sine, so that it is exactly 0 in the stop band.
    return octaves.clamp_(0, 1).mul_(math.pi / 2).sin_()
