"""The one loop over many images: it reads, checks, skips and caches, and holds few at a time."""

import math
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from sktexstats._utils import (
    Memory,
    Transient,
    call_stored,
    check_choice,
    fingerprint,
    is_out_of_memory,
    run_tasks,
)

from ._scales import find_off_scale
from ._sources import Source

# Megabytes of files that are decoded ahead of their turn, with each file counted as at least one.
_READ_AHEAD = 6
# A larger file waits for its turn, so that several large images are never held at once.
_LARGEST_AHEAD = 2
_MOST_DECODERS = 8
# A GPU takes this many times more at once, and has more decoded while it works.
_GPU_GROWTH = 8
_MAX_LISTED = 20


class TooSmall(ValueError):
    """An image has too few pixels for the work."""


class Skipping(NamedTuple):
    """Which faults leave an image out, instead of stopping the work."""

    small: bool = False
    errors: bool = False
    off_scale: bool = False

    @classmethod
    def from_policies(cls, on_small: str, on_error: str) -> "Skipping":
        errors = check_choice("on_error", on_error, ("raise", "skip")) == "skip"
        return cls(check_choice("on_small", on_small, ("raise", "skip")) == "skip", errors, errors)


class Prepared(NamedTuple):
    """What is to be measured of one image."""

    data: Any
    n_pixels: int
    peak: float = 0.0
    """The size of the image's pixels, if its scale is to be checked."""


class Job(NamedTuple):
    """What to do with each image. Each step raises ValueError for an image that it cannot use."""

    read: Callable[[Source], np.ndarray]
    """May run in a thread, ahead of the others."""
    prepare: Callable[[np.ndarray, Source], Prepared]
    measure: Callable[[list[Any], list[str]], Sequence[Any]]
    """From the data and names of several images to a result for each."""
    batch_pixels: int
    """How many prepared pixels to gather for one call of ``measure``."""
    skipping: Skipping = Skipping()
    is_on_gpu: bool = False
    by_shape: bool = False
    """Whether to take images in order of shape, so that like ones share their filters."""

    @property
    def growth(self) -> int:
        return _GPU_GROWTH if self.is_on_gpu else 1


@dataclass
class _Outcome:
    """By each image's position."""

    results: dict[int, Any] = field(default_factory=dict)
    peaks: dict[int, float] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    ran_out_of_memory: bool = False


def stream(
    job: Job,
    sources: Sequence[Source],
    *,
    chunk_size: int = 60,
    description: str = "Measuring",
    n_jobs: int | None = None,
    verbose: int = 0,
    memory: Memory = None,
) -> dict[int, Any]:
    """Return each usable image's result by its position, and warn once about the others."""
    chunk_size *= job.growth
    if job.by_shape and sources[1:]:
        sources = sorted(sources, key=Source.glance)
    if memory is None:  # Stored chunks must be found again under any n_jobs.
        chunk_size = min(chunk_size, math.ceil(len(sources) / joblib.effective_n_jobs(n_jobs)))
    elif fingerprint(partial(job.prepare)) is None:
        # A user's own preparation is done anew, but what follows from its output can be kept.
        job = job._replace(measure=partial(_measure_stored, job.measure, memory))
    chunks = [sources[start : start + chunk_size] for start in range(0, len(sources), chunk_size)]
    outcomes = run_tasks(
        [partial(_run_chunk, job, chunk) for chunk in chunks],
        n_jobs=n_jobs,
        verbose=verbose,
        memory=memory,
        description=description,
        unit="image",
        sizes=[len(chunk) for chunk in chunks],
    )
    results = dict(sorted(entry for outcome in outcomes for entry in outcome.results.items()))
    faults = {key: value for outcome in outcomes for key, value in outcome.faults.items()}
    by_position = {key: value for outcome in outcomes for key, value in outcome.peaks.items()}
    if any(peaks := [by_position[key] for key in results]):
        names, positions = {source.position: source.name for source in sources}, list(results)
        for index, fault in find_off_scale(peaks, [names[key] for key in positions]).items():
            if not job.skipping.off_scale:
                raise ValueError(fault)
            faults[positions[index]] = fault
            del results[positions[index]]
    _report([faults[position] for position in sorted(faults)], len(sources))
    return results


def _measure_stored(
    measure: Callable[..., Any], memory: Memory, data: list[Any], names: list[str]
) -> Any:
    return call_stored(partial(measure, data, names), memory)


def _run_chunk(job: Job, sources: Sequence[Source]) -> _Outcome:
    outcome = _Outcome()

    def skip_or_raise(error: Exception, source: Source) -> None:
        if is_out_of_memory(error):
            outcome.ran_out_of_memory = True
            error = MemoryError(f"There is not enough memory for {source.name}.")
        elif not isinstance(error, OSError | ValueError):
            raise error
        if not (job.skipping.small if isinstance(error, TooSmall) else job.skipping.errors):
            raise error
        outcome.faults[source.position] = str(error)

    def measure(batch: list[tuple[Source, Prepared]]) -> None:
        try:
            found = job.measure([one.data for _, one in batch], [s.name for s, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                return skip_or_raise(error, batch[0][0])
        else:
            for (source, one), result in zip(batch, found, strict=True):
                outcome.results[source.position], outcome.peaks[source.position] = result, one.peak
            return None
        for entry in batch:  # Find the images at fault, and keep the others.
            measure([entry])
        return None

    batch: list[tuple[Source, Prepared]] = []
    n_pixels = 0
    for source, read in _read_ahead(job, sources):
        try:
            batch.append((source, job.prepare(read(), source)))
        except Exception as error:
            skip_or_raise(error, source)
            continue
        n_pixels += batch[-1][1].n_pixels
        if n_pixels >= job.batch_pixels:
            measure(batch)
            batch, n_pixels = [], 0
    if batch:
        measure(batch)
    if outcome.ran_out_of_memory:
        raise Transient(outcome)
    return outcome


def _read_ahead(
    job: Job, sources: Sequence[Source]
) -> Iterator[tuple[Source, Callable[[], np.ndarray]]]:
    """Yield each source with a function that returns its image, or raises its error."""
    if len(sources) == 1 or not any(isinstance(source.item, Path) for source in sources):
        yield from ((source, partial(job.read, source)) for source in sources)
        return
    n_cores = joblib.cpu_count() // (1 if job.is_on_gpu else 2)
    with ThreadPoolExecutor(min(max(n_cores, 1), _MOST_DECODERS)) as decoders:
        pending: deque[tuple[Source, Callable[[], np.ndarray], int]] = deque()
        for source in sources:
            size, read = _megabytes(source.item), partial(job.read, source)
            is_ahead = 0 < size <= _LARGEST_AHEAD * job.growth
            pending.append((source, decoders.submit(read).result if is_ahead else read, size or 1))
            while sum(entry[2] for entry in pending) > _READ_AHEAD * job.growth:
                yield pending.popleft()[:2]
        while pending:
            yield pending.popleft()[:2]


def _megabytes(item: object) -> int:
    size = item.stat().st_size if isinstance(item, Path) and item.is_file() else 0
    return math.ceil(size / 2**20)


def _report(faults: Sequence[str], n_images: int) -> None:
    if not faults:
        return
    listed = "".join(f"\n  {fault}" for fault in faults[:_MAX_LISTED])
    if len(faults) > _MAX_LISTED:
        listed += f"\n  ... and {len(faults) - _MAX_LISTED} more"
    if len(faults) == n_images:
        raise ValueError(f"None of the {n_images} images can be used:{listed}")
    warnings.warn(f"Skipped {len(faults)} of {n_images} images:{listed}", stacklevel=4)
