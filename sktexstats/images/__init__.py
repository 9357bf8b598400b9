"""Turning whatever users call an image into float arrays, and cropping them."""

from ._crops import make_crops
from ._files import load_image

__all__ = ["load_image", "make_crops"]
