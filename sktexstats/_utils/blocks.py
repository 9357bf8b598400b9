"""Working on large tensors in blocks and reused memory, so that little of it page-faults."""

import math
import mmap
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from .tracing import is_followed

BLOCK_VALUES = 2**20
_MAX_SPARE_BYTES = 320 * 2**20

# Memory that tensors have let go of, by size, for the next image of the same shape.
_spare: dict[int, mmap.mmap] = {}


def large_empty(shape: Sequence[int], like: Tensor) -> Tensor:
    """Allocate outside the heap, and in huge pages, whose first write is much faster."""
    if not like.is_cpu or not hasattr(mmap, "MADV_HUGEPAGE"):
        return like.new_empty(tuple(shape))
    n_bytes = math.prod(shape) * like.element_size()
    memory = _spare.pop(n_bytes, None)
    if memory is None:
        _spare.clear()
        memory = mmap.mmap(-1, n_bytes, access=mmap.ACCESS_COPY)
        with suppress(OSError):  # The kernel may have none.
            memory.madvise(mmap.MADV_HUGEPAGE)
    owner = np.frombuffer(memory, np.uint8)
    weakref.finalize(owner, _keep_spare, memory).atexit = False
    return torch.from_numpy(owner).view(like.dtype).view(*shape)


def _keep_spare(memory: mmap.mmap) -> None:
    if sum(list(_spare)) + len(memory) <= _MAX_SPARE_BYTES:
        _spare[len(memory)] = memory


def even_runs(count: int, most: int) -> list[slice]:
    """Split a count into the fewest runs of at most ``most``, about equally long."""
    size = math.ceil(count / math.ceil(count / most))
    return [slice(start, start + size) for start in range(0, count, size)]


def is_large(tensor: Tensor) -> bool:
    """Whether blocks would pay. A gradient's graph would hold every temporary all the same."""
    return tensor.is_cpu and not is_followed(tensor) and tensor.nbytes > 8 * BLOCK_VALUES


def map_rows(
    function: Callable[[Tensor], Tensor], tensor: Tensor, out: Tensor | None = None
) -> Tensor:
    """Apply a function that treats each index of the second last axis on its own."""
    if out is None and not is_large(tensor):
        return function(tensor)
    n_rows = tensor.shape[-2]
    step = max(BLOCK_VALUES // 2 * n_rows // tensor.numel(), 1)
    for start in range(0, n_rows, step):
        block = function(tensor[..., start : start + step, :])
        if out is None:
            out = large_empty((*block.shape[:-2], n_rows, block.shape[-1]), block)
        out[..., start : start + step, :] = block
    assert out is not None
    return out
