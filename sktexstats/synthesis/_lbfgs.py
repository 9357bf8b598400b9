"""Preconditioned L-BFGS.

torch's has no preconditioner, scipy's runs on the CPU alone, and neither lets several problems
share one call of the objective.

A direction is a sum of known vectors, whose factors follow from their inner products. So the device
takes two matrix products a step, and the host, which waits for it once, does all the rest.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

# More pairs than this save few steps, and each costs a pass through memory.
_HISTORY = 12
# The pair on trial needs a place too.
_SLOTS = _HISTORY + 1
_MAX_BACKTRACKS = 12
_SUFFICIENT_DECREASE = 1e-4
_MOST_ROUND_OFF = 0.2


class Descent:
    """Minimises an objective that is never negative.

    Evaluate it at `trial`, hand its gradient to `probe`, and its value and the products to `tell`.
    """

    def __init__(self, start: Tensor, precondition: Callable[[Tensor], Tensor]) -> None:
        self.trial = self.point = self._direction = start
        self.is_stuck = False
        """Whether no step lowers the objective."""
        self._precondition = precondition
        # The steps, the preconditioned changes of the gradient, and the preconditioned gradient.
        self._basis = start.new_zeros(2 * _SLOTS + 1, *start.shape)
        self._gradient = self._uphill = torch.zeros_like(start)
        self._probed = self._gradient, self._uphill
        self._slots: list[int] = []
        """Those of the kept pairs, oldest first."""
        self._by_change = np.zeros((2 * _SLOTS + 1, _SLOTS))
        self._by_gradient = np.zeros(2 * _SLOTS + 1)
        self._value: float | None = None
        self._slope, self._length, self._n_backtracks = 0.0, 1.0, 0

    @property
    def _free_slot(self) -> int:
        return min(set(range(_SLOTS)).difference(self._slots))

    def probe(self, gradient: Tensor) -> Tensor:
        """Return the basis's products with the trial's gradient, and then with its change."""
        slot, basis, uphill = self._free_slot, self._basis, self._precondition(gradient)
        torch.sub(self.trial, self.point, out=basis[slot])
        torch.sub(uphill, self._uphill, out=basis[_SLOTS + slot])
        basis[-1], self._probed = uphill, (gradient, uphill)
        vectors = torch.stack([gradient, gradient - self._gradient])
        return (vectors.flatten(1) @ basis.flatten(1).T).flatten()

    def tell(self, value: float, products: np.ndarray) -> bool:
        """Return whether the trial has become the `point`, and choose the next one."""
        slot, (by_gradient, by_change) = self._free_slot, products.reshape(2, -1)
        if self._value is not None:
            rise, expected = value - self._value, self._length * self._slope
            # The slopes at both ends of a step can show a fall that round-off hides.
            is_flat = abs(by_gradient[slot]) < -0.9 * expected
            is_round_off = is_flat and rise < _MOST_ROUND_OFF * self._value
            if not (rise < _SUFFICIENT_DECREASE * expected or is_round_off):
                # Go to the minimum of the parabola through what is known; NaN takes the short end.
                self._backtrack(min(0.5, max(0.1, -expected / (2 * (rise - expected)))))
                return False
            if by_change[slot] > 0 and by_change[_SLOTS + slot] > 0:
                self._slots = [*self._slots, slot][-_HISTORY:]
                self._by_change[:, slot] = by_change
        self.point, self._value, self._by_gradient = self.trial, value, by_gradient
        self._gradient, self._uphill = self._probed
        self._aim()
        return True

    def _aim(self) -> None:
        if self._slots:
            factors = self._find_factors()
            self._slope = -float(factors @ self._by_gradient)
            on_device = torch.from_numpy(factors).to(self.point, non_blocking=True)
            self._direction = (on_device @ self._basis.flatten(1)).view_as(self.point)
        else:
            # The step that would halve a linear objective.
            steepness = float(self._by_gradient[-1])
            self._slope = -0.5 * (self._value or 0) * (steepness > 0)
            self._direction = self._uphill / (steepness or 1) * -self._slope
        self._length, self._n_backtracks = 1.0, 0
        self._backtrack(1.0)

    def _find_factors(self) -> np.ndarray:
        """Run the two-loop recursion, in matrix form."""
        steps = np.array(self._slots)
        changes = steps + _SLOTS
        upper, shared = (np.triu(self._by_change[rows][:, steps]) for rows in (steps, changes))
        shared += np.triu(shared, 1).T
        scale = upper[-1, -1] / shared[-1, -1]
        first = np.linalg.solve(upper, self._by_gradient[steps])
        residual = upper.diagonal() * first - scale * (self._by_gradient[changes] - shared @ first)
        factors = np.zeros_like(self._by_gradient)
        factors[steps], factors[changes] = np.linalg.solve(upper.T, residual), -scale * first
        factors[-1] = scale
        return factors

    def _backtrack(self, factor: float) -> None:
        self._length *= factor
        self._n_backtracks += 1
        if self._slope < 0 and self._n_backtracks <= _MAX_BACKTRACKS:
            self.trial = self.point.sub(self._direction, alpha=self._length)
        elif self._slots:
            self._slots = []
            self._aim()
        else:
            self.is_stuck = True
