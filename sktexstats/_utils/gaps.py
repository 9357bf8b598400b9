"""Filling missing pixels smoothly, so that a filter sees no edge around them."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, pad

# A value from the coarser copy would stand out among its neighbours, as fine detail.
_SMOOTHING_ROUNDS = 3
# In a local fill, this many samples to each side count as near, at every size of the copy.
_NEAR_SAMPLES = 2


def fill_gaps(images: Tensor, missing: Tensor, is_local: bool) -> Tensor:
    """Fill the ``(h, w)`` missing pixels of ``(n, channels, h, w)`` images smoothly.

    In the smoothest fill, a large gap slopes from each of its sides toward all the others. In a
    local fill, each place depends only on the pixels that are about as near as the nearest one.
    """
    known = (~missing).to(images.dtype)[None, None]
    filled = _pull_and_push(images.masked_fill(missing, 0), known, is_local)
    for _ in range(_SMOOTHING_ROUNDS):
        for plane in filled.flatten(0, 1):
            padded = pad(plane[None], (1, 1, 1, 1), "replicate")[0]
            around = (
                (padded[:-2, 1:-1] + padded[2:, 1:-1])
                .add_(padded[1:-1, :-2])
                .add_(padded[1:-1, 2:])
            )
            torch.where(missing, around.mul_(0.25), plane, out=plane)
    return filled


def _pull_and_push(weighted: Tensor, known: Tensor, is_local: bool) -> Tensor:
    """Make up each sample's unknown share from a filled copy at half the size.

    ``known`` is the ``(1, 1, h, w)`` share of each sample that is known, and ``weighted`` is the
    ``(n, channels, h, w)`` samples times that share.
    """
    if max(known.shape[-2:]) == 1:
        return weighted / known
    cell = [min(side, 2) for side in known.shape[-2:]]
    half_weighted, half_known = (avg_pool2d(x, cell, ceil_mode=True) for x in (weighted, known))
    coarse = _pull_and_push(half_weighted, half_known, is_local)
    if is_local:
        near_weighted, near_known = map(_near_means, (half_weighted, half_known))
        from_near = half_weighted + (1 - half_known) * near_weighted / near_known
        coarse = torch.where(near_known > 0, from_near, coarse)
    smooth = interpolate(coarse, known.shape[-2:], mode="bilinear")
    return smooth.mul_(1 - known).add_(weighted)


def _near_means(planes: Tensor) -> Tensor:
    return avg_pool2d(planes, 2 * _NEAR_SAMPLES + 1, stride=1, padding=_NEAR_SAMPLES)
