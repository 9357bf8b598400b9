"""The torch core: from a table of statistics and a batch of images to values. Nothing is public."""

from . import _families as families
from . import _invariant_families as invariant_families
from ._columns import Axis, Column, Derived, Kind, Measure, Table
from ._evaluation import best_batch_size, evaluate, find_geometry
from ._layout import Geometry, Layout, whole_layout
from ._maps import evaluate_map, map_load
from ._pixels import OPPONENT_CHANNELS, Survey
from ._regions import Region
from ._windows import WindowGrid

__all__ = [
    "OPPONENT_CHANNELS",
    "Axis",
    "Column",
    "Derived",
    "Geometry",
    "Kind",
    "Layout",
    "Measure",
    "Region",
    "Survey",
    "Table",
    "WindowGrid",
    "best_batch_size",
    "evaluate",
    "evaluate_map",
    "families",
    "find_geometry",
    "invariant_families",
    "map_load",
    "whole_layout",
]
