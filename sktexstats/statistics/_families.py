"""One function a statistic family.

Each takes `Planes` and returns ``(..., n_values)``. A table asks for centred planes where it wants
a variance instead of a mean square, or Pearson's correlation instead of a cosine.
"""

import math

import torch
from torch import Tensor

from sktexstats._utils import Shape

from ._kernels import norm, sum_lagged_products, sum_products
from ._planes import Planes


def mean(planes: Planes) -> Tensor:
    return planes.mean


def mean_absolute(planes: Planes) -> Tensor:
    return planes.average(planes.values.abs())


def mean_square(planes: Planes) -> Tensor:
    return planes.rms.square()


def root_mean_square(planes: Planes) -> Tensor:
    return planes.rms


def raw_moments(planes: Planes) -> Tensor:
    """Return the second, third and fourth moments."""
    return torch.cat([mean_square(planes), *_third_and_fourth(planes, planes.values)], dim=-1)


def standardized_moments(planes: Planes, unbiased: bool = False) -> Tensor:
    """Return the variance, skew and kurtosis. A flat plane has a Gaussian's skew and kurtosis."""
    variance, scale = mean_square(planes), planes.inverse_rms
    if unbiased:  # Bessel's correction, for weights
        weights = planes.weights
        share = 1 - (planes.unit if weights is None else norm(weights.values).square())
        variance, scale = variance / share, scale * share**0.5
    skew, kurtosis = _third_and_fourth(planes, planes.values * scale[..., None, None])
    return torch.cat([variance, skew, kurtosis.masked_fill(planes.flat, 3)], dim=-1)


def _third_and_fourth(planes: Planes, values: Tensor) -> tuple[Tensor, Tensor]:
    squares = values * values
    return planes.average(squares * values), planes.average(squares * squares)


def extremes(planes: Planes) -> Tensor:
    """Return the least and greatest values that have any weight."""
    low = high = planes.values
    if planes.weights is not None:
        outside = planes.weights.values == 0
        low, high = low.masked_fill(outside, torch.inf), high.masked_fill(outside, -torch.inf)
    return torch.cat([low.amin((-2, -1)), high.amax((-2, -1))], dim=-1)


def products(first: Planes, second: Planes) -> Tensor:
    """Return the mean product of each channel of one stack with each of another, row by row."""
    return sum_products(first.rooted, second.rooted).flatten(-2) * first.unit


def correlations(first: Planes, second: Planes) -> Tensor:
    scale = first.inverse_rms[..., :, None] * second.inverse_rms[..., None, :]
    return products(first, second) * scale.flatten(-2)


def paired_products(first: Planes, second: Planes) -> Tensor:
    """Return the mean product of each channel with the same channel of another stack."""
    return (
        sum_products(first.rooted.unsqueeze(-3), second.rooted.unsqueeze(-3)).flatten(-3)
        * first.unit
    )


def paired_correlations(first: Planes, second: Planes) -> Tensor:
    return paired_products(first, second) * first.inverse_rms * second.inverse_rms


def end_stop(planes: Planes, distance: int, wrap: bool) -> Tensor:
    """Return the mean squared change of each band over ``distance`` samples along its stripes."""
    count = planes.values.shape[-3]
    norms = []
    for orientation, band in enumerate(planes.values.unbind(-3)):
        angle = orientation * math.pi / count
        shift = round(distance * math.cos(angle)), round(distance * math.sin(angle))
        here, there = _shifted_pair(band, shift, wrap)
        change = here - there
        if planes.weights is not None:
            here, there = _shifted_pair(planes.weights.roots[..., 0, :, :], shift, wrap)
            change = change * (here * there).sqrt()
        norms.append(norm(change))
    return torch.stack(norms, dim=-1).square() * planes.unit


def normalized_end_stop(planes: Planes, distance: int) -> Tensor:
    return end_stop(planes, distance, wrap=True) * planes.inverse_rms.square() / 2


def _shifted_pair(plane: Tensor, shift: Shape, wrap: bool) -> tuple[Tensor, Tensor]:
    """Return the samples that have a partner at ``shift``, and those partners."""
    if wrap:
        return plane, plane.roll((-shift[0], -shift[1]), (-2, -1))

    def overlap(sign: int) -> Tensor:
        rows, columns = (
            slice(-step, None) if step <= 0 else slice(None, -step)
            for step in (sign * shift[0], sign * shift[1])
        )
        return plane[..., rows, columns]

    return overlap(1), overlap(-1)


def autocorrelation(planes: Planes, reach: int) -> Tensor:
    """Return circular autocorrelations, as channel × ``dy`` in 0…reach × ``dx`` in ±reach."""
    scale = planes.inverse_rms.square() * planes.unit
    return (sum_lagged_products(planes.rooted, reach) * scale[..., None, None]).flatten(-3)
