"""Planes that pool a level's bands at each sample, and so turn with the image at any angle.

They are made from the circular harmonics of the responses, which the bands determine: the even
ones from their real parts, and the odd ones from their imaginary parts.
"""

import math
from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor

from sktexstats._utils import add_product, lazy, shape_cache
from sktexstats.pyramid import take

from ._kernels import mix_bands

_SCALARS = ("strength", "log_strength", "spots", "lines", "bending", "fanning")
POOLED_PLANES = {**dict.fromkeys(_SCALARS, 1), "grain": 2, "weighted_grain": 2}
"""Each has this many components, where other planes have their orientations."""

Harmonic = Sequence[Tensor]
"""A cosine and a sine part; order 0 has only the first."""


class PooledPlanes:
    """Planes of shape ``(images, channels, components, h, w)``, each made when it is first used.

    A response under ``faint``, which broadcasts against the planes, counts for little. The planes
    from `lines` on tell the local shape, and are weighted by the strength.
    """

    def __init__(self, harmonics: Sequence[Harmonic], faint: Tensor) -> None:
        self._harmonics, self._faint = harmonics, faint

    @classmethod
    def of_bands(cls, real: Tensor, imag: Tensor, faint: Tensor) -> "PooledPlanes":
        count = real.shape[2]
        orders = range(max(count, 3))
        parts = [iter(_mix(x, orders[parity::2])) for parity, x in enumerate((real, imag))]
        harmonics = [[next(parts[m % 2]) for _ in range(2 if m else 1)] for m in orders]
        return cls(harmonics, faint)

    def in_channels(self, indices: Sequence[int]) -> "PooledPlanes":
        """Narrow to some channels, and keep what has been made."""
        if len(indices) == self._faint.shape[1]:
            return self
        harmonics = [[take(part, 1, indices) for part in one] for one in self._harmonics]
        narrowed = PooledPlanes(harmonics, self._faint)
        made = {name: x for name, x in vars(self).items() if isinstance(x, Tensor)}
        vars(narrowed).update({name: take(x, 1, indices) for name, x in made.items()})
        return narrowed

    @lazy
    def _energy(self) -> Tensor:
        (mean,), *others = self._harmonics
        energy = mean.square()
        for part in chain.from_iterable(others):
            energy = add_product(energy, part, part, 2)
        return energy

    @lazy
    def _inverse(self) -> Tensor:
        return (self._energy + self._faint.square()).rsqrt_()

    @lazy
    def strength(self) -> Tensor:
        """The root mean square of the magnitude, over all angles."""
        return self._energy * self._inverse

    @lazy
    def log_strength(self) -> Tensor:
        return self._inverse.log().neg_()

    @lazy
    def _slope_squared(self) -> Harmonic:
        x, y = self._harmonics[1]
        return add_product(x * x, y, y, -1), (x * y).mul_(2)

    @lazy
    def weighted_grain(self) -> Tensor:
        """The second harmonic of the energy, which the bands' own energies would alias."""
        (mean,), harmonics = self._harmonics[0], self._harmonics
        x, y = (
            torch.addcmul(own, mean, part, value=2)
            for own, part in zip(self._slope_squared, harmonics[2], strict=True)
        )
        for (cosine, sine), (higher_cosine, higher_sine) in zip(
            harmonics[1:], harmonics[3:], strict=False
        ):
            x = add_product(add_product(x, higher_cosine, cosine, 2), higher_sine, sine, 2)
            y = add_product(add_product(y, higher_sine, cosine, 2), higher_cosine, sine, -2)
        return torch.cat([x, y], dim=2) * self._inverse

    @lazy
    def grain(self) -> Tensor:
        """A vector at twice the local angle: longest on stripes, and 0 where no angle prevails."""
        return self.weighted_grain * self._inverse

    @property
    def spots(self) -> Tensor:
        """The mean even response: positive on light spots and lines, and negative on dark ones."""
        return self._harmonics[0][0]

    @lazy
    def lines(self) -> Tensor:
        x, y = self._harmonics[2]
        return add_product(x * x, y, y) * (self.spots * self._inverse.square())

    @lazy
    def _along_slope(self) -> Harmonic:
        """The second harmonic in the frame of the local slope, as far as there is a slope."""
        (x, y), (cosine, sine), scale = (
            self._slope_squared,
            self._harmonics[2],
            self._inverse.square(),
        )
        along, across = add_product(cosine * x, sine, y), add_product(sine * x, cosine, y, -1)
        return along * scale, across * scale

    @lazy
    def bending(self) -> Tensor:
        return self._along_slope[0].square() * self._inverse

    @lazy
    def fanning(self) -> Tensor:
        return self._along_slope[1].square() * self._inverse


def _mix(bands: Tensor, orders: range) -> Sequence[Tensor]:
    weights = harmonic_weights(bands.shape[2], orders, bands.dtype, bands.device)
    return mix_bands(bands, weights).unsqueeze(3).unbind(2)


@shape_cache
def harmonic_weights(count: int, orders: range, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return what takes bands to the parts of harmonics; zeros for those that need more bands."""
    angles = torch.arange(count, dtype=torch.float64) * (math.pi / count)
    waves = [
        wave(m * angles) * (m < count)
        for m in orders
        for wave in (torch.cos, torch.sin)[: 2 if m else 1]
    ]
    return (torch.stack(waves) / count).to(device, dtype)
