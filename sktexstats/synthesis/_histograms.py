"""Exact histogram matching, by rank."""

import numpy as np
import torch
from torch import Tensor


def sorted_values(planes: Tensor, count: int) -> Tensor:
    """Return ``count`` evenly spaced order statistics of each ``(..., h, w)`` plane."""
    flat = planes.flatten(-2)
    # numpy's vectorised sort is several times faster than torch's on a CPU.
    ordered = torch.from_numpy(np.sort(flat.numpy())) if flat.is_cpu else flat.sort().values
    available = flat.shape[-1]
    if count == available:
        return ordered
    return ordered[
        ..., (2 * torch.arange(count, device=flat.device) + 1) * available // (2 * count)
    ]


def match_histograms(planes: Tensor, targets: Tensor) -> Tensor:
    """Overwrite each float64 plane with the sorted ``targets``, in the order of its own values."""
    flat = planes.flatten(-2)
    return flat.scatter_(-1, _argsort(flat), targets).view(planes.shape)


def _argsort(values: Tensor) -> Tensor:
    if not values.is_cpu:
        return values.argsort(stable=True)
    # Each value carries its index through a plain sort in its lowest bits, which lie below
    # float32's precision. That takes half the time of argsort.
    index_bits = 2 ** (values.shape[-1] - 1).bit_length() - 1
    words = values.numpy().view(np.int64) & ~index_bits
    words |= np.arange(values.shape[-1])
    words.view(np.float64).sort()
    words &= index_bits
    return torch.from_numpy(words)
