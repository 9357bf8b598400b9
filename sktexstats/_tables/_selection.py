"""Describing a table's columns, and the one language for choosing among them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sktexstats._core import Column, Table
from sktexstats._utils import as_names
from sktexstats.pyramid import stripe_angle

from ._sets import SETS, get_table

REGION_SEPARATOR = " @ "
_ORDER_PREFIX = "order="
_INTEGERS = ("scale", "orientation", "second_orientation", "lag_rows", "lag_columns")

Labels = tuple[str, ...] | None


def describe(table: Table) -> pd.DataFrame:
    return _describe(table).copy()


@lru_cache(maxsize=16)
def _describe(table: Table) -> pd.DataFrame:
    def fields(column: Column) -> dict[str, Any]:
        first, second, *_ = *column.orientations, None, None
        channels = [table.channels[index] for index in column.channels if table.channels]
        channel, second_channel, *_ = *channels, None, None
        angle = (
            None if first is None else stripe_angle(first, table.n_orientations, table.convention)
        )
        return {
            "name": column.name,
            "group": column.group,
            "order": column.order,
            "scale": column.scale,
            "orientation": first,
            "second_orientation": second,
            "angle": angle,
            **dict(zip(("lag_rows", "lag_columns"), column.lag or (None, None), strict=True)),
            "channel": channel,
            "second_channel": second_channel,
            "kind": column.kind,
            "statistic": column.statistic or column.name,
            "description": column.description,
        }

    frame = pd.DataFrame(map(fields, table.columns)).set_index("name")
    return frame.astype({**dict.fromkeys(_INTEGERS, "Int64"), "angle": float})


def as_labels(labels: object) -> Labels:
    return None if labels is None else tuple(as_names(labels))


def find_columns(info: pd.DataFrame, labels: Collection[str]) -> tuple[np.ndarray, list[str]]:
    """Return a mask of the columns that some label names, and the labels that name none.

    A label is a column's name, with or without its channel and window; a group; an order; or a
    channel. Where a group and an order have one name, the order is written ``order=NAME``.
    """
    orders = info["order"]
    fields = [
        info.index,
        info.index.str.split(REGION_SEPARATOR).str[0],
        orders.where(~orders.isin(info["group"])),
        _ORDER_PREFIX + orders,
        *(info[f] for f in ("group", "statistic", "channel", "second_channel") if f in info),
    ]
    mask = np.any([field.isin(labels) for field in fields], axis=0)
    known = set().union(*fields)
    return mask, [label for label in labels if label not in known]


@lru_cache(maxsize=64)
def select(table: Table, include: Labels, exclude: Labels) -> Table:
    """Keep the columns that ``include`` names and ``exclude`` does not, in the table's order."""
    if include is None and exclude is None:
        return table
    kept = (
        np.ones(len(table.columns), bool) if include is None else _find(table, "include", include)
    )
    if exclude is not None:
        kept = kept & ~_find(table, "exclude", exclude)
    if not kept.any():
        raise ValueError("The selection is empty: include and exclude leave no statistic.")
    return replace(table, columns=tuple(compress(table.columns, kept)))


def _find(table: Table, parameter: str, labels: Sequence[str]) -> np.ndarray:
    mask, unknown = find_columns(_describe(table), labels)
    if unknown:
        raise ValueError(f"{parameter}: {_explain_unknown(table, unknown[0], labels)}")
    return mask


def _explain_unknown(table: Table, label: str, wanted: Sequence[str]) -> str:
    def unknown_to(name: str, opponent: bool) -> list[str]:
        other = get_table(name, table.n_scales, table.n_orientations, table.width, opponent)
        return find_columns(_describe(other), wanted)[1]

    message = f"{label!r} is no column or group of {table.name!r}."
    for opponent in (False, True):
        unknown = {name: unknown_to(name, opponent) for name in SETS}
        owners = [name for name in SETS if label not in unknown[name]]
        if owners := [name for name in owners if not unknown[name]] or owners:
            message += f" It belongs to statistics={' or '.join(map(repr, owners))}"
            message += ", with color=True." if opponent else "."
            break
    else:
        message += f" Its columns depend on n_scales={table.n_scales} and the other settings."
    groups = dict.fromkeys(column.group for column in table.columns)
    return f"{message} The groups of {table.name!r} are {', '.join(groups)}."
