"""Planes that pool a level's bands at each sample, and so turn with the image at any angle."""

import math

import torch
from torch import Tensor

from sktexstats._utils import lazy, shape_cache

_SCALARS = (
    *("strength", "log_strength", "spots"),
    *("edges", "lines", "branches", "curvature", "bending", "fanning"),
)
POOLED_PLANES = {**dict.fromkeys(_SCALARS, 1), "grain": 2, "weighted_grain": 2}
"""Each has this many components, where other planes have their orientations."""


def energy_harmonics(real: Tensor, imag: Tensor) -> Tensor:
    """Return the mean of the bands' energies, then their second circular harmonic."""
    # At the bands' own angles, the highest harmonic of the energies would pass for the second.
    even, odd = (
        _mix(part, _to_more_angles(real.shape[2], parity, real.dtype, real.device))
        for parity, part in enumerate((real, imag))
    )
    return _harmonics(_squared_length(even, odd), (0, 2))


class PooledPlanes:
    """From all the bands of a level, as ``(images, channels, orientations, h, w)``.

    A response under ``faint``, of shape ``(images, channels, 1)``, counts for little. The planes
    from `edges` on tell the local shape, and are weighted by the strength.
    """

    def __init__(self, real: Tensor, imag: Tensor, harmonics: Tensor, faint: Tensor) -> None:
        self._real, self._imag, self._faint = real, imag, faint[..., None, None]
        self._energy, self._leaning = harmonics[:, :, :1], harmonics[:, :, 1:]

    @lazy
    def _inverse(self) -> Tensor:
        return (self._energy + self._faint.square()).rsqrt_()

    @lazy
    def strength(self) -> Tensor:
        """The root mean square of the bands' magnitudes."""
        return self._energy * self._inverse

    @lazy
    def log_strength(self) -> Tensor:
        return (self._inverse * self._faint).log().neg_()

    @lazy
    def weighted_grain(self) -> Tensor:
        return self._leaning * self._inverse

    @lazy
    def grain(self) -> Tensor:
        """A vector at twice the local angle: longest on stripes, and 0 where no angle prevails."""
        return self.weighted_grain * self._inverse

    @lazy
    def _even(self) -> tuple[Tensor, ...]:
        return _harmonics(self._real, (2,)).split(1, 2)

    @lazy
    def _odd(self) -> tuple[Tensor, ...]:
        return _harmonics(self._imag, (1, 3)).split(1, 2)

    @lazy
    def spots(self) -> Tensor:
        """The mean even response: positive on light spots and lines, and negative on dark ones."""
        return self._real.mean(2, keepdim=True)

    @lazy
    def edges(self) -> Tensor:
        return _squared_length(*self._odd[:2]) * self._inverse

    @lazy
    def branches(self) -> Tensor:
        return _squared_length(*self._odd[2:]) * self._inverse

    @lazy
    def lines(self) -> Tensor:
        return _squared_length(*self._even) * self.spots * self._inverse.square()

    @lazy
    def _along_slope(self) -> tuple[Tensor, Tensor]:
        """The even harmonic in the frame of the local slope, as far as there is a slope."""
        (x, y), (cosine, sine) = (part * self._inverse for part in self._odd[:2]), self._even
        xx_yy, xy = torch.addcmul(x * x, y, y, value=-1), x * y
        along = torch.addcmul(cosine * xx_yy, sine, xy, value=2)
        return along, torch.addcmul(sine * xx_yy, cosine, xy, value=-2)

    @lazy
    def curvature(self) -> Tensor:
        return self._along_slope[0]

    @lazy
    def bending(self) -> Tensor:
        return self.curvature.square() * self._inverse

    @lazy
    def fanning(self) -> Tensor:
        return self._along_slope[1].square() * self._inverse


def _squared_length(x: Tensor, y: Tensor) -> Tensor:
    return torch.addcmul(x * x, y, y)


def _harmonics(bands: Tensor, orders: tuple[int, ...]) -> Tensor:
    return _mix(bands, harmonic_weights(bands.shape[2], orders, bands.dtype, bands.device))


def _mix(bands: Tensor, weights: Tensor) -> Tensor:
    flat = bands.flatten(3).flatten(0, 1)
    mixed = torch.bmm(weights.expand(len(flat), -1, -1), flat)
    return mixed.view(*bands.shape[:2], -1, *bands.shape[3:])


@shape_cache
def _to_more_angles(count: int, parity: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return what steers the even or the odd parts of the bands to one more angle."""
    old, new = (torch.arange(n, dtype=torch.float64) * (math.pi / n) for n in (count, count + 1))
    orders = torch.tensor([m for m in range(1 - count, count) if m % 2 == parity])
    return ((new[:, None, None] - old[:, None]) * orders).cos().sum(-1).div(count).to(device, dtype)


@shape_cache
def harmonic_weights(
    count: int, orders: tuple[int, ...], dtype: torch.dtype, device: torch.device
) -> Tensor:
    """Return what takes bands to circular harmonics: a cosine and, but for order 0, a sine each."""
    angles = torch.arange(count, dtype=torch.float64) * (math.pi / count)
    waves = [wave(m * angles) for m in orders for wave in (torch.cos, torch.sin)[: 1 + bool(m)]]
    return (torch.stack(waves) / count).to(device, dtype)
