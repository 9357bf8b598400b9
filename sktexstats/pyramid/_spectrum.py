"""An image's spectrum, from which any plane of the pyramid can be drawn."""

import math

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils.checks import Shape

from ._filters import Convention, FilterBank, level_shape


def half_spectrum(images: Tensor, canvas: Shape, n_columns: int | None = None) -> Tensor:
    """Transform ``(..., h, w)`` images, padded with zeros to ``canvas``, to ``(..., fx, fy)``."""
    rows = torch.fft.rfft(images, n=canvas[1], norm="forward")
    return torch.fft.fft(rows[..., :n_columns].mT, n=canvas[0], norm="forward")


def invert_half_spectrum(spectrum: Tensor, canvas: Shape, shape: Shape) -> Tensor:
    """Invert `half_spectrum`, and keep the top-left ``shape`` samples.

    Two 1-D passes skip the empty frequencies and the discarded rows, which a 2-D FFT cannot.
    """
    rows = torch.fft.ifft(spectrum, norm="forward")[..., : shape[0]].mT
    return torch.fft.irfft(rows, n=canvas[1], norm="forward")[..., : shape[1]].contiguous()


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
        self._values = half_spectrum(images, canvas)[:, None]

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
        real, imag = self._filter(self.filters.bands(level, grid)[:, None], grid)
        return real, imag

    def _filter(self, filters: Tensor, grid: int) -> Tensor:
        n_columns, n_rows = filters.shape[-2:]
        filtered = resize_rows(self._values[..., :n_columns, :], n_rows) * filters
        canvas = level_shape(self.filters.shape, grid)
        return invert_half_spectrum(filtered, canvas, level_shape(self.shape, grid))
