"""Planes that pool a level's bands at each sample, and so turn with the image at any angle."""

import math

import torch
from torch import Tensor

from sktexstats._utils import lazy, shape_cache

POOLED_PLANES = {"strength": 1, "log_strength": 1, "spots": 1, "grain": 2, "weighted_grain": 2}
"""Each has this many components, where other planes have their orientations."""


class PooledPlanes:
    """From all the bands of a level, as ``(images, channels, orientations, h, w)``.

    A response under ``faint``, of shape ``(images, channels, 1)``, counts for little.
    """

    def __init__(self, real: Tensor, imag: Tensor, faint: Tensor) -> None:
        self._real, self._imag, self._faint = real, imag, faint

    @lazy
    def _harmonics(self) -> tuple[Tensor, ...]:
        """The mean of the bands' energies, and their second circular harmonic."""
        energies = torch.addcmul(self._real * self._real, self._imag, self._imag)
        weights = _harmonic_weights(energies.shape[2], energies.dtype, energies.device)
        flat = energies.flatten(3).flatten(0, 1)
        mixed = torch.bmm(weights.expand(len(flat), -1, -1), flat)
        return tuple(
            mixed.view(*energies.shape[:2], 3, *energies.shape[3:]).split_with_sizes([1, 2], 2)
        )

    @lazy
    def _inverse_strength(self) -> Tensor:
        return (self._harmonics[0] + self._faint.square()[..., None, None]).rsqrt_()

    @lazy
    def strength(self) -> Tensor:
        """The root mean square of the bands' magnitudes."""
        return self._harmonics[0] * self._inverse_strength

    @lazy
    def log_strength(self) -> Tensor:
        return (self._inverse_strength * self._faint[..., None, None]).log().neg_()

    @lazy
    def spots(self) -> Tensor:
        """The mean even response: positive on light spots and lines, and negative on dark ones."""
        return self._real.mean(2, keepdim=True)

    @lazy
    def weighted_grain(self) -> Tensor:
        return self._harmonics[1] * self._inverse_strength

    @lazy
    def grain(self) -> Tensor:
        """A vector at twice the local angle: of length 1 on stripes, and 0 where none prevails."""
        return self.weighted_grain * self._inverse_strength


@shape_cache
def band_directions(count: int, turns: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return the cosine and sine of a multiple of each band's angle, as ``(2, count)``."""
    angles = torch.arange(count, dtype=torch.float64) * (turns * math.pi / count)
    return torch.stack([angles.cos(), angles.sin()]).to(device, dtype)


@shape_cache
def _harmonic_weights(count: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    second = band_directions(count, 2, dtype, device)
    return torch.cat([torch.ones_like(second[:1]) / count, second / (count - 1)])
