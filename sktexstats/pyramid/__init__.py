"""Steerable filters, analysis and reconstruction, in torch."""

from ._pyramid import PyramidCoefficients, SteerablePyramid

__all__ = ["PyramidCoefficients", "SteerablePyramid"]
