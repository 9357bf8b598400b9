"""Texture statistics: their tables, the torch module, pooling and the transformer."""

from ._extraction import extract_crop_statistics, extract_image_statistics
from ._extraction import measure_crops as measure_crops
from ._extraction import worker_transformer as worker_transformer
from ._module import REGION_SEPARATOR as REGION_SEPARATOR
from ._module import TextureStatistics
from ._pooling import GazePooling, GridPooling
from ._pooling import Pooling as Pooling
from ._regions import Window
from ._regions import trim_window as trim_window
from ._transformer import ImageInputMixin as ImageInputMixin
from ._transformer import SteerableStatsTransformer
from ._transformer import check_finite as check_finite

__all__ = [
    "GazePooling",
    "GridPooling",
    "SteerableStatsTransformer",
    "TextureStatistics",
    "Window",
    "extract_crop_statistics",
    "extract_image_statistics",
]
