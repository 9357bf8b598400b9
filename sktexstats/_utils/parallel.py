"""Running tasks through joblib, with a progress bar and an optional store of finished work."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypedDict, TypeVar

import joblib
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .store import Memory, call_stored

Result = TypeVar("Result")


class Execution(TypedDict):
    """The parameters that say how work runs, which callers pass on together."""

    n_jobs: int | None
    memory: Memory
    verbose: int


def run_tasks(
    tasks: Sequence[Callable[[], Result]],
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
    memory: Memory = None,
    description: str = "",
    unit: str = "run",
    sizes: Sequence[int] | None = None,
) -> list[Result]:
    """Call each task and return the results in order.

    Tasks carry their own data, as ``functools.partial`` objects. joblib would scatter plain
    arguments over a dask cluster, and scattered data is lost with the worker that held it.
    """
    tasks = [partial(call_stored, task, memory) for task in tasks]
    sizes = sizes or [1] * len(tasks)
    if len(tasks) == 1 or (n_jobs in (None, 1) and joblib.effective_n_jobs(n_jobs) == 1):
        outcomes: Iterable[Result] = (task() for task in tasks)
    else:
        # Some backends return results only all at once. Their bar then fills at the end.
        as_they_come = verbose and get_active_backend()[0].supports_return_generator
        parallel = Parallel(n_jobs, return_as="generator" if as_they_come else "list")
        outcomes = parallel(delayed(task)() for task in tasks)
    if not verbose:
        return list(outcomes)
    results = []
    with tqdm(total=sum(sizes), desc=description, unit=unit) as bar:
        for result, size in zip(outcomes, sizes, strict=True):
            results.append(result)
            bar.update(size)
    return results
