"""Pillow images, and the file formats that Pillow identifies."""

import re
from collections.abc import Sequence
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from ._raster import NoData, Raster, Unusable, check_pixel_count, choose_frame, plain_raster


def read_with_pillow(file: IO[bytes], frame: int | None) -> Raster:
    with Image.open(file) as picture:
        frames = _frames(picture)
        index = frames[choose_frame(len(frames), frame)]
        if index is not None:
            picture.seek(index)
        check_pixel_count((picture.height, picture.width))
        deep = read_deep(picture, file)
        return deep._replace(orientation=_orientation(picture)) if deep else pillow_raster(picture)


def read_deep(picture: Image.Image, file: IO[bytes]) -> Raster | None:
    """Read a newly opened image that Pillow would misread. Return None for any other."""
    return DEEP_FORMATS[picture.format](picture, file) if picture.format in DEEP_FORMATS else None


def pillow_raster(picture: Image.Image) -> Raster:
    """Return the pixels that a Pillow image holds."""
    check_pixel_count((picture.height, picture.width))
    if picture.mode.startswith(("I", "F")):
        # Pillow widens these formats' 16-bit samples to int32.
        is_widened = picture.format in ("PPM", "PNG") and picture.mode != "F"
        samples = np.array(picture)
        raster = plain_raster(samples.astype(np.uint16) if is_widened else samples)
        if "transparency" in picture.info:
            raster = raster._replace(no_data=NoData(np.array([picture.info["transparency"]]), True))
    elif picture.mode == "P":
        swatch = picture.crop((0, 0, 256, 1))  # It keeps the palette and its transparency.
        swatch.frombytes(bytes(range(256)))
        colors = plain_raster(_shown(swatch))
        palette = np.divide(colors.samples[0], 255, dtype=np.float32)
        raster = colors._replace(samples=np.asarray(picture)[..., None], palette=palette)
    else:
        raster = plain_raster(_shown(picture))
    return raster._replace(orientation=_orientation(picture))


def _shown(picture: Image.Image) -> np.ndarray:
    """Return 8-bit grey or RGB samples, and then alpha if there is any."""
    if picture.mode in ("L", "LA", "RGB", "RGBA") and "transparency" not in picture.info:
        return np.asarray(picture)
    if picture.has_transparency_data:
        return np.asarray(picture.convert("RGBA"))
    return np.asarray(picture.convert("L" if picture.mode == "1" else "RGB"))


def _orientation(picture: Image.Image) -> int | None:
    try:
        return picture.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, TypeError):  # Damaged metadata; viewers ignore it too.
        return None


def _frames(picture: Any) -> Sequence[int | None]:
    """List the frames that are pictures in their own right."""
    count = getattr(picture, "n_frames", 1)
    if count <= 1 or picture.format == "PSD":  # Photoshop's frames are the layers of one picture.
        return [None]
    if picture.format != "MPO":
        return range(count)
    # A camera's JPEG also carries previews, depth maps and gain maps, of which none is declared
    # as a view in a series. Pillow declares nothing, so its frames are known by their size.
    views, first = [], (picture.size, picture.mode)
    for index, entry in enumerate(picture.mpinfo[0xB002]):
        picture.seek(index)
        if (
            "Thumbnail" not in entry["Attribute"]["MPType"]
            and (picture.size, picture.mode) == first
        ):
            views.append(index)
    return views or [0]


# Pillow cuts the samples below to 8 bits, or misreads them. Each reader returns None for a file
# that Pillow reads whole.


def _content(file: IO[bytes], count: int = -1) -> bytes:
    file.seek(0)
    return file.read(count)


def _deep_png(picture: Any, file: IO[bytes]) -> Raster | None:
    depth = _content(file, 25)[24]
    if depth == 8 or picture.mode == "P":
        return None
    decode = imagecodecs.apng_decode if picture.is_animated else imagecodecs.png_decode
    samples = decode(_content(file))
    return plain_raster(samples[picture.tell()] if picture.is_animated else samples)


def _deep_netpbm(picture: Any, file: IO[bytes]) -> Raster | None:
    codec, _, offset, arguments = picture.tile[0]
    size = picture.width * picture.height * {"L": 1, "I": 2, "RGB": 3}.get(picture.mode, 0)
    if codec == "raw" and size and re.match(rb"\s*P[1-7]\s", _content(file)[offset + size :][:9]):
        raise Unusable("holds several pictures, end to end. Save each in a file of its own.")
    if codec == "raw" or picture.mode not in ("L", "I", "RGB"):
        return None
    white, body = arguments[-1], _content(file)[offset:]
    shape = picture.height, picture.width, len(picture.getbands())
    stored = body.split() if codec == "ppm_plain" else np.frombuffer(body, f">u{1 + (white > 255)}")
    return plain_raster(np.array(stored[: np.prod(shape)], np.uint16).reshape(shape), white)


def _deep_jpeg2000(picture: Any, file: IO[bytes]) -> Raster | None:
    content = _content(file)
    start = content.index(b"\xff\x4f\xff\x51")
    # The first component's depth and sign, in the code stream's header.
    is_signed, bits = divmod(content[start + 42] + 1, 128)
    # Only a box of channel definitions can declare alpha.
    is_undeclared = picture.mode in ("LA", "RGBA") and b"cdef" not in content[:start]
    if bits == 8 and not is_signed and not is_undeclared:
        return None
    raster = plain_raster(imagecodecs.jpeg2k_decode(content))
    if is_undeclared or picture.mode == "CMYK":
        raster = raster._replace(alpha=None, n_colors=len(picture.mode.removesuffix("A")))
    return raster._replace(white=raster.white and 2**bits - 1)


def _deep_avif(picture: Any, file: IO[bytes]) -> Raster | None:
    content = _content(file)
    # The flags for 10 and 12 bits, in the codec's configuration.
    flags = content[content.index(b"av1C") + 6]
    if not flags & 0x40:
        return None
    samples = imagecodecs.avif_decode(content, index=picture.tell())
    return plain_raster(samples, 4095 if flags & 0x20 else 1023)


def _refuse_deep(picture: Any, file: IO[bytes]) -> None:
    is_deep = {
        "FITS": lambda: picture.mode != "L",
        "SGI": lambda: _content(file, 4)[3] > 1,
        "DDS": lambda: "BC6" in str(getattr(picture, "pixel_format", "")),
    }
    if picture.format == "FITS" and re.search(rb"NAXIS[3-9] *= *(?!1 )[1-9]", _content(file, 2880)):
        raise Unusable("is a FITS cube. Save each plane as TIFF or PNG.")
    if is_deep[picture.format]():
        raise Unusable(f"is a {picture.format} file of over 8 bits. Save it as TIFF or PNG.")


DEEP_FORMATS: dict[str | None, Any] = {
    "PNG": _deep_png,
    "PPM": _deep_netpbm,
    "JPEG2000": _deep_jpeg2000,
    "AVIF": _deep_avif,
    **dict.fromkeys(("FITS", "SGI", "DDS"), _refuse_deep),
}
