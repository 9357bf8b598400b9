"""Texture synthesis: by matching histograms, and by matching statistics."""

from ._errors import group_errors as group_errors
from ._heeger_bergen import HeegerBergenSynthesizer
from ._statistics import StatisticsSynthesizer, SynthesisResult

__all__ = ["HeegerBergenSynthesizer", "StatisticsSynthesizer", "SynthesisResult"]
