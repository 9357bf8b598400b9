"""Turning whatever users call an image into float arrays, and cropping them."""

from ._batches import batch_by_shape as batch_by_shape
from ._batches import check_batch_size as check_batch_size
from ._batches import has_gaps as has_gaps
from ._batches import stack_images as stack_images
from ._blocks import Blocks as Blocks
from ._crops import Cropper as Cropper
from ._crops import Crops as Crops
from ._crops import make_crops
from ._decoding import as_numpy as as_numpy
from ._loading import load_image
from ._masks import holds_labels as holds_labels
from ._masks import is_picture as is_picture
from ._masks import read_labels as read_labels
from ._masks import read_mask as read_mask
from ._pixels import channels_first as channels_first
from ._pixels import check_color as check_color
from ._raster import MAX_BANDS as MAX_BANDS
from ._raster import Color as Color
from ._scales import peak_of as peak_of
from ._sources import ImageLike as ImageLike
from ._sources import Images as Images
from ._sources import ReadOnDemand as ReadOnDemand
from ._sources import Source as Source
from ._sources import as_source as as_source
from ._sources import list_sources as list_sources
from ._streaming import Job as Job
from ._streaming import Prepared as Prepared
from ._streaming import Skipping as Skipping
from ._streaming import TooSmall as TooSmall
from ._streaming import stream as stream

__all__ = ["load_image", "make_crops"]
