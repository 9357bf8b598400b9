"""One table for each set of statistics, and how columns are chosen. Nothing here is public."""

from ._selection import REGION_SEPARATOR, Labels, as_labels, describe, find_columns, select
from ._sets import SETS, count_bands, get_table

__all__ = [
    "REGION_SEPARATOR",
    "SETS",
    "Labels",
    "as_labels",
    "count_bands",
    "describe",
    "find_columns",
    "get_table",
    "select",
]
