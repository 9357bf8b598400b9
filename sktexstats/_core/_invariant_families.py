"""The families that do not change as the image turns.

Each pools over orientations or components, and so returns ``(..., channels, 1)`` or that with an
axis of values after it. Every divisor is softened by a faint response, so that no value jumps
or follows noise where there is nothing to see.
"""

import torch
from torch import Tensor

from sktexstats._utils import Shape

from ._families import standardized_moments
from ._planes import Planes
from ._pooled_planes import harmonic_weights

# What `Planes.faint` is to planes in the pixels' unit, for those that have no unit.
_FAINT_SHARE = 0.01
# A lag at which a smaller share of the samples has a partner fades to a correlation of 0.
_LEAST_OVERLAP = 0.02


def _power(planes: Planes, has_unit: bool = True) -> Tensor:
    faint = planes.faint if has_unit else _FAINT_SHARE
    return planes.mean_square.sum(-1, keepdim=True) + faint**2


def _length(*components: Tensor) -> Tensor:
    """Return the length of a vector without a unit, with a finite gradient at 0."""
    return (sum(part.square() for part in components) + 1e-10).sqrt()  # type: ignore[union-attr]


def contrast(planes: Planes) -> Tensor:
    return _power(planes).sqrt()


def mean_strength(strength: Planes) -> Tensor:
    return strength.mean + strength.faint


def tamed_moments(planes: Planes) -> Tensor:
    """Return the inverse hyperbolic sine of the skew, and the log of the kurtosis."""
    _, skew, kurtosis = standardized_moments(planes).unbind(-1)
    return torch.stack([skew.asinh(), kurtosis.clamp_min(1).log()], dim=-1)


def detail_sparsity(planes: Planes) -> Tensor:
    return 1 - (planes.average(torch.abs) + planes.faint) / contrast(planes)


def sparsity(strength: Planes) -> Tensor:
    return 1 - mean_strength(strength) / contrast(strength)


def spread(log_strength: Planes) -> Tensor:
    return _power(log_strength, has_unit=False).log() / 2


def spottiness(spots: Planes, strength: Planes) -> Tensor:
    return spots.average(torch.abs) / mean_strength(strength)


def share(planes: Planes, strength: Planes) -> Tensor:
    return planes.mean / mean_strength(strength)


def root_share(planes: Planes, strength: Planes) -> Tensor:
    return (share(planes, strength) + 1e-6).sqrt()


def mismatch(log_strength: Planes, parent: Planes) -> Tensor:
    """Return the log of the variance of their difference."""
    shared = log_strength.products(parent, None)[..., 0]
    return (_power(log_strength, False) + _power(parent, False) - 2 * shared).log()


def alignment(grain: Planes, parent: Planes) -> Tensor:
    return (
        grain.products(parent, None).sum(-2)
        * (_power(grain, False) * _power(parent, False)).rsqrt()
    )


def light_coupling(log_strength: Planes, lowpass: Planes) -> Tensor:
    scale = (_power(log_strength, has_unit=False) * _power(lowpass)).rsqrt()
    return log_strength.products(lowpass, None)[..., 0] * scale


def anisotropy(weighted_grain: Planes, strength: Planes) -> Tensor:
    return _length(*(weighted_grain.mean / mean_strength(strength)).split(1, -1)).sqrt()


def strong_coherence(weighted_grain: Planes, strength: Planes) -> Tensor:
    return (weighted_grain.mean_square.sum(-1, keepdim=True) / _power(strength) + 1e-10).sqrt()


def coherence(grain: Planes) -> Tensor:
    return _power(grain, has_unit=False).sqrt()


def _fourth_harmonic(moments: Tensor) -> Tensor:
    """From the second moments of a vector at twice an angle to the size of its mean square."""
    xx, xy, yx, yy = moments.flatten(-2).split(1, -1)
    return _length(xx - yy, xy + yx).sqrt()


def fourfold(grain: Planes, weighted_grain: Planes, strength: Planes) -> Tensor:
    moments = grain.products(weighted_grain, "orientation")
    return _fourth_harmonic(moments / mean_strength(strength)[..., None])


def crossing(grain: Planes) -> Tensor:
    means = grain.mean
    moments = grain.products(grain, "orientation") - means[..., None] * means[..., None, :]
    return _fourth_harmonic(moments)


def ring(planes: Planes, lags: tuple[Shape, ...], reach: int, has_unit: bool) -> Tensor:
    """Return the mean autocorrelation over lags of one length, and the root of its deviation."""
    changes = planes.lagged_changes(lags, reach).sum(-2, keepdim=True)
    overlap = planes.overlap(lags)
    lost = changes / (2 * _power(planes, has_unit))[..., None]
    # A lag that leaves no pair leaves round-off.
    correlations = (overlap - lost) * ((overlap > 1e-4) / overlap.clamp_min(_LEAST_OVERLAP))
    mean = correlations.mean(-1, keepdim=True)
    variance = (correlations - mean).square().mean(-1, keepdim=True)
    return torch.cat([mean, (variance + 1e-6).sqrt().sqrt()], dim=-1)


def relief(real: Planes, imag: Planes, doubled_real: Planes, doubled_imag: Planes) -> Tensor:
    """Return the even part of the phase across scales, and the root of its odd part's size."""

    def product(first: Planes, second: Planes) -> Tensor:
        return first.products(second, None)[..., 0]

    scale = (_power(real) + _power(imag)).rsqrt() * (
        _power(doubled_real) + _power(doubled_imag)
    ).rsqrt()
    even = (product(real, doubled_real) + product(imag, doubled_imag)) * scale
    odd = (product(imag, doubled_real) - product(real, doubled_imag)) * scale
    directions = harmonic_weights(odd.shape[-1], range(1, 2), odd.dtype, odd.device)
    leaning = _length(*(odd[..., None, :] * directions).sum(-1).split(1, -1))
    return torch.stack([even.sum(-1, keepdim=True), leaning.sqrt()], dim=-1)


def channel_correlations(first: Planes, second: Planes) -> Tensor:
    scale = _power(first).rsqrt()[..., None] * _power(second).rsqrt().mT[..., None, :, :]
    return first.products(second, "channel").sum(-2, keepdim=True) * scale


def least(values: Tensor) -> Tensor:
    return values.amin(-1)


def greatest(values: Tensor) -> Tensor:
    return values.amax(-1)


def average(values: Tensor) -> Tensor:
    return values.mean(-1)


def logarithm(values: Tensor) -> Tensor:
    return values[..., 0].log()


def log_ratio(values: Tensor) -> Tensor:
    return (values[..., 0] / values[..., 1]).log()
