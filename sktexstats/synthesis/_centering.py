"""Raw moments, recombined so that a synthesis can see the shape that they hold."""

import math

import numpy as np
import torch
from torch import Tensor

from sktexstats._core import Column, Measure, families

from ._target import Target

_POWERS = range(1, 5)


class Centering:
    """Takes raw moments about the target's mean instead of about 0, and leaves other values.

    A texture's skew is under a hundredth of its raw third moment, and nearly all the rest is its
    mean. The same images match either way. A moment needs the lower ones to be chosen too.
    """

    def __init__(self, target: Target) -> None:
        columns = target.table.columns
        places = {key: index for index, column in enumerate(columns) if (key := _moment(column))}
        rows, lower, factors = [], [], []
        for (channel, plane, power), index in places.items():
            # A blurred plane has the pixels' mean.
            keys = [(channel, plane if p > 1 else None, p) for p in _POWERS if p < power]
            if keys and all(key in places for key in keys):
                mean = target.moments.means[channel]
                for key in keys:
                    rows.append(index)
                    lower.append(places[key])
                    factors.append(math.comb(power, key[2]) * (-mean) ** (power - key[2]))
        device = target.values.device
        self._lower = torch.tensor(lower, dtype=torch.long, device=device)
        self._factors = torch.tensor(np.transpose(factors), device=device)
        self._placement = torch.tensor(
            np.equal.outer(rows, range(len(columns))), device=device
        ).double()
        self._origin = target.values.double()[:, self._lower]

    def __call__(self, values: Tensor) -> Tensor:
        """Recombine ``(..., regions, columns)``, shifted so that the target's do not change."""
        if not len(self._lower):
            return values
        terms = (values.index_select(-1, self._lower) - self._origin) * self._factors
        return (values + terms @ self._placement).to(values.dtype)


def _moment(column: Column) -> tuple[int, tuple[str, int] | None, int] | None:
    """Return the channel, plane and power of the pixels' mean or of a raw moment."""
    source = column.source
    if not isinstance(source, Measure) or source.centered:
        return None
    if column.kind == "mean":
        return column.channels[0], None, 1
    is_moment = source.family in (families.mean_square, families.raw_moments)
    if is_moment and source.planes[0] in ("pixels", "lowpass"):
        return column.channels[0], (source.planes[0], source.level), column.degree
    return None
