"""Preconditioned L-BFGS within a box.

torch's L-BFGS has no bounds and no preconditioner, and scipy's runs on the CPU alone.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.linalg import solve_triangular

_HISTORY_VALUES = 2**24
_MAX_HISTORY = 100
_MAX_BACKTRACKS = 12
_SUFFICIENT_DECREASE = 1e-4


class _InverseHessian:
    """The two-loop recursion in matrix form, which takes a few large products."""

    def __init__(self, like: Tensor, precondition: Callable[[Tensor], Tensor]) -> None:
        self.capacity = min(max(_HISTORY_VALUES // like.numel(), 8), _MAX_HISTORY)
        self.steps = like.new_zeros(self.capacity, like.numel())
        self.changes = torch.zeros_like(self.steps)
        self.products = like.new_zeros(self.capacity, self.capacity)
        self.precondition = precondition
        self.scale = like.new_ones(())
        self.count = 0

    def update(self, step: Tensor, change: Tensor) -> None:
        slot = self.count % self.capacity
        self.steps[slot], self.changes[slot] = step, change
        self.count += 1
        self.products[: self.count, slot] = self.steps[: self.count] @ change
        self.scale = self.products[slot, slot] / change.dot(self.precondition(change))

    def apply(self, gradient: Tensor) -> Tensor:
        steps, changes = self.steps[: self.count], self.changes[: self.count]
        size = len(steps)
        # The buffers are rings; the triangular solves need the oldest pair first.
        oldest = self.count % size
        upper = self.products[:size, :size].roll((-oldest, -oldest), (0, 1)).triu()
        first = solve_triangular(upper, (steps @ gradient).roll(-oldest)[:, None], upper=True)[:, 0]
        result = self.scale * self.precondition(gradient - first.roll(oldest) @ changes)
        residual = upper.diagonal() * first - (changes @ result).roll(-oldest)
        second = solve_triangular(upper.T, residual[:, None], upper=False)[:, 0]
        return result + second.roll(oldest) @ steps


def minimize(
    objective: Callable[[Tensor], Tensor],
    start: Tensor,
    bounds: tuple[float, float],
    precondition: Callable[[Tensor], Tensor],
) -> Iterator[Tensor]:
    """Yield the start and then each better point, until no step lowers the objective.

    The objective's latest call was always at the point yielded. It must not be negative.
    """
    point = start.clamp(*bounds).requires_grad_()
    loss = objective(point)
    yield point.detach()
    (gradient,) = torch.autograd.grad(loss, point)
    point, value = point.detach(), loss.item()
    del loss  # A loss holds its graph, and with it every plane of the pyramid.
    hessian = _InverseHessian(point, precondition)
    while True:
        blocked = torch.where(gradient > 0, point <= bounds[0], point >= bounds[1])
        free_gradient = gradient.masked_fill(blocked, 0)
        if hessian.count:
            direction = -hessian.apply(free_gradient).masked_fill_(blocked, 0)
        else:
            # The step that would halve a linear objective.
            direction = precondition(free_gradient).masked_fill(blocked, 0)
            direction *= -0.5 * value / direction.dot(free_gradient).clamp_min(1e-30)

        found = _line_search(objective, point, value, gradient, direction, bounds)
        if found is None:
            if not hessian.count:
                return
            hessian.count = 0
            continue
        new_point, loss = found
        yield new_point.detach()
        (new_gradient,) = torch.autograd.grad(loss, new_point)
        step = new_point.detach() - point
        change = (new_gradient - gradient).masked_fill_(step == 0, 0)
        if step.dot(change) > 0:
            hessian.update(step, change)
        point, value, gradient = new_point.detach(), loss.item(), new_gradient
        del found, loss


def _line_search(
    objective: Callable[[Tensor], Tensor],
    point: Tensor,
    value: float,
    gradient: Tensor,
    direction: Tensor,
    bounds: tuple[float, float],
) -> tuple[Tensor, Tensor] | None:
    slope, length = gradient.dot(direction).item(), 1.0
    for _ in range(_MAX_BACKTRACKS if slope < 0 else 0):
        trial = point.add(direction, alpha=length).clamp_(*bounds).requires_grad_()
        loss = objective(trial)
        rise = loss.item() - value
        if rise < _SUFFICIENT_DECREASE * length * slope:
            return trial, loss
        del loss
        # Go to the minimum of the parabola through what is known; NaN takes the short end.
        length *= min(0.5, max(0.1, -length * slope / (2 * (rise - length * slope))))
    return None
