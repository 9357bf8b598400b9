"""Working through many images without holding them: chunks, batches and skipped files."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from sktexstats._utils.checks import Shape, check_int
from sktexstats._utils.parallel import Memory, run_tasks

from ._sources import Source

Result = TypeVar("Result")

_MAX_LISTED = 20


def map_chunks(
    function: Callable[[Sequence[Source]], Result],
    sources: Sequence[Source],
    *,
    chunk_size: int,
    description: str,
    n_jobs: int | None,
    verbose: int,
    memory: Memory = None,
) -> list[Result]:
    """Apply a function to consecutive chunks of sources, and return the results in order."""
    if memory is None:  # Stored chunks must be found again under any n_jobs.
        chunk_size = min(chunk_size, math.ceil(len(sources) / joblib.effective_n_jobs(n_jobs)))
    chunks = [sources[start : start + chunk_size] for start in range(0, len(sources), chunk_size)]
    tasks = [
        partial(_apply, function, chunk, None if memory is None else _digest_files(chunk))
        for chunk in chunks
    ]
    return run_tasks(
        tasks,
        n_jobs=n_jobs,
        verbose=verbose,
        memory=memory,
        description=description,
        unit="image",
        sizes=[len(chunk) for chunk in chunks],
    )


def _apply(
    function: Callable[[Sequence[Source]], Result], chunk: Sequence[Source], digest: Any
) -> Result:
    # ``digest`` is here to be hashed: a stored result must not outlive a change to its files.
    return function(chunk)


def _digest_files(chunk: Sequence[Source]) -> list[str]:
    digests = []
    for path in (source.item for source in chunk if isinstance(source.item, Path)):
        try:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:  # Reading the image will report it.
            digests.append(repr(error))
    return digests


def check_batch_size(batch_size: int | str) -> int | None:
    return None if batch_size == "auto" else check_int("batch_size, if not 'auto',", batch_size, 1)


def batch_by_shape(
    images: Iterable[np.ndarray],
    batch_size: int | None,
    batch_pixels: int,
    output_shape: Shape | None = None,
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Stack images of one shape and type, and yield each stack with its images' positions.

    A stack has ``batch_size`` images or, if that is None, about ``batch_pixels`` pixels, in
    its images or in their outputs.
    """
    waiting: dict[Any, dict[int, np.ndarray]] = {}

    def release(key: Any) -> tuple[list[int], np.ndarray]:
        batch = waiting.pop(key)
        return list(batch), np.stack(list(batch.values()))

    for position, image in enumerate(images):
        key = image.shape, image.dtype
        waiting.setdefault(key, {})[position] = image
        n_pixels = max(image.size, math.prod(output_shape or ()))
        if len(waiting[key]) >= (batch_size or batch_pixels // n_pixels):
            yield release(key)
        elif len(waiting) > 16:  # Many different shapes would otherwise pile up.
            yield release(next(iter(waiting)))
    while waiting:
        yield release(next(iter(waiting)))


def report_skipped(reasons: Sequence[str], n_images: int) -> None:
    """Warn once about the images that were left out, or fail if all of them were."""
    if not reasons:
        return
    listed = "".join(f"\n  {reason}" for reason in reasons[:_MAX_LISTED])
    if len(reasons) > _MAX_LISTED:
        listed += f"\n  ... and {len(reasons) - _MAX_LISTED} more"
    if len(reasons) == n_images:
        raise ValueError(f"None of the {n_images} images can be used:{listed}")
    warnings.warn(f"Skipped {len(reasons)} of {n_images} images:{listed}", stacklevel=3)
