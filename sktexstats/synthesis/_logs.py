"""Columns that are the log of one measured size, which a synthesis matches as that size.

The log of a blank window's contrast would weigh more than all that can be seen.
"""

from dataclasses import replace

import torch
from torch import Tensor

from sktexstats._core import Column, Derived, Table, invariant_families
from sktexstats._utils import shape_cache


def without_logs(table: Table) -> Table:
    return replace(table, columns=tuple(map(_without_log, table.columns)))


def undo_logs(values: Tensor, table: Table) -> Tensor:
    """Turn values of a table into those of `without_logs`."""
    places = _places(table, values.device)
    return values.index_copy(-1, places, values[..., places].exp()) if len(places) else values


def _without_log(column: Column) -> Column:
    source = column.source
    if not isinstance(source, Derived) or source.function is not invariant_families.logarithm:
        return column
    return column._replace(source=source.inputs[0].source, degree=source.inputs[0].degree)


@shape_cache
def _places(table: Table, device: torch.device) -> Tensor:
    places = [index for index, one in enumerate(table.columns) if _without_log(one) is not one]
    return torch.tensor(places, dtype=torch.long, device=device)
