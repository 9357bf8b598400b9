"""Plumbing that every package may use. Nothing here is public."""

import lazy_loader

# Lazy, so that reading an image does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
