"""Telling when torch follows the operations on a tensor, to differentiate, batch or export them.

Code may then use no memory of its own, and may not depend on the number of images.
"""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual


def is_tracing() -> bool:
    """Whether ``torch.export`` or ``torch.compile`` records a graph, on tensors without values."""
    return torch.compiler.is_compiling()


def is_transformed() -> bool:
    """Whether this runs within a trace, or in a transform of ``torch.func`` such as ``vmap``."""
    # torch has no public test for the transforms.
    return is_tracing() or torch._C._are_functorch_transforms_active()


def is_followed(tensor: Tensor) -> bool:
    """Whether autograd in either mode, a transform or a trace follows this tensor."""
    return tensor.requires_grad or is_transformed() or unpack_dual(tensor).tangent is not None


def add_product(total: Tensor, first: Tensor, second: Tensor, factor: float = 1) -> Tensor:
    """Return ``total + factor * first * second``, which may overwrite ``total``."""
    if is_transformed():  # vmap has no rule for the form that works in place.
        return torch.addcmul(total, first, second, value=factor)
    return total.addcmul_(first, second, value=factor)
