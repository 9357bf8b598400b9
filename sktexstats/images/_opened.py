"""Images that a user has opened with Pillow, which can lose their depth, sign and masks."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from sktexstats._utils import sidecars_of

from ._decoding import naming_faults, settle
from ._pillow import DEEP_FORMATS, read_deep, read_with_pillow
from ._raster import Raster, Unusable
from ._tiff import read_tiff_page

_REMEDY = "Pass its path, or pass image.copy() to use the pixels as Pillow holds them."


def detach_file(picture: Any, name: str) -> Image.Image | Raster | partial[Raster]:
    """Swap a Pillow image for its file's own pixels, or for a call that reads them.

    This cannot wait, since pickling, for a worker or a cache, makes Pillow read the image.
    """
    filename = getattr(picture, "filename", None)
    path = Path(filename).absolute() if filename else None
    has_sidecars = path is not None and bool(sidecars_of(path))
    if picture.format not in ("TIFF", *DEEP_FORMATS) and not has_sidecars:
        return picture
    with naming_faults(name), _open_again(picture, path) as file:
        # Pillow keeps the depth of grey images, except in some TIFFs.
        may_be_cut = path is not None and len(picture.getbands()) > 1
        if file is None and (picture.format == "TIFF" or may_be_cut):
            raise Unusable(f"has lost its file, from which Pillow may have misread it. {_REMEDY}")
        if file is None:
            return picture
        is_unread = bool(picture.tile) and getattr(picture, "fp", None) is not None
        frame = picture.tell() if getattr(picture, "is_animated", False) else None
        if is_unread and frame is None:
            return partial(_read_later, file.read(), picture.format, path, name)
        if picture.format != "TIFF" and not has_sidecars:
            with Image.open(file) as fresh:
                if read_deep(fresh, file) is None:
                    return picture
        raster = _read(file, picture.format, frame, path)
        if is_unread or _is_unchanged(picture, file, frame):
            return raster
        if raster.samples.dtype != np.uint8 or raster.masks or raster.no_data or raster.calibration:
            raise Unusable(f"has been changed in Pillow, which may have misread it. {_REMEDY}")
        return picture


@contextmanager
def _open_again(picture: Any, path: Path | None) -> Iterator[IO[bytes] | None]:
    """Yield an image's file from its start, if it is still there, and leave the image usable."""
    # After loading, Pillow keeps a stream that the user has opened only in a private attribute.
    streams = (getattr(picture, name, None) for name in ("fp", "_fp"))
    stream: Any = next((x for x in streams if isinstance(x, io.IOBase) and not x.closed), None)
    if stream is not None:
        position = stream.tell()
        stream.seek(0)
        yield stream
        stream.seek(position)
    elif path is not None and path.is_file():
        with path.open("rb") as file:
            yield file
    else:
        yield None


def _read(file: IO[bytes], kind: str, frame: int | None, path: Path | None) -> Raster:
    file.seek(0)
    raster = read_tiff_page(file, frame or 0) if kind == "TIFF" else read_with_pillow(file, frame)
    return settle(raster, path)


def _read_later(content: bytes, kind: str, path: Path | None, name: str) -> Raster:
    with naming_faults(name):
        return _read(io.BytesIO(content), kind, None, path)


def _is_unchanged(picture: Image.Image, file: IO[bytes], frame: int | None) -> bool:
    with Image.open(file) as fresh:
        fresh.seek(frame or fresh.tell())
        return np.array_equal(np.asarray(fresh), np.asarray(picture), equal_nan=picture.mode == "F")
