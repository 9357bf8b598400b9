"""Compute, rank and select steerable-pyramid texture statistics."""

import lazy_loader

__version__ = "0.2.0"

# torch and scikit-learn take seconds to import, so the names in __init__.pyi load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
