"""An image's spectrum, from which any plane of the pyramid can be drawn."""

import math

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils import Shape, shape_cache

from ._filters import Convention, FilterBank, level_shape

_MAX_JOINT_VALUES = 2**19
# A larger spectrum is filtered band by band, in temporaries that the allocator can reuse.
_MAX_BYTES = 2**22


def half_spectrum(images: Tensor, canvas: Shape, n_columns: int | None = None) -> Tensor:
    """Transform ``(..., h, w)`` images, padded with zeros to ``canvas``, to ``(..., fx, fy)``."""
    rows = torch.fft.rfft(images, n=canvas[1], norm="forward")
    return torch.fft.fft(rows[..., :n_columns].mT, n=canvas[0], norm="forward")


def invert_half_spectrum(spectrum: Tensor, canvas: Shape, shape: Shape) -> Tensor:
    """Invert `half_spectrum`, and keep the top-left ``shape`` samples.

    Two 1-D passes skip the empty frequencies and the discarded rows, which a 2-D FFT cannot.
    """
    rows = torch.fft.ifft(spectrum, norm="forward")[..., : shape[0]].mT
    del spectrum  # Freed now, its memory is reused while still in the CPU's cache.
    if not _product_beats_fft(rows, canvas[1]):
        return torch.fft.irfft(rows, n=canvas[1], norm="forward")[..., : shape[1]].contiguous()
    waves = _waves(rows.shape[-1], canvas[1], shape[1])
    rows = rows.contiguous()
    parts = torch.view_as_real(rows).view(1, 1, -1, waves.shape[1])
    # A matrix product, written as a strided convolution so that oneDNN computes it: on AMD
    # processors that is twice as fast as torch's matmul.
    planes = torch.nn.functional.conv2d(parts.permute(0, 3, 1, 2), waves, stride=(2, 1))
    return planes.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], shape[1])


def _product_beats_fft(rows: Tensor, width: int) -> bool:
    if not rows.is_cpu or rows.dtype != torch.complex64 or width < 48:
        return False
    has_large_factor = next_fast_len(width) != width
    # A convolution takes long to set up, which only a larger job repays.
    return rows.numel() >= 20_000 and rows.shape[-1] <= (640 if has_large_factor else 100)


@shape_cache
def _waves(n_frequencies: int, period: int, n_samples: int) -> Tensor:
    """Return the matrix of a real inverse DFT, on interleaved real and imaginary parts."""
    frequencies = torch.arange(n_frequencies)
    turns = torch.outer(torch.arange(n_samples), frequencies) % period
    circle = torch.arange(period, dtype=torch.float64) * (2 * math.pi / period)
    waves = torch.stack([circle.cos(), -circle.sin()], dim=-1).float()[turns]
    return (waves * mirror_counts(frequencies, period)[:, None]).view(n_samples, -1, 1, 1)


def mirror_counts(frequencies: Tensor, period: int) -> Tensor:
    """Count what each frequency of a half spectrum stands for: itself and, mostly, its mirror."""
    return torch.where(2 * frequencies % period == 0, 1, 2)


def resize_rows(spectrum: Tensor, n_rows: int) -> Tensor:
    """Drop the highest ``fy`` of a half spectrum, or fill them in with zeros."""
    current = spectrum.shape[-1]
    if current == n_rows:
        return spectrum
    kept = min(current, n_rows)
    zeros = spectrum.new_zeros((*spectrum.shape[:-1], n_rows - kept))
    positive, negative = spectrum[..., : (kept + 1) // 2], spectrum[..., current - kept // 2 :]
    return torch.cat([positive, zeros, negative], dim=-1)


def padded_canvas(shape: Shape, n_scales: int) -> Shape:
    """Return the size of an image with at least ``2 ** (n_scales + 1)`` zeros on every side."""
    cell = 2**n_scales

    def padded(side: int) -> int:
        n_cells = math.ceil(side / cell) + 4
        # The published model covers whole cells only. Other sides are free to take a fast size.
        return cell * (n_cells if side % cell == 0 else next_fast_len(n_cells, real=True))

    return padded(shape[0]), padded(shape[1])


class Spectrum:
    """The spectrum of ``(n, h, w)`` images in the corner of a periodic canvas of zeros.

    Planes have no gain and cover the image alone.
    """

    def __init__(
        self, images: Tensor, canvas: Shape, n_orientations: int, convention: Convention
    ) -> None:
        self.shape = images.shape[-2], images.shape[-1]
        self.filters = FilterBank(canvas, n_orientations, convention, images.dtype, images.device)
        self._by_grid = {1: half_spectrum(images, canvas)[:, None]}

    def highpass(self) -> Tensor:
        """Return the high-pass residual, ``(n, 1, h, w)``."""
        return self._filter(self.filters.highpass(), 1)

    def lowpass(self, level: int, power: int = 1) -> Tensor:
        """Return the image after ``power`` passes of a level's low-pass, ``(n, 1, h, w)``."""
        return self._filter(self.filters.lowpass(level, power), level)

    def real_bands(self, level: int) -> Tensor:
        """Return the real part of a level's bands, ``(n, K, h, w)``."""
        return self._filter(self.filters.bands(level, level)[0], level)

    def bands(self, level: int, grid: int) -> tuple[Tensor, Tensor]:
        """Return the real and imaginary parts of a level's bands, sampled on level ``grid``."""
        filters = self.filters.bands(level, grid)
        # One call saves overhead on a small job, and two save cache on a large one.
        if len(self._by_grid[1]) * filters.numel() <= _MAX_JOINT_VALUES:
            real, imag = self._filter(filters[:, None], grid)
            return real, imag
        return self._filter(filters[0], grid), self._filter(filters[1], grid)

    def _filter(self, filters: Tensor, grid: int) -> Tensor:
        n_columns, n_rows = filters.shape[-2:]
        if grid not in self._by_grid:
            passed = level_shape(self.filters.shape, grid + 1)[1]
            self._by_grid[grid] = resize_rows(self._by_grid[1][..., :passed, :], n_rows)
        values = self._by_grid[grid][..., :n_columns, :]
        canvas = level_shape(self.filters.shape, grid)
        shape = level_shape(self.shape, grid)
        if values.is_cpu and filters.ndim == 3 and len(filters) > 1 and values.nbytes > _MAX_BYTES:
            planes = [invert_half_spectrum(values * one, canvas, shape) for one in filters]
            return torch.cat(planes, dim=1)
        return invert_half_spectrum(values * filters, canvas, shape)
