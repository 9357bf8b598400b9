"""One function a statistic family.

Each takes `Planes`, and returns ``(..., channels, orientations)`` or that with an axis of values
after it. A table asks for centred planes where it wants a variance instead of a mean square, or
Pearson's correlation instead of a cosine.
"""

import math

import torch
from torch import Tensor

from sktexstats._utils import Shape

from ._columns import Axis
from ._planes import Planes
from ._samples import align
from ._samples import lag_position as lag_position


def mean(planes: Planes) -> Tensor:
    return planes.mean


def mean_deviation(planes: Planes) -> Tensor:
    return planes.mean_deviation


def mean_square(planes: Planes) -> Tensor:
    return planes.mean_square


def root_mean_square(planes: Planes) -> Tensor:
    return planes.mean_square * planes.inverse_rms


def raw_moments(planes: Planes) -> Tensor:
    """Return the third and fourth moments."""
    return planes.higher_moments


def standardized_moments(planes: Planes, unbiased: bool = False) -> Tensor:
    """Return the variance, skew and kurtosis. A flat plane has a Gaussian's skew and kurtosis."""
    variance, scale = planes.mean_square, planes.inverse_rms
    if unbiased:  # Bessel's correction, for weights
        share = 1 - planes.squared_weights
        variance, scale = variance / share, scale * share.sqrt()
    third, fourth = (planes.higher_moments * scale.pow(3)[..., None]).unbind(-1)
    return torch.stack([variance, third, (fourth * scale).masked_fill(planes.flat, 3)], dim=-1)


def extremes(planes: Planes) -> Tensor:
    """Return the least and greatest values that have any weight."""
    return planes.extremes


def products(first: Planes, second: Planes, across: Axis) -> Tensor:
    return first.products(second, across)


def correlations(first: Planes, second: Planes, across: Axis) -> Tensor:
    scale = first.inverse_rms[..., None] * align(second.inverse_rms, across)
    return first.products(second, across) * scale


def stripe_shift(distance: int, orientation: int, n_orientations: int) -> Shape:
    """Return the rows and columns of a step along a band's stripes."""
    angle = orientation * math.pi / n_orientations
    return round(distance * math.cos(angle)), round(distance * math.sin(angle))


def end_stop(planes: Planes, distance: int, n_orientations: int) -> Tensor:
    """Return the mean squared change of each band over ``distance`` samples along its stripes."""
    return planes.changes([stripe_shift(distance, k, n_orientations) for k in planes.orientations])


def normalized_end_stop(planes: Planes, distance: int, n_orientations: int) -> Tensor:
    shifts = [stripe_shift(distance, k, n_orientations) for k in planes.orientations]
    changes = planes.changes(shifts) * planes.inverse_rms.square() / 2
    scale = planes.overlap_scale(shifts)
    return changes if scale is None else changes * scale[..., 0, :]


def autocorrelation(planes: Planes, reach: int) -> Tensor:
    """Return autocorrelations, for ``dy`` in 0…reach and, within that, ``dx`` in ±reach."""
    return planes.lagged_products(reach) * planes.inverse_lagged_square(reach)
