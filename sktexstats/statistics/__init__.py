"""Texture statistics: their tables, the torch module, pooling and the transformer."""

from ._extraction import extract_crop_statistics, extract_image_statistics
from ._module import TextureStatistics
from ._pooling import GazePooling, GridPooling
from ._regions import Window
from ._transformer import SteerableStatsTransformer

__all__ = [
    "GazePooling",
    "GridPooling",
    "SteerableStatsTransformer",
    "TextureStatistics",
    "Window",
    "extract_crop_statistics",
    "extract_image_statistics",
]
