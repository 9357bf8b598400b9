"""Caches: one, bounded in bytes, for constants that depend on a shape, and lazy properties."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar, cast

import cachetools
import torch

from .tracing import is_transformed

MAX_BYTES = 384 * 2**20
# Each entry is charged for its bookkeeping too, which bounds the number of tiny ones.
_ENTRY_BYTES = 4096

constants: cachetools.LRUCache[Any, Any] = cachetools.LRUCache(
    MAX_BYTES, getsizeof=lambda value: value.nbytes + _ENTRY_BYTES
)
_lock = threading.Lock()

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def builds_constants(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a function return plain tensors, which any later call can use.

    A tensor that is built in inference mode cannot enter a gradient. One that is built in a trace
    has no values, and one that is built in a transform belongs to that transform.
    """

    @wraps(function)
    def build(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if not is_transformed():
            with torch.inference_mode(False):
                return function(*args, **kwargs)
        # Traces and transforms act on one thread only.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(function, *args, **kwargs).result()

    return build


def shape_cache(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Cache a function of hashable, positional arguments whose result has ``nbytes``."""
    build = builds_constants(function)
    cached = cachetools.cached(constants, key=lambda *args: (function, *args), lock=_lock)(build)
    return cast(Callable[Parameters, Result], cached)


class lazy(Generic[Result]):
    """A property computed once. Python 3.11's ``cached_property`` locks out all other threads."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type) -> Result:
        if instance is None:
            return cast(Result, self)
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
