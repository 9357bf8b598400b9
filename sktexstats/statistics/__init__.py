"""The public face of the statistics: the transformer, the torch module and pooling."""

from ._extraction import extract_crop_statistics, extract_image_statistics
from ._extraction import fit_worker as fit_worker
from ._extraction import measure_crops as measure_crops
from ._extraction import worker_transformer as worker_transformer
from ._map import TextureMap
from ._meter import check_finite as check_finite
from ._module import TextureStatistics
from ._pooling import GazePooling, GridPooling
from ._pooling import Pooling as Pooling
from ._regions import Window
from ._transformer import ImageInputMixin as ImageInputMixin
from ._transformer import SteerableStatsTransformer

__all__ = [
    "GazePooling",
    "GridPooling",
    "SteerableStatsTransformer",
    "TextureMap",
    "TextureStatistics",
    "Window",
    "extract_crop_statistics",
    "extract_image_statistics",
]
