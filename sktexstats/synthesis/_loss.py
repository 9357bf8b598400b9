"""The terms of the loss that a synthesis descends, each with its gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fft import irfft2, rfft2

from sktexstats._core import Column, Measure, Table
from sktexstats._utils import Shape

from ._spectra import radii, taper

_SHRINKAGE = 0.1
_SHIFT_SHARE = 0.1
# Gaps of more spreads than this grow only logarithmically, so that no outlier takes over.
_KNEE = 50
_ROUND_OFF = 2e-6
# Corner power below this share of the variance is invisible.
_LEAST_CORNER_POWER = 1e-6


def _blocks(table: Table) -> np.ndarray:
    """Number the sets of columns that move together: one family, on one band."""

    def key(column: Column) -> tuple[Any, ...]:
        source = column.source
        among_bands = (
            isinstance(source, Measure)
            and source.across == "orientation"
            and len(set(source.planes)) == 1
        )
        return column.group, column.scale, column.channels, column.orientations[: not among_bands]

    numbers: dict[tuple[Any, ...], int] = {}
    return np.array([numbers.setdefault(key(column), len(numbers)) for column in table.columns])


class WhitenedLoss:
    """A squared distance that counts each statistic by how far noise on an image moves it.

    Statistics of one family and band move together, so they are decorrelated as well. That
    replaces tuned weights, and takes L-BFGS a third of the steps.

    ``target`` has the shape ``(n_regions, n_columns)``, and ``moves`` one such entry for each noisy
    copy of the image. No statistic without a unit is pinned more tightly than ``least_spread``.
    """

    def __init__(
        self, target: Tensor, moves: Tensor, matched: Tensor, table: Table, least_spread: float
    ) -> None:
        self._target, shift = target, moves.double().mean(0)
        deviations = (moves - shift).transpose(0, 1)
        least = shift.new_tensor([least_spread * (not column.degree) for column in table.columns])
        least = least + _ROUND_OFF * target.abs()
        # Where noise shifts a statistic far more than it scatters it, as it does the kurtosis of a
        # nearly flat window, the scatter alone would give that statistic all the weight.
        spread = (deviations.square().mean(1) + (_SHIFT_SHARE * shift) ** 2 + least**2).sqrt()
        scales = torch.where(matched & (spread > 1e-36), 1 / spread, 0)
        deviations *= scales[:, None] / len(moves) ** 0.5

        blocks = _blocks(table)
        ridge = _SHRINKAGE * torch.eye(len(moves), dtype=torch.float64, device=target.device)
        for block in range(blocks.max() + 1):
            # Woodbury's identity inverts a block's covariance through the few probes.
            columns = torch.from_numpy(np.flatnonzero(blocks == block)).to(target.device)
            part = deviations[..., columns]
            lower = torch.linalg.cholesky_ex(part @ part.mT + ridge).L
            deviations[..., columns] = torch.linalg.solve_triangular(lower, part, upper=False)
        self._scales, self._directions = (scales / _KNEE).to(target), deviations.to(target)
        self._membership = target.new_tensor(np.eye(blocks.max() + 1)[blocks])

    def __call__(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """From ``(n, n_regions, n_columns)`` to each image's loss, and its gradient."""
        gaps = torch.asinh((values - self._target) * self._scales)
        shared = (self._directions * gaps[:, :, None]) @ self._membership
        whitened = gaps - (shared @ self._membership.T).mul_(self._directions).sum(2)
        return (gaps * whitened).sum((1, 2)), (2 * self._scales / gaps.cosh()).mul_(whitened)


class CornerGuard:
    """A penalty on more power than the target has in the corners of the spectrum.

    No statistic but one variance reaches there, so a pixel checkerboard would cost nothing.
    """

    def __init__(self, image: Tensor, shape: Shape) -> None:
        self._contrasts = image.std((1, 2), keepdim=True).clamp_min(
            1e-3 * image.abs().max() + 1e-30
        )
        self._aim_at((image.shape[1], image.shape[2]), image)
        self._ceiling = self._power(image[None])[0]
        self._aim_at(shape, image)

    def _aim_at(self, shape: Shape, like: Tensor) -> None:
        window, corners = taper(shape, like), (10 * radii(shape, like) - 5).clamp(0, 1)
        self._window = window / window.norm() / self._contrasts
        self._gains = corners * (corners.numel() * 2 / corners.sum())

    def _power(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return each channel's power in the corners, and half of its gradient."""
        centered = images - images.mean((-2, -1), keepdim=True)
        spectrum = rfft2(centered * self._window).mul_(self._gains)
        half_gradient = irfft2(spectrum, s=images.shape[-2:]).mul_(self._window)
        power = (centered * half_gradient).sum((-2, -1)).clamp_min(0) + _LEAST_CORNER_POWER
        return power, half_gradient

    def __call__(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return each image's penalty, and its gradient."""
        power, half_gradient = self._power(images)
        excess = (power / self._ceiling).log().relu()
        slopes = excess / power * (4 / images.shape[1])
        return excess.square().mean(-1), half_gradient * slopes[..., None, None]
