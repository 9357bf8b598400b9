"""Working on large tensors in blocks, so that no temporary is large enough to page-fault."""

import math
import mmap
from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

BLOCK_VALUES = 2**20


def large_empty(shape: Sequence[int], like: Tensor) -> Tensor:
    """Allocate in huge pages, whose first write is six times as fast, and outside the heap."""
    if not like.is_cpu or not hasattr(mmap, "MADV_HUGEPAGE"):
        return like.new_empty(tuple(shape))
    memory = mmap.mmap(-1, math.prod(shape) * like.element_size(), access=mmap.ACCESS_COPY)
    with suppress(OSError):  # The kernel may have none.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=like.dtype).view(*shape)


def is_large(tensor: Tensor) -> bool:
    """Whether blocks would pay. A gradient's graph would hold every temporary all the same."""
    return tensor.is_cpu and tensor.numel() > BLOCK_VALUES and not tensor.requires_grad


def map_rows(function: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    """Apply a function that treats each index of the second last axis on its own."""
    if not is_large(tensor):
        return function(tensor)
    n_rows = tensor.shape[-2]
    step = max(BLOCK_VALUES // 2 * n_rows // tensor.numel(), 1)
    result = None
    for start in range(0, n_rows, step):
        block = function(tensor[..., start : start + step, :])
        if result is None:
            result = large_empty((*block.shape[:-2], n_rows, block.shape[-1]), block)
        result[..., start : start + step, :] = block
    assert result is not None
    return result
