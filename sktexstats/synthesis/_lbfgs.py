"""Preconditioned L-BFGS.

torch's has no preconditioner, scipy's runs on the CPU alone, and neither lets several problems
share one call of the objective.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.linalg import solve_triangular

# More pairs than this save few steps, and each costs a pass through memory.
_HISTORY = 12
_MAX_BACKTRACKS = 12
_SUFFICIENT_DECREASE = 1e-4
_MOST_ROUND_OFF = 0.2

Preconditioner = Callable[[Tensor], Tensor]


class _InverseHessian:
    """The two-loop recursion in matrix form, which takes a few large products."""

    def __init__(self, like: Tensor, precondition: Preconditioner) -> None:
        self.steps = like.new_empty(_HISTORY, like.numel())
        self.changes = torch.empty_like(self.steps)
        self.products = like.new_zeros(_HISTORY, _HISTORY)
        self.precondition = precondition
        self.scale = like.new_ones(())
        self.count = 0

    def update(self, step: Tensor, change: Tensor) -> None:
        slot = self.count % _HISTORY
        self.steps[slot], self.changes[slot] = step.flatten(), change.flatten()
        self.count += 1
        self.products[: self.count, slot] = self.steps[: self.count] @ self.changes[slot]
        self.scale = self.products[slot, slot] / _dot(change, self.precondition(change))

    def apply(self, gradient: Tensor) -> Tensor:
        steps, changes = self.steps[: self.count], self.changes[: self.count]
        size, flat = len(steps), gradient.flatten()
        # The buffers are rings; the triangular solves need the oldest pair first.
        oldest = self.count % size
        upper = self.products[:size, :size].roll((-oldest, -oldest), (0, 1)).triu()
        first = solve_triangular(upper, (steps @ flat).roll(-oldest)[:, None], upper=True)[:, 0]
        rest = (flat - first.roll(oldest) @ changes).view_as(gradient)
        result = self.precondition(rest).flatten() * self.scale
        residual = upper.diagonal() * first - (changes @ result).roll(-oldest)
        second = solve_triangular(upper.T, residual[:, None], upper=False)[:, 0]
        return result.add_(second.roll(oldest) @ steps).view_as(gradient)


class Descent:
    """Minimises an objective that is never negative. Evaluate it at `trial`, and call `tell`."""

    def __init__(self, start: Tensor, precondition: Preconditioner) -> None:
        self.trial = self.point = self._gradient = self._direction = start
        self.is_stuck = False
        """Whether no step lowers the objective."""
        self._hessian = _InverseHessian(start, precondition)
        self._value: float | None = None
        self._slope, self._length, self._n_backtracks = 0.0, 1.0, 0

    def tell(self, value: float, gradient: Tensor) -> bool:
        """Return whether the trial has become the `point`, and choose the next one."""
        if self._value is not None:
            rise, expected = value - self._value, self._length * self._slope
            if not (rise < _SUFFICIENT_DECREASE * expected or self._is_round_off(rise, gradient)):
                # Go to the minimum of the parabola through what is known; NaN takes the short end.
                self._backtrack(min(0.5, max(0.1, -expected / (2 * (rise - expected)))))
                return False
            step, change = self.trial - self.point, gradient - self._gradient
            if _dot(step, change) > 0:
                self._hessian.update(step, change)
        self.point, self._value, self._gradient = self.trial, value, gradient
        self._aim()
        return True

    def _is_round_off(self, rise: float, gradient: Tensor) -> bool:
        """Whether the slopes at both ends of a step show a fall, which a small rise hides."""
        is_small = rise < _MOST_ROUND_OFF * (self._value or 0)
        return is_small and abs(_dot(gradient, self._direction).item()) < -0.9 * self._slope

    def _aim(self) -> None:
        gradient, hessian = self._gradient, self._hessian
        if hessian.count:
            self._direction = hessian.apply(gradient)
        else:
            # The step that would halve a linear objective.
            uphill = hessian.precondition(gradient)
            self._direction = uphill / _dot(uphill, gradient) * (0.5 * (self._value or 0))
        self._slope = -_dot(gradient, self._direction).item()
        self._length, self._n_backtracks = 1.0, 0
        self._backtrack(1.0)

    def _backtrack(self, factor: float) -> None:
        self._length *= factor
        self._n_backtracks += 1
        if self._slope < 0 and self._n_backtracks <= _MAX_BACKTRACKS:
            self.trial = self.point.sub(self._direction, alpha=self._length)
        elif self._hessian.count:
            self._hessian.count = 0
            self._aim()
        else:
            self.is_stuck = True


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return first.flatten().dot(second.flatten())
