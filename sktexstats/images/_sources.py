"""Collections of images, read one at a time."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from ._files import file_to_image, pillow_to_image
from ._pixels import MAX_CHANNELS, array_to_image, as_numpy

Images: TypeAlias = Any
"""An array or tensor of images, or a sequence of arrays, Pillow images or paths."""

_READ_AHEAD = 6


class Source(NamedTuple):
    """An image that has not been read yet."""

    item: Any
    name: str
    position: int = 0

    def read(self, *, color: bool = False) -> np.ndarray:
        if isinstance(self.item, Path):
            return file_to_image(self.item, self.name, color=color)
        if isinstance(self.item, Image.Image):
            return pillow_to_image(self.item, self.name, color=color)
        return array_to_image(self.item, self.name, color=color)


def as_source(item: Any, name: str = "The image", position: int = 0) -> Source:
    if isinstance(item, Source):
        return item._replace(position=position)
    if isinstance(item, str | os.PathLike):
        # A worker may have another working directory.
        return Source(Path(item).absolute(), os.fspath(item), position)
    return Source(as_numpy(item) if hasattr(item, "detach") else item, name, position)


def list_sources(images: Images) -> list[Source]:
    """Check that ``images`` is a collection of images, without reading any."""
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
    if hasattr(images, "shape"):
        images = _unstack(as_numpy(images))
    sources = [as_source(item, f"Image {index}", index) for index, item in enumerate(images)]
    if not sources:
        raise ValueError("Expected at least one image; got none.")
    return sources


def _unstack(stack: np.ndarray) -> np.ndarray:
    if stack.dtype.kind in "OU":
        return stack[:, 0] if stack.shape[1:] == (1,) else stack
    if stack.ndim < 3 or (stack.ndim == 3 and stack.shape[-1] <= MAX_CHANNELS):
        raise ValueError(
            f"Expected images of shape (n, h, w) or (n, h, w, 3); got {stack.shape}. "
            "For a single image, pass [image]."
        )
    return stack


def read_ahead(sources: Sequence[Source], *, color: bool = False) -> Iterator[tuple[Source, Any]]:
    """Yield each source with a function that returns its image, or raises its error.

    Files are decoded in a thread, a few images ahead of the caller's work.
    """
    if len(sources) == 1 or not any(isinstance(source.item, Path) for source in sources):
        yield from ((source, partial(source.read, color=color)) for source in sources)
        return
    with ThreadPoolExecutor(1) as decoder:
        pending: deque[tuple[Source, Any]] = deque()
        for source in sources:
            pending.append((source, decoder.submit(source.read, color=color).result))
            if len(pending) > _READ_AHEAD:
                yield pending.popleft()
        while pending:
            yield pending.popleft()
