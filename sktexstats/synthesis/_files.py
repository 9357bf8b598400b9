"""Writing a synthesis as an image file that holds it, or not at all."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from sktexstats._utils import replacing
from sktexstats.images import Color, ImageLike, Source, as_source

_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".webp")
# An image whose range spans fewer grey levels than this is lost in them.
_FEWEST_LEVELS = 2


def save_image(image: ImageLike, path: str | os.PathLike[str], *, deep: bool = False) -> None:
    """Write noise, or any image, to a file that can hold it. Nothing is clipped.

    Parameters
    ----------
    image : array or tensor of shape (h, w) or (h, w, channels)
        The image; see :ref:`images`.
    path : str or path
        A PNG, TIFF, JPEG, BMP or WebP file; see :ref:`saving`. Its folder is made if need be. If a
        synthesis was saved there, its record is removed. Any other file beside it stays.
    deep : bool, default=False
        Whether to keep more than 8 bits, in a PNG or TIFF.

    See Also
    --------
    sktexstats.load_image : Read it again.
    sktexstats.phase_scramble : Noise with an image's spectrum.

    Examples
    --------
    >>> import tempfile
    >>> import sktexstats as sk
    >>> noise = sk.phase_scramble(sk.datasets.load_sample_textures().images, in_range=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sk.synthesis.save_image(noise[0], f"{folder}/noise.png")
    """
    file, pixels = Path(path), as_source(image).read("bands")
    pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    check_format(file, pixels)
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as draft:
        write_image(pixels, draft, deep)
    if read_record(record_file(file)) is not None:
        record_file(file).unlink()


def record_file(image_file: Path) -> Path:
    # With the image's own suffix, so that x.png and x.tif never share a record.
    return image_file.with_name(f"{image_file.name}.json")


def read_record(file: Path) -> dict[str, Any] | None:
    """Return the record of a synthesis. Return None if the file is absent, or is anything else."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(file.read_bytes())
        if "sktexstats" in record["versions"] and {"format", "parameters", "target"} <= set(record):
            return record
    return None


def check_record_file(image_file: Path) -> None:
    """Refuse to save a synthesis where its record would replace a file of the user's own."""
    if (file := record_file(image_file)).exists() and read_record(file) is None:
        raise ValueError(
            f"{file} is not the record of a synthesis, and saving {image_file.name} would replace "
            "it. Move it, or choose another name."
        )


def has_deep_pixels(source: Source, color: Color) -> bool:
    """Whether an image has more than 8 bits. Luma would hide that it has not."""
    samples = source.raster(color).samples
    if samples.dtype.kind == "f":
        return bool(np.abs(samples.clip(0, 1) * 255 - np.rint(samples * 255)).max() > 1e-3)
    return samples.dtype not in (np.uint8, np.bool_)


def check_format(file: Path, image: np.ndarray) -> None:
    suffix, low, high = file.suffix.lower(), image.min(), image.max()
    if suffix not in _SUFFIXES:
        raise ValueError(f"{file} must end in one of {', '.join(_SUFFIXES)}.")
    if _is_tiff(file):
        return
    if image.ndim == 3 and image.shape[2] != 3:
        fault = f"has {image.shape[2]} band(s)"
    elif low < 0 or high > 1:
        fault = "has pixels beyond [0, 1]"
    elif 0 < high < _FEWEST_LEVELS / 255:
        fault = f"would look black, with no pixel over {high:.2g}"
    elif _is_lost(image, 65535 if suffix == ".png" else 255):
        fault = f"would look blank, with a range of {high - low:.2g}"
    else:
        return
    raise ValueError(f"{file} cannot hold this image, which {fault}. Write a TIFF, as .tif.")


def _is_tiff(file: Path) -> bool:
    return file.suffix.lower() in (".tif", ".tiff")


def _is_lost(image: np.ndarray, n_levels: int) -> bool:
    # A flat target's synthesis has a range too, of round-off.
    return bool(1e-4 * image.max() < np.ptp(image) < _FEWEST_LEVELS / n_levels)


def write_image(image: np.ndarray, file: Path, is_deep: bool) -> None:
    """Write 8 bits, or more where the format can and the target or the image needs them."""
    is_rgb = image.ndim == 3 and image.shape[2] == 3
    is_deep = is_deep or _is_lost(image, 32) or image.min() < 0 or image.max() > 1
    if _is_tiff(file) and (is_deep or not is_rgb):
        planes = image[..., 0] if image.shape[2:] == (1,) else image
        photometric, layout = (
            "rgb" if is_rgb else "minisblack",
            "contig" if planes.ndim == 3 else None,
        )
        tifffile.imwrite(file, planes, photometric=photometric, planarconfig=layout)
    elif file.suffix.lower() == ".png" and is_deep:
        file.write_bytes(imagecodecs.png_encode(np.rint(image * 65535).astype(np.uint16)))
    else:
        Image.fromarray(np.rint(image * 255).astype(np.uint8)).save(file, lossless=True)
