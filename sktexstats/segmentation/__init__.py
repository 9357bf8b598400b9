"""Deciding whether two regions belong together: pairs, columns, observers and redundancy."""

from ._columns import AbsoluteDifference, ColumnSelector
from ._observers import LinearObserver, NetObserver
from ._pairs import Pairs
from ._redundancy import intrinsic_dimension, pair_angles
from ._scene_pairs import make_scene_pairs
from ._texture_pairs import make_texture_pairs

__all__ = [
    "AbsoluteDifference",
    "ColumnSelector",
    "LinearObserver",
    "NetObserver",
    "Pairs",
    "intrinsic_dimension",
    "make_scene_pairs",
    "make_texture_pairs",
    "pair_angles",
]
