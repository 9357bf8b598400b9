"""Which statistics count, and how far an image is from them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ._target import Target

# A window or a colour channel with less than this share of the greatest contrast is blank.
_FAINT = 0.02
# Fewer samples than this have no shape, and their kurtosis has no bound.
_FEWEST_SAMPLES = 4
# A value below this share of the contrast is not told from 0.
_RESOLUTION = 0.01
# Nor can float32 tell a hundredth of this share of a value.
_PRECISION = 2e-4
# A window's values count as at least this share of the usual window's.
_FAINT_WINDOW = 0.1


def find_matched(target: Target) -> Tensor:
    """Return a mask of the target's values that synthesis should aim for.

    Means and energies always count. Shapes and correlations have no unit, and count only where
    there is something to see: elsewhere they describe ringing or round-off.
    """
    contrasts, columns = target.moments.contrasts, target.table.columns
    strongest = contrasts.max(axis=None if target.table.opponent else 1, keepdims=True)
    has_content = contrasts > _FAINT * strongest
    by_channels = {one: has_content[[*one]].all(0) for one in {c.channels for c in columns}}
    is_seen = np.transpose([by_channels[column.channels] for column in columns])
    if target.regions is not None:
        areas = np.array([[region.rows().sum()] for region in target.regions])
        cells = np.array([4 ** max((column.scale or 1) - 1, 0) for column in columns])
        is_seen &= areas >= _FEWEST_SAMPLES * cells
    # A flat plane has no correlations. Their 0 is a placeholder, which nothing should imitate.
    is_correlation = np.array([column.kind == "correlation" for column in columns])
    is_seen &= ~(is_correlation & (target.values.cpu().numpy() == 0))
    always = np.array([column.degree > 0 and column.kind != "bound" for column in columns])
    return torch.tensor(is_seen | always, device=target.values.device)


class Errors:
    """Relative errors that are the same in any units: of each group, and of each window.

    Values are in units of the target's contrast, and their length is taken from those of a
    ``blank`` image of the target's mean, so that no offset can hide an error.
    """

    def __init__(self, target: Target, blank: Tensor, matched: Tensor) -> None:
        columns, self._target, tensor = (
            target.table.columns,
            target.values,
            target.values.new_tensor,
        )
        numbers, self.groups = pd.factorize(np.array([column.group for column in columns]))
        membership = np.eye(len(self.groups))[numbers]
        degrees = np.array([column.degree for column in columns])
        units = _contrast_units(target)
        by_channels = {
            one: units[[*one]].prod() ** (1 / len(one)) for one in {c.channels for c in columns}
        }
        scales = np.array([by_channels[column.channels] for column in columns]) ** -degrees
        scales = scales * matched.cpu().numpy()

        values = target.values.cpu().double().numpy()
        sizes = np.hypot(values - (degrees > 0) * blank.cpu().numpy(), _PRECISION * values) * scales
        sizes = np.where([column.is_log for column in columns], scales, sizes)
        least = _RESOLUTION ** np.maximum(degrees, 1) * (scales > 0)
        lengths = (sizes**2 + least**2) @ membership
        lengths[:, ~lengths.any(0)] = 1
        window_lengths = (lengths + _FAINT_WINDOW**2 * lengths.mean(0)) * len(self.groups)
        self._scales, self._membership = tensor(scales).clamp_max(1e38), tensor(membership)
        self._group_weights, self._window_weights = (
            tensor(1 / lengths.sum(0)),
            tensor(1 / window_lengths),
        )

    def squares(self, values: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """From ``(n, regions, columns)`` to the squared errors of groups, and then of regions.

        With them comes the function that takes a gradient by those to one by the values.
        """
        gaps = (values - self._target) * self._scales
        cells = gaps.square() @ self._membership

        def slopes(gradient: Tensor) -> Tensor:
            by_group, by_window = gradient.tensor_split([len(self.groups)], 1)
            by_cell = torch.addcmul(
                (by_group * self._group_weights)[:, None],
                by_window[..., None],
                self._window_weights,
            )
            return (by_cell @ self._membership.T).mul_(gaps).mul_(self._scales).mul_(2)

        errors = cells.sum(1) * self._group_weights, (cells * self._window_weights).sum(2)
        return torch.cat(errors, dim=1), slopes


def _contrast_units(target: Target) -> np.ndarray:
    """Return each channel's contrast over the whole image. Opponent channels share the greatest."""
    means, contrasts = target.moments
    units = np.sqrt(np.square(contrasts).mean(1) + means.var(1))
    # A flat target has only its level to go by.
    units = np.where(units > 1e-5 * np.abs(means).max(1), units, np.abs(means).max(1))
    units = np.full_like(units, units.max()) if target.table.opponent else units
    return np.where(units > 0, units, 1)
