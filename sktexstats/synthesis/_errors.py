"""Two measures of the gap between statistics: one to descend, and one to report."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sktexstats._core import Column, Kind, Measure, Table

_SHRINKAGE = 0.1
_SHIFT_SHARE = 0.1
# Gaps of more spreads than this grow only logarithmically, so that no outlier takes over.
_KNEE = 50


def find_matched(target: Tensor, table: Table) -> Tensor:
    """Return a mask of the target's values that synthesis should aim for."""

    def of_kind(kind: Kind) -> Tensor:
        return torch.tensor([column.kind == kind for column in table.columns], device=target.device)

    # Bounds limit the pixels instead: a single pixel would decide their gradient.
    # A flat plane has no correlations. Their 0 is a placeholder, which nothing should imitate.
    return ~(of_kind("bound") | (of_kind("correlation") & (target == 0)))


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
    """A squared distance that counts each statistic by how far noise on the target moves it.

    Statistics of one family and band move together, so they are decorrelated as well. That
    replaces tuned weights, and takes L-BFGS a third of the steps.

    ``target`` has the shape ``(n_regions, n_columns)``, and ``probed`` one such entry for each
    noisy copy of the target.
    """

    def __init__(self, target: Tensor, probed: Tensor, matched: Tensor, table: Table) -> None:
        self.target = target
        deviations = (probed - probed.mean(0)).transpose(0, 1).double()
        # Where noise shifts a statistic far more than it scatters it, as it does the kurtosis of a
        # nearly flat window, the scatter alone would give that statistic all the weight.
        shift = (probed.mean(0) - target).double()
        spread = (deviations.square().mean(1) + (_SHIFT_SHARE * shift).square()).sqrt()
        # A statistic that noise leaves at round-off is constant by construction.
        movable = matched & (spread > 1e-7 * target.abs())
        scales = torch.where(movable, 1 / spread, 0)
        deviations *= scales[:, None] / len(probed) ** 0.5

        blocks = _blocks(table)
        ridge = _SHRINKAGE * torch.eye(len(probed), dtype=torch.float64, device=target.device)
        for block in range(blocks.max() + 1):
            # Woodbury's identity inverts a block's covariance through the few probes.
            columns = torch.from_numpy(np.flatnonzero(blocks == block)).to(target.device)
            part = deviations[..., columns]
            lower = torch.linalg.cholesky_ex(part @ part.mT + ridge).L
            deviations[..., columns] = torch.linalg.solve_triangular(lower, part, upper=False)
        self._scales, self._directions = scales.to(target.dtype), deviations.to(target.dtype)
        self._membership = target.new_tensor(np.eye(blocks.max() + 1)[blocks])

    def __call__(self, values: Tensor) -> Tensor:
        gaps = torch.asinh((values - self.target) * self._scales / _KNEE)
        shared = (self._directions * gaps[:, None]) @ self._membership
        return gaps.square().sum() - shared.square().sum()


def group_errors(values: np.ndarray, target: np.ndarray, groups: np.ndarray) -> pd.Series:
    """Return each group's Euclidean error over its target's length, pooled over regions."""

    def lengths(array: np.ndarray) -> pd.Series:
        squares = np.square(array, dtype=np.float64).reshape(-1, len(groups)).sum(0)
        return np.sqrt(pd.Series(squares).groupby(groups, sort=False).sum())

    scale = lengths(target)
    errors = lengths(values - target) / scale.where(scale > 0, 1)
    return errors.rename("error").rename_axis("group")


def relative_error(target: Tensor, matched: Tensor, table: Table) -> Callable[[Tensor], Tensor]:
    """Return the function that gives the one number which ``tol`` bounds."""
    weights = np.array([column.error_weight for column in table.columns], float)
    if not table.balanced:
        squares = pd.Series(target.double().square().sum(0).cpu().numpy())
        by_group = squares.groupby(np.array([column.group for column in table.columns]))
        lengths = np.sqrt(by_group.transform("sum").to_numpy())
        weights /= np.where(lengths > 1e-12, lengths, 1)
    scales = target.new_tensor(weights) * matched
    sizes = (target * scales).norm(dim=1, keepdim=True)
    scales /= sizes.where(sizes > 0, 1)
    return lambda values: ((values - target) * scales).norm(dim=1).median()
