"""The steerable filters, on the half spectrum of a real image.

A half spectrum has the axes ``(fx >= 0, fy)``. A filter stops at the last ``fx`` that it passes,
so that no transform is spent on zeros.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

import torch
from torch import Tensor

from sktexstats._utils import Shape, shape_cache

Convention: TypeAlias = Literal["simoncelli", "brown"]


def level_shape(shape: Shape, level: int) -> Shape:
    """Return the number of samples at a level; level 1 is the image's own grid."""
    step = 2 ** (level - 1)
    return math.ceil(shape[0] / step), math.ceil(shape[1] / step)


class FilterBank(NamedTuple):
    """The filters for one periodic canvas.

    Under the ``"simoncelli"`` convention the angle is ``atan2(fy, fx)`` and bands carry the
    factor ``(-i) ** (n_orientations - 1)``. Under ``"brown"`` the angle is negated, with no factor.
    """

    shape: Shape
    n_orientations: int
    convention: Convention
    dtype: torch.dtype
    device: torch.device

    @shape_cache
    def highpass(self) -> Tensor:
        radius = torch.hypot(*self._frequencies(1, self.shape[1] // 2 + 1))
        return _highpass(radius, 0).to(self.dtype.to_complex())

    @shape_cache
    def lowpass(self, level: int, power: int) -> Tensor:
        radius = torch.hypot(*self._frequencies(level, self._n_passed(level)))
        return (_lowpass(radius, level - 1) ** power).to(self.dtype.to_complex())

    @shape_cache
    def bands(self, level: int, grid: int) -> Tensor:
        """Return the filters of a level's real and imaginary parts, ``(2, K, fx, fy)``."""
        fx, fy = self._frequencies(grid, self._n_passed(level))
        radius = torch.hypot(fx, fy)
        count, order = self.n_orientations, self.n_orientations - 1
        gain = 2**order * math.factorial(order) / math.sqrt(count * math.factorial(2 * order))
        radial = gain * _lowpass(radius, level - 1) * _highpass(radius, level)

        angles = torch.arange(count, dtype=self.dtype, device=self.device)[:, None, None]
        angles *= math.pi / count if self.convention == "simoncelli" else -math.pi / count
        cosine = (fx * angles.cos() + fy * angles.sin()) / radius.clamp_min(1e-12)
        even = radial * cosine.abs() ** order

        # Each part is even and real, or odd and imaginary; each factor of -i swaps the two.
        filters = torch.zeros((2, *even.shape, 2), dtype=self.dtype, device=self.device)
        turns = order % 4 if self.convention == "simoncelli" else 0
        for part in range(2):
            step = (turns + part) % 4
            response = even * cosine.sign() if step % 2 else even
            filters[part, ..., step % 2] = -response if step in (1, 2) else response
        return torch.view_as_complex(filters)

    def _n_passed(self, level: int) -> int:
        return level_shape(self.shape, level + 1)[1]

    def _frequencies(self, grid: int, n_columns: int) -> tuple[Tensor, Tensor]:
        """Return ``fx`` and ``fy``, in units of the image's Nyquist frequency."""
        n_rows = level_shape(self.shape, grid)[0]
        columns = torch.arange(n_columns, dtype=self.dtype, device=self.device)
        rows = torch.arange(n_rows, dtype=self.dtype, device=self.device)
        rows = (rows + n_rows // 2) % n_rows - n_rows // 2
        return 2 * columns[:, None] / self.shape[1], 2 * rows / self.shape[0]


def _transition(radius: Tensor, index: int) -> Tensor:
    return (radius * 2 ** (index + 1)).clamp(1, 2).log2()


# Both are sines so that each is exactly 0 in its stop band.
def _lowpass(radius: Tensor, index: int) -> Tensor:
    return torch.sin(math.pi / 2 * (1 - _transition(radius, index)))


def _highpass(radius: Tensor, index: int) -> Tensor:
    return torch.sin(math.pi / 2 * _transition(radius, index))
