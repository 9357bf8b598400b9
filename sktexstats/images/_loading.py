"""Reading one image file."""

import os
from pathlib import Path

import numpy as np

from sktexstats._utils import check_int

from ._decoding import decode
from ._pixels import check_color, to_image
from ._raster import Color


def load_image(
    path: str | os.PathLike[str], *, color: Color = False, frame: int | None = None
) -> np.ndarray:
    """Read an image file as an upright float array, at its full depth.

    The format is known by the content. Unsigned pixels of up to 16 bits are scaled to [0, 1], and
    all others are kept as they are stored. Pixels that are not opaque are missing.
    :ref:`images` has the rules.

    Parameters
    ----------
    path : str or path-like
        A TIFF, PNG or JPEG file, or any other that Pillow can identify.
    color : bool or "bands", default=False
        False turns colour into BT.601 luma, and True gives RGB. ``"bands"`` gives every band as
        it is, alpha included.
    frame : int, default=None
        Which picture to read, from 0. A file of several pictures needs it. If a microscope's file
        holds one picture of several channels, and ``color`` is not ``"bands"``, it is the channel.

    Returns
    -------
    ndarray of shape (h, w), (h, w, 3) or (h, w, bands)
        float32, or float64 for samples that need it. It is a masked array if some pixels are
        transparent, or if the file declares that they hold no data.

    See Also
    --------
    sktexstats.datasets.load_image_folder : List a folder's images without reading them.

    Examples
    --------
    >>> from sktexstats import load_image
    >>> from sktexstats.datasets import load_sample_textures
    >>> load_image(load_sample_textures().filenames[0]).shape
    (512, 512)
    """
    name, color = os.fspath(path), check_color(color)
    frame = None if frame is None else check_int("frame", frame, 0)
    image = to_image(decode(Path(path), name, color, frame), name, color)
    return np.require(image, requirements=["C", "W"])
