"""The transformer's output columns: a table's, and under pooling those of each window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sktexstats._core import Table
from sktexstats._tables import REGION_SEPARATOR, Labels, as_labels, describe, find_columns
from sktexstats._utils import Names, Shape


class Windows(NamedTuple):
    """Fitted pooling, and the selection, whose labels may each name one window."""

    shape: Shape
    names: list[str]
    include: Labels
    exclude: Labels


def excluded_everywhere(exclude: Names | None) -> Labels:
    labels = as_labels(exclude)
    return labels and tuple(label for label in labels if REGION_SEPARATOR not in label)


class OutputColumns(NamedTuple):
    table: Table
    windows: Windows | None

    def kept(self) -> np.ndarray | slice:
        """Return which of the windows' statistics, end to end, are output."""
        if self.windows is None:
            return slice(None)
        include, exclude = self.windows.include, self.windows.exclude or ()
        if not any(REGION_SEPARATOR in label for label in (*(include or ()), *exclude)):
            return slice(None)
        kept = ~self._find(exclude) & (include is None or self._find(include))
        if not kept.any():
            raise ValueError("The selection is empty: include and exclude leave no statistic.")
        return kept.ravel()

    def _find(self, labels: tuple[str, ...]) -> np.ndarray:
        assert self.windows is not None
        info, names = describe(self.table), self.windows.names
        by_window: dict[str, list[str]] = {}
        for label in labels:
            statistic, _, window = label.partition(REGION_SEPARATOR)
            by_window.setdefault(window, []).append(statistic)
        found = np.zeros((len(names), len(info)), bool)
        for window, statistics in by_window.items():
            if window and window not in names:
                raise ValueError(f"{window!r} is no window of this pooling; one is {names[0]!r}.")
            found[names.index(window) if window else slice(None)] |= find_columns(info, statistics)[
                0
            ]
        return found

    def names(self) -> np.ndarray:
        names: Sequence[str] = self.table.names
        if self.windows is not None:
            names = [name + REGION_SEPARATOR + one for one in self.windows.names for name in names]
        return np.array(names, dtype=object)[self.kept()]

    def info(self) -> pd.DataFrame:
        info = describe(self.table)
        if self.windows is None:
            return info
        cells = np.arange(len(self.windows.names) * len(info))[self.kept()]
        windows, rows = np.divmod(cells, len(info))
        info = info.iloc[rows].set_axis(pd.Index(self.names(), name="name"))
        after = info.columns.get_loc("orientation") + 1
        info.insert(after, "region", np.array(self.windows.names)[windows])
        return info
