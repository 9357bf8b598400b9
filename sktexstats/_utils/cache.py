"""One cache, bounded in bytes, for constants that depend on an image's shape."""

import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import cachetools
import torch

MAX_BYTES = 384 * 2**20
# Each entry is charged for its bookkeeping too, which bounds the number of tiny ones.
_ENTRY_BYTES = 4096

constants: cachetools.LRUCache[Any, Any] = cachetools.LRUCache(
    MAX_BYTES, getsizeof=lambda value: value.nbytes + _ENTRY_BYTES
)
_lock = threading.Lock()

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def shape_cache(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Cache a function of hashable, positional arguments whose result has ``nbytes``."""
    # A tensor first built in inference mode could not enter a gradient later.
    build = torch.inference_mode(False)(function)
    cached = cachetools.cached(constants, key=lambda *args: (function, *args), lock=_lock)(build)
    return cast(Callable[Parameters, Result], cached)
