"""Keeping freed memory in the process, because fresh memory costs more than the arithmetic on it.

A library must not change the allocator's settings, so this only allocates untouched blocks.
"""

from functools import cache

import torch

from .cache import builds_constants


def hold_heap() -> torch.Tensor:
    """Return a block that keeps glibc from giving back the memory now in use, once that is free."""
    keep_freed_memory()
    return _block(30)


@cache
@builds_constants
def keep_freed_memory() -> torch.Tensor:
    """Keep glibc from returning each batch's temporaries to the kernel, which would clear them."""
    # glibc maps and unmaps each block that is larger than the largest it has freed, up to 32 MB.
    _block(31)
    # Keep one block allocated at the top of the heap, so that glibc cannot return the free memory
    # below it.
    return max([_block(30) for _ in range(5)], key=torch.Tensor.data_ptr)


def _block(n_megabytes: int) -> torch.Tensor:
    return torch.empty(n_megabytes * 2**20, dtype=torch.uint8, device="cpu")
