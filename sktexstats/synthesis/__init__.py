"""Texture synthesis: by scrambling phases, by matching histograms, and by matching statistics."""

from ._files import check_format as check_format
from ._files import check_record_file as check_record_file
from ._files import has_deep_pixels as has_deep_pixels
from ._files import record_file as record_file
from ._files import save_image
from ._heeger_bergen import HeegerBergenSynthesizer
from ._remake import remake
from ._result import SynthesisResult
from ._scramble import phase_scramble
from ._statistics import StatisticsSynthesizer

__all__ = [
    "HeegerBergenSynthesizer",
    "StatisticsSynthesizer",
    "SynthesisResult",
    "phase_scramble",
    "remake",
    "save_image",
]
