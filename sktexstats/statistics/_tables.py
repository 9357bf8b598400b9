"""The statistic sets, and finding their columns by name."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from sktexstats._utils import as_names, check_choice, check_int
from sktexstats.pyramid import MAX_ORIENTATIONS, MAX_SCALES, Convention

from ._brown import END_STOP_REACH, brown_columns
from ._columns import Column
from ._portilla_simoncelli import herrera_esposito_columns, portilla_simoncelli_columns

STATISTIC_SETS = ("brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito")
_MAX_NEIGHBORHOOD = 31


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a statistic set, and how its pyramid is built."""

    name: str
    n_scales: int
    n_orientations: int
    width: int
    columns: tuple[Column, ...]
    convention: Convention
    padded: bool
    reach: int
    """The longest shift that wraps around, in samples."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def info(self) -> pd.DataFrame:
        fields = ["group", "order", "scale", "orientation"]
        frame = pd.DataFrame(self.columns).set_index("name")[fields]
        return frame.astype({"scale": "Int64", "orientation": "Int64"})

    def select(self, include: Any, exclude: Any) -> "Table":
        """Keep the columns that ``include`` names, by column or group, and ``exclude`` does not."""
        if include is None and exclude is None:
            return self
        kept = set(self.names) if include is None else self._find("include", include)
        kept -= set() if exclude is None else self._find("exclude", exclude)
        if not kept:
            raise ValueError("The selection is empty: include and exclude leave no statistic.")
        columns = tuple(column for column in self.columns if column.name in kept)
        return replace(self, columns=columns)

    def _find(self, parameter: str, labels: Any) -> set[str]:
        wanted = as_names(labels)
        known = _labels(self.columns)
        for label in wanted:
            if label not in known:
                raise ValueError(f"{parameter}: {self._explain_unknown(label, wanted)}")
        chosen = set(wanted)
        return {c.name for c in self.columns if c.name in chosen or c.group in chosen}

    def _explain_unknown(self, label: str, wanted: Collection[str]) -> str:
        settings = self.n_scales, self.n_orientations, self.width
        labels = {name: _labels(_build(name, *settings).columns) for name in STATISTIC_SETS}
        owners = [name for name in labels if label in labels[name]]
        owners = [name for name in owners if labels[name].issuperset(wanted)] or owners
        message = f"{label!r} is no column or group of {self.name!r}."
        if owners:
            message += f" It belongs to statistics={' or '.join(map(repr, owners))}."
        groups = dict.fromkeys(column.group for column in self.columns)
        return f"{message} The groups of {self.name!r} are {', '.join(groups)}."


def _labels(columns: Iterable[Column]) -> set[str]:
    return {label for column in columns for label in (column.name, column.group)}


def get_table(statistics: str, n_scales: int, n_orientations: int, width: int) -> Table:
    return _build(
        check_choice("statistics", statistics, STATISTIC_SETS),
        check_int("n_scales", n_scales, 1, MAX_SCALES),
        check_int("n_orientations", n_orientations, 2, MAX_ORIENTATIONS),
        check_int("neighborhood_width", width, 2, _MAX_NEIGHBORHOOD),
    )


@lru_cache(maxsize=32)
def _build(name: str, n_scales: int, n_orientations: int, width: int) -> Table:
    settings = name, n_scales, n_orientations, width
    if name in ("brown", "brown_normalized"):
        padded = name == "brown"
        columns = tuple(brown_columns(n_scales, n_orientations, normalized=not padded))
        return Table(*settings, columns, "brown", padded, 0 if padded else END_STOP_REACH)
    build = herrera_esposito_columns if name == "herrera_esposito" else portilla_simoncelli_columns
    columns = tuple(build(n_scales, n_orientations, width))
    return Table(*settings, columns, "simoncelli", False, width // 2)
