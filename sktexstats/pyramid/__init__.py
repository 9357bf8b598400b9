"""Steerable filters, analysis and reconstruction, in torch."""

from ._filters import Convention as Convention
from ._filters import level_shape as level_shape
from ._pyramid import MAX_ORIENTATIONS as MAX_ORIENTATIONS
from ._pyramid import MAX_SCALES as MAX_SCALES
from ._pyramid import PyramidCoefficients, SteerablePyramid
from ._pyramid import check_image_size as check_image_size
from ._pyramid import check_tensor as check_tensor
from ._spectrum import Spectrum as Spectrum
from ._spectrum import mirror_counts as mirror_counts
from ._spectrum import padded_canvas as padded_canvas

__all__ = ["PyramidCoefficients", "SteerablePyramid"]
