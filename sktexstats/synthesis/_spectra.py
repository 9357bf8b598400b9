"""Spectra of ``(channels, h, w)`` images, on the half plane of a real FFT."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.fft import irfft2, rfft2

from sktexstats._utils import Shape

# The share of a side over which an image fades at each edge.
_FADE = 0.1
# Power is smoothed by forgetting correlations over more pixels than about this.
_LONGEST_LAG = 16
# Steps must be able to leave the line or plane that a target's colours lie in.
_LEAST_COLOR_VARIANCE = 1e-3


def radii(shape: Shape, like: Tensor) -> Tensor:
    """Return the size of each frequency, in cycles a pixel."""
    return like.new_tensor(np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1])))


def taper(shape: Shape, like: Tensor) -> Tensor:
    """Return a window that takes an image's seam out of its spectrum."""
    depths = (0.5 - np.abs((np.arange(side) + 0.5) / side - 0.5) for side in shape)
    return like.new_tensor(
        np.outer(*(np.sin(np.pi / 2 * (d / _FADE).clip(0, 1)) ** 2 for d in depths))
    )


def filtered(planes: Tensor, gains: Tensor) -> Tensor:
    return irfft2(rfft2(planes).mul_(gains), s=planes.shape[-2:])


def mixed(matrix: Tensor | None, planes: Tensor, transposed: bool = False) -> Tensor:
    """Multiply the channels by a matrix, if there is one."""
    if matrix is None:
        return planes
    return ((matrix.T if transposed else matrix) @ planes.flatten(-2)).view_as(planes)


def standard_spectrum(channels: Tensor, shape: Shape, tiles: bool) -> Tensor:
    """Return the spectrum of each channel at a variance of one, on another shape's frequencies."""
    n_channels, height, width = channels.shape
    centered = channels - channels.mean((1, 2), keepdim=True)
    centered /= centered.abs().amax((1, 2), keepdim=True).clamp_min(1e-37)
    if not (tiles and shape == (height, width)):
        centered *= taper((height, width), channels)
    # Folding an image onto a smaller one samples its spectrum.
    padded = torch.nn.functional.pad(centered, (0, -width % shape[1], 0, -height % shape[0]))
    folded = padded.view(n_channels, -1, shape[0], padded.shape[2] // shape[1], shape[1]).sum(
        (1, 3)
    )
    folded -= folded.mean((1, 2), keepdim=True)
    return rfft2(folded / folded.std((1, 2), keepdim=True).clamp_min(1e-12))


def principal_power(spectrum: Tensor, shape: Shape) -> tuple[Tensor | None, Tensor]:
    """Return a root of the channels' covariance, and the smoothed power of its components."""
    root = None
    if len(spectrum) > 1:
        flat = irfft2(spectrum, s=shape).flatten(1).double()
        variances, axes = torch.linalg.eigh(flat @ flat.T / math.prod(shape))
        root = (axes * (variances + _LEAST_COLOR_VARIANCE).sqrt()).to(spectrum.real)
        spectrum = mixed(axes.to(spectrum), spectrum, transposed=True)
    rows, columns = (np.exp(-0.5 * (np.fft.fftfreq(n, _LONGEST_LAG / n)) ** 2) for n in shape)
    near = spectrum.real.new_tensor(np.outer(rows, columns))
    power = rfft2(irfft2(spectrum.abs().square(), s=shape) * near).real
    return root, power.clamp_min(0) + 1e-6 * power.mean((1, 2), keepdim=True) + 1e-12
