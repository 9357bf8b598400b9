"""Choosing a torch device, and how much work to hand it at once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeAlias

import numpy as np
import torch

from .allocator import keep_freed_memory

Device: TypeAlias = str | torch.device

# Past this, a batch's temporaries outgrow the CPU's cache and the allocator's reuse.
_CPU_BATCH_PIXELS = 24 * 128 * 128
# Past this, a GPU is saturated and larger batches only cost memory.
_GPU_BATCH_PIXELS = 1024 * 128 * 128
# A generous bound on working memory, float64 and pooling included.
_GPU_BYTES_PER_PIXEL = 4096
# With a gradient, the GPU's takes about 2 GB.
_STEADY_CPU_PIXELS, _STEADY_GPU_PIXELS = 32 * 128 * 128, 128 * 128 * 128

_is_steady = ContextVar("is_steady", default=False)


def resolve_device(device: Device) -> torch.device:
    """Turn a ``device`` parameter into a device that exists."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError):
        resolved = None
    if resolved is None or resolved.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {device!r}.")
    if resolved.type == "cpu":
        keep_freed_memory()
    elif (resolved.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device={device!r} is not available: torch {torch.__version__} finds "
            f"{torch.cuda.device_count()} CUDA devices. Use device='cpu' or 'auto'."
        )
    return resolved


def as_tensor(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Put an array on a device, sharing its memory if it can. A mask is dropped."""
    array = np.asarray(array)
    if not array.flags.writeable or min(array.strides) < 0:  # torch takes neither.
        array = array.copy()
    return torch.from_numpy(array).to(device, non_blocking=True)


def batch_pixels(device: torch.device) -> int:
    """Return the number of pixels to process at once."""
    if _is_steady.get():
        return _STEADY_GPU_PIXELS if device.type == "cuda" else _STEADY_CPU_PIXELS
    if device.type != "cuda":
        return _CPU_BATCH_PIXELS
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    free = torch.cuda.mem_get_info(device)[0] + cached
    return min(_GPU_BATCH_PIXELS, free // _GPU_BYTES_PER_PIXEL)


@contextmanager
def steady_batches() -> Iterator[None]:
    """Size batches whatever memory is free, for work that magnifies their round-off."""
    token = _is_steady.set(True)
    try:
        yield
    finally:
        _is_steady.reset(token)


@contextmanager
def plain_torch() -> Iterator[None]:
    """Suspend the caller's autocast and default device, which would change results or fail."""
    with ExitStack() as suspended:
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                suspended.enter_context(torch.autocast(kind, enabled=False))
        if not torch.empty(0).is_cpu:
            suspended.enter_context(torch.device("cpu"))
        yield
