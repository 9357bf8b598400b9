"""Collections of images, read one at a time."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ._decoding import as_numpy, decode
from ._opened import detach_file
from ._pixels import find_missing, to_float, to_image
from ._raster import MAX_BANDS, Color, Raster

ImageLike: TypeAlias = ArrayLike | Image.Image | str | os.PathLike[str]
"""An array or tensor, a Pillow image or a path."""
Images: TypeAlias = ArrayLike | Iterable["ImageLike | Source"]


class ReadOnDemand(Sequence[np.ndarray]):
    """Arrays that are read from their files each time they are indexed."""

    def __init__(self, read: Callable[[Path], np.ndarray], paths: Sequence[Path]) -> None:
        self._read = read
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ReadOnDemand(self._read, self._paths[index])
        return self._read(self._paths[index])

    def unread(self) -> list[partial[np.ndarray]]:
        """Return for each array the call that reads it."""
        return [partial(self._read, Path(path).absolute()) for path in self._paths]


class Source(NamedTuple):
    """An image that has not been read yet, and anything that belongs with it."""

    item: Any
    name: str
    position: int = 0
    companion: Any = None

    def read_with_gaps(self, color: Color = False, omit_nan: bool = False) -> np.ndarray:
        """Return the image, as a masked array if pixels are missing."""
        return to_image(self.raster(color), self.name, color, omit_nan)

    def glance(self) -> tuple[int, ...]:
        """Return the shape as stored, if an array or the header of a JPEG or PNG tells it."""
        if isinstance(self.item, Path) and self.item.is_file():
            with suppress(Exception), Image.open(self.item, formats=("JPEG", "PNG")) as picture:
                return picture.height, picture.width
        return getattr(self.item, "shape", ())

    def nan_pixels(self, color: Color = False) -> np.ndarray:
        """Return a mask of the pixels that are NaN without being declared missing."""
        raster = self.raster(color)
        is_nan, missing = np.isnan(raster.samples).any(-1), find_missing(raster, to_float(raster))
        return is_nan if missing is None else is_nan & ~missing

    def raster(self, color: Color = False) -> Raster:
        item = self.item() if isinstance(self.item, partial) else self.item
        return decode(item, self.name, color)

    def read(self, color: Color = False) -> np.ndarray:
        """Return the image, for work that needs every pixel."""
        image = self.read_with_gaps(color)
        if np.ma.isMaskedArray(image):
            raise ValueError(
                f"{self.name} has missing pixels, but this needs all of them. Crop or fill it."
            )
        return image


def as_source(item: object, name: str = "The image", position: int = 0) -> Source:
    if isinstance(item, Source):
        return item._replace(position=position)
    if isinstance(item, str | os.PathLike):
        # A worker may have another working directory.
        return Source(Path(item).absolute(), os.fspath(item), position)
    if isinstance(item, Image.Image):
        return Source(detach_file(item, name), name, position)
    return Source(as_numpy(item) if hasattr(item, "detach") else item, name, position)


def list_sources(images: Any, color: Color = False) -> list[Source]:
    """Check that what was passed as `Images` is a collection of them, without reading any file.

    ``color`` is how they will be read, which decides whether an array could be a single image.
    """
    if isinstance(images, str | os.PathLike):
        raise ValueError(
            f"Expected several images but got the one path {os.fspath(images)!r}. Pass [path], "
            "or sktexstats.datasets.load_image_folder(folder).filenames for a folder."
        )
    if isinstance(images, Image.Image):
        raise ValueError("Expected several images but got one Pillow image. Pass [image].")
    if hasattr(images, "filenames"):
        raise ValueError(
            "Expected images but got a whole data set. Pass its .filenames or .images."
        )
    if isinstance(images, Mapping) or not hasattr(images, "__iter__"):
        raise ValueError(
            f"Expected a sequence of arrays, Pillow images or paths; got {type(images).__name__}."
        )
    if isinstance(images, ReadOnDemand):
        images = images.unread()
    elif hasattr(images, "shape"):
        images = _unstack(as_numpy(images), color)
    # Anything but a plain container may hand out one buffer again and again.
    is_plain = isinstance(images, list | tuple | np.ndarray)
    pictures = [item for item in (images if is_plain else ()) if isinstance(item, Image.Image)]
    counts = Counter(map(id, pictures))
    if any(counts[id(item)] > 1 and getattr(item, "is_animated", False) for item in pictures):
        raise ValueError(
            "One Pillow image of several frames is in the list more than once, and can show only "
            "one frame. Pass ImageSequence.Iterator(image) itself, or a copy of each frame."
        )
    sources = (as_source(item, f"Image {index}", index) for index, item in enumerate(images))
    listed = list(sources if is_plain else map(_copy, sources))
    if not listed:
        raise ValueError("Expected at least one image; got none.")
    return listed


def _copy(source: Source) -> Source:
    if isinstance(source.item, Image.Image):
        return source._replace(item=source.raster())
    if isinstance(source.item, Path | partial | Raster):
        return source
    return source._replace(item=as_numpy(source.item).copy())


def _unstack(stack: np.ndarray, color: Color) -> np.ndarray:
    if stack.dtype.kind in "OU":
        return stack[:, 0] if stack.shape[1:] == (1,) else stack
    is_one_image = stack.ndim == 3 and (
        stack.shape[-1] <= 4 or stack.shape[-1] <= MAX_BANDS < stack.shape[1]
    )
    if stack.ndim < 3 or is_one_image:
        hint = " Rows of statistics go to the steps after the transformer." * (stack.ndim == 2)
        raise ValueError(
            f"Expected images of shape (n, h, w) or (n, h, w, 3); got {stack.shape}. "
            f"For a single image, pass [image].{hint}"
        )
    could_be_channels = range(2, MAX_BANDS + 1) if color == "bands" else (3,) if color else ()
    if stack.ndim == 3 and len(stack) in could_be_channels:
        raise ValueError(
            f"With color={color!r}, an array of shape {stack.shape} could be one image of "
            f"{len(stack)} channels, or {len(stack)} grey images. For one image, pass [array]. "
            "For grey images, pass list(array)."
        )
    return stack
