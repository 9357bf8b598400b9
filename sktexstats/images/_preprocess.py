"""Applying a user's function to an image, so that missing pixels stay missing."""

from collections.abc import Callable

import numpy as np
import torch

from sktexstats._utils import fill_gaps, plain_torch

from ._batches import has_gaps
from ._pixels import channels_first
from ._raster import Color
from ._sources import as_source


def apply_preprocess(
    preprocess: Callable[[np.ndarray], np.ndarray], image: np.ndarray, name: str
) -> np.ndarray:
    """Return ``preprocess(image)`` as a float array, for an ``(h, w)`` or ``(h, w, c)`` image.

    Most functions ignore a mask and return a plain array. The result then gets the mask back.
    """
    try:
        changed = preprocess(_smoothly_filled(image) if has_gaps(image) else image.copy())
    except ValueError as error:
        advice = " If preprocess cannot take a masked array, let it call numpy.asarray first."
        raise ValueError(f"{name}: {error}{advice * has_gaps(image)}") from error
    color: Color = "bands" if image.ndim == 3 else False
    result = as_source(changed, f"{name}, after preprocess,").read_with_gaps(color)
    if has_gaps(result) or not has_gaps(image):
        return result
    if result.shape[:2] == image.shape[:2]:
        missing = np.ma.getmaskarray(channels_first(image)[0])
        return np.ma.array(result, mask=missing.repeat(result.size // missing.size))
    if not np.ma.isMaskedArray(changed):
        raise ValueError(
            f"{name} has missing pixels, and preprocess changed its size without returning a mask. "
            "Let preprocess return a masked array that says where the missing pixels now are."
        )
    return result


@plain_torch()
def _smoothly_filled(image: np.ndarray) -> np.ndarray:
    """Return a masked copy. A filter that ignores the mask then finds no edge around the gaps."""
    copy = image.copy()
    planes = channels_first(copy)
    missing = torch.tensor(np.ma.getmaskarray(planes[0]))
    pixels = torch.tensor(np.ascontiguousarray(np.ma.getdata(planes)))
    np.ma.getdata(planes)[:] = fill_gaps(pixels[None], missing, is_local=False)[0].numpy()
    return copy
