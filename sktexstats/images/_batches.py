"""Stacking images of one shape."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sktexstats._utils import check_int


def check_batch_size(batch_size: int | str) -> int | None:
    return None if batch_size == "auto" else check_int("batch_size, if not 'auto',", batch_size, 1)


def has_gaps(image: np.ndarray) -> bool:
    return isinstance(image, np.ma.MaskedArray) and bool(image.mask.any())


def stack_images(images: Sequence[np.ndarray]) -> np.ndarray:
    """Stack images and keep their masks. A single image is not copied."""
    if any(map(has_gaps, images)):
        return np.ma.stack(images)
    return np.asarray(images[0])[None] if len(images) == 1 else np.array(images)


def batch_by_shape(
    images: Sequence[np.ndarray], batch_size: Callable[[np.ndarray], int]
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield stacks of images of one shape and type, each with its images' indices."""
    alike: dict[object, list[int]] = {}
    for index, image in enumerate(images):
        alike.setdefault((image.shape, image.dtype), []).append(index)
    for indices in alike.values():
        size = max(batch_size(images[indices[0]]), 1)
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            yield batch, stack_images([images[index] for index in batch])
