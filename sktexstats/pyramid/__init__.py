"""Steerable filters, analysis and reconstruction, in torch."""

from ._filters import Convention as Convention
from ._filters import Filter as Filter
from ._filters import level_shape as level_shape
from ._filters import stripe_angle as stripe_angle
from ._fourier import Boundary as Boundary
from ._fourier import mirror_counts as mirror_counts
from ._pyramid import MAX_ORIENTATIONS as MAX_ORIENTATIONS
from ._pyramid import MAX_SCALES as MAX_SCALES
from ._pyramid import PyramidCoefficients, SteerablePyramid
from ._pyramid import check_image_size as check_image_size
from ._pyramid import check_tensor as check_tensor
from ._spectrum import Cells as Cells
from ._spectrum import Spectrum as Spectrum
from ._spectrum import find_canvas as find_canvas
from ._spectrum import find_cells as find_cells
from ._spectrum import take as take

__all__ = ["PyramidCoefficients", "SteerablePyramid"]
