"""Removing the seam of an image that does not tile."""

import math

import torch
from torch import Tensor


def periodic_component(images: Tensor) -> Tensor:
    """Subtract the smooth field that carries the jumps between opposite edges (Moisan, 2011)."""
    height, width = images.shape[-2:]
    jumps = torch.zeros_like(images)
    vertical, horizontal = images[..., -1, :] - images[..., 0, :], images[..., -1] - images[..., 0]
    jumps[..., 0, :] += vertical
    jumps[..., -1, :] -= vertical
    jumps[..., 0] += horizontal
    jumps[..., -1] -= horizontal

    fy = torch.fft.fftfreq(height, dtype=images.dtype, device=images.device)[:, None]
    fx = torch.fft.rfftfreq(width, dtype=images.dtype, device=images.device)
    laplacian = -4 * (torch.sin(math.pi * fy) ** 2 + torch.sin(math.pi * fx) ** 2)
    inverse = torch.where(laplacian < 0, 1 / laplacian, 0)
    return images - torch.fft.irfft2(torch.fft.rfft2(jumps) * inverse, s=(height, width))
