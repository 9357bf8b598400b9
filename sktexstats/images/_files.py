"""Decoding image files and Pillow images."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageOps

from ._pixels import MAX_PIXELS, array_to_image, check_pixel_count


def load_image(path: str | os.PathLike[str], *, color: bool = False) -> np.ndarray:
    """Read an image file as an upright float32 array.

    Integer pixels are divided by their type's largest value, and float pixels are kept as they
    are. Transparency is composited on white. A file of several frames gives its first.

    Parameters
    ----------
    path : str or path-like
        A file that Pillow can read.
    color : bool, default=False
        Whether to return RGB. Otherwise colour becomes BT.601 luma.

    Returns
    -------
    ndarray of shape (h, w), or (h, w, 3) if ``color``

    Examples
    --------
    >>> from sktexstats import load_image
    >>> from sktexstats.datasets import load_sample_textures
    >>> load_image(load_sample_textures().filenames[0]).shape
    (512, 512)
    """
    return file_to_image(path, os.fspath(path), color=color)


def file_to_image(path: str | os.PathLike[str], name: str, *, color: bool) -> np.ndarray:
    with _decoding(name):
        picture = Image.open(path)
    with picture:
        return pillow_to_image(picture, name, color=color)


def pillow_to_image(picture: Image.Image, name: str, *, color: bool) -> np.ndarray:
    check_pixel_count((picture.height, picture.width), name)
    with _decoding(name):
        upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith(("I", "F")):
            pixels = np.array(upright)
            # Pillow widens these formats' 16-bit samples to int32.
            if picture.format in ("PPM", "PNG") and upright.mode != "F":
                pixels = pixels.astype(np.uint16)
            if "transparency" in upright.info:
                pixels[pixels == upright.info["transparency"]] = 2**16 - 1
        elif upright.has_transparency_data:
            pixels = np.asarray(upright.convert("RGBA"))
        else:
            pixels = np.asarray(upright if upright.mode in ("L", "RGB") else upright.convert("RGB"))
    return array_to_image(pixels, name, color=color)


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValueError(f"{name} is too large; the limit is {MAX_PIXELS:,} pixels.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise ValueError(f"{name} cannot be read as an image: {error}") from error
