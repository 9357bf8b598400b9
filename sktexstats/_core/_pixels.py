"""From images to the planes that are filtered: channels mixed, and scaled to one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import add_product, map_rows, shape_cache

from ._faint import FAINT_SHARE, LocalFaint
from ._layout import Geometry
from ._planes import ROUND_OFF
from ._products import sum_squares

OPPONENT_CHANNELS = {
    "achromatic": (0.2889, 0.65135, 0.0592),
    "red_green": (-0.7376, 0.5844, 0.152),
    "blue_yellow": (0.2648, 0.52255, -0.7852),
}
# The floor of a black image, which has no scale of its own. Its fourth power is still a float32.
_LEAST_FLOOR = 1e-9


class Pixels(NamedTuple):
    """``(images, channels, h, w)`` values of about one, so that no product under- or overflows."""

    values: Tensor
    exponents: Tensor
    """The power of two that was taken out of each image and channel, which loses no bit."""
    floor: Tensor
    """The size of round-off, as ``(images, channels, 1)``."""
    faint: Tensor
    """Likewise, the size of a response that is lost in the whole image's contrast."""
    local_faint: LocalFaint | None
    """That size at each place, which replaces ``faint`` if the geometry is local."""
    known_means: Tensor | None
    """Where they were needed already. A tile has those of its whole image."""

    def means(self) -> Tensor:
        return _means(self.values) if self.known_means is None else self.known_means


class Survey(NamedTuple):
    """What tiles must agree on, in float64 and the image's own unit, as ``(1, channels, 1)``."""

    n_pixels: int
    exponents: Tensor
    means: Tensor
    variances: Tensor

    @classmethod
    def of(cls, image: Tensor, opponent: bool) -> "Survey":
        exponents = _find_exponents(image, opponent)
        values = _scaled_channels(image, exponents, opponent)
        means, powers = _means(values), exponents[..., 0].double()
        variances = _variances(values, means) * (2 * powers).exp2()
        return cls(math.prod(image.shape[-2:]), powers, means[..., 0] * powers.exp2(), variances)

    @classmethod
    def joined(cls, parts: Sequence["Survey"]) -> "Survey":
        counts, *fields = zip(*parts, strict=True)
        exponents, means, variances = map(torch.stack, fields)
        shares = means.new_tensor(counts).view(-1, 1, 1, 1) / sum(counts)
        mean = (shares * means).sum(0)
        variance = (shares * (variances + (means - mean).square())).sum(0)
        return cls(sum(counts), exponents.amax(0), mean, variance)


def prepare_pixels(
    images: Tensor,
    opponent: bool,
    is_softened: bool,
    geometry: Geometry,
    whole: Survey | None = None,
) -> Pixels:
    """``whole`` is the survey of the image that this one is a tile of."""
    exponents = _find_exponents(images, opponent) if whole is None else whole.exponents[..., None]
    values = _scaled_channels(images, exponents, opponent)
    if whole is None:
        squares = sum_squares(values.detach().unsqueeze(2), 1 / math.prod(images.shape[-2:]))
        means = _means(values) if is_softened else None
        variances = squares if means is None else _variances(values, means)
    else:
        means = (whole.means * whole.exponents.neg().exp2())[..., None].to(images.dtype)
        variances = (whole.variances * (-2 * whole.exponents).exp2()).to(images.dtype)
        squares = variances + means[..., 0].square()
    if opponent:  # A difference of colours has the round-off of the colours.
        squares, variances = (x.amax(1, keepdim=True).expand_as(x) for x in (squares, variances))
    floor = squares.sqrt().mul_(ROUND_OFF).add_(_LEAST_FLOOR)
    faint = (
        torch.add(floor.square(), variances, alpha=FAINT_SHARE**2).sqrt() if is_softened else floor
    )
    # A black image has no unit, and would give the log of the least float.
    exponents = exponents.flatten(1).double() * (squares[..., 0] > 0)
    is_local = is_softened and geometry.is_local
    local_faint = LocalFaint(values, floor, geometry, opponent) if is_local else None
    return Pixels(values, exponents, floor, faint, local_faint, means)


def _find_exponents(images: Tensor, opponent: bool) -> Tensor:
    # Any power of two near the largest value will do, so the opponent channels share one.
    plain, axes = images.detach(), (-3, -2, -1) if opponent else (-2, -1)
    peaks = torch.maximum(plain.amax(axes, keepdim=True), plain.amin(axes, keepdim=True).neg_())
    limit = 120 if images.dtype == torch.float32 else 1000
    return peaks.log2_().ceil_().clamp(-limit, limit)


def _scaled_channels(images: Tensor, exponents: Tensor, opponent: bool) -> Tensor:
    scales = exponents.neg().exp2_().to(images.dtype)

    def convert(rows: Tensor) -> Tensor:
        scaled = rows.contiguous() * scales
        return _mix_opponent(scaled) if opponent else scaled

    return map_rows(convert, images)


def _means(values: Tensor) -> Tensor:
    return values.mean((-2, -1), keepdim=True)


def _variances(values: Tensor, means: Tensor) -> Tensor:
    by_row = map_rows(lambda rows: sum_squares((rows - means).unsqueeze(-2))[..., None], values)
    return by_row.sum(-2) / math.prod(values.shape[-2:])


def _mix_opponent(rgb: Tensor) -> Tensor:
    # Around green, so that the small chroma of a grey pixel is not lost to cancellation.
    red, green, blue = rgb.split(1, dim=1)
    of_red, of_grey, of_blue = _opponent_factors(rgb.dtype, rgb.device)
    return add_product(add_product(green * of_grey, red - green, of_red), blue - green, of_blue)


@shape_cache
def _opponent_factors(dtype: torch.dtype, device: torch.device) -> Tensor:
    rows = [(r, r + g + b, b) for r, g, b in OPPONENT_CHANNELS.values()]
    return torch.tensor(rows, dtype=dtype, device=device).T[..., None, None]
