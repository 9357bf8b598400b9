"""Fourier transforms in two passes, which skip empty frequencies and discarded samples."""

import math
from typing import Literal, NamedTuple, TypeAlias

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sktexstats._utils import Shape, is_large, is_transformed, large_empty, map_rows, shape_cache

Boundary: TypeAlias = Literal["wrap", "zero", "reflect", "mirror"]
"""What lies beyond an image's edge.

``"reflect"`` is a short mirror image, in which each line's overall slope runs on. ``"mirror"`` is
a long and plain one. Users cannot choose it: it stands for ``"reflect"`` under regions, because a
line's slope, and the opposite edge, depend on pixels that are far from a region.
"""

_PRODUCT_FREQUENCIES = 44
# A convolution takes long to set up for each new shape, which only a larger job repays.
_PRODUCT_PLANES, _PRODUCT_VALUES = 16, 25_000


def half_spectrum(
    images: Tensor,
    canvas: Shape,
    n_columns: int | None = None,
    *,
    offset: Tensor | None = None,
    boundary: Boundary = "wrap",
) -> Tensor:
    """Transform ``(..., h, w)`` images, less an offset, to ``(..., fx, fy)``.

    They are padded to ``canvas`` by the rule ``boundary``.
    """

    def along_rows(block: Tensor) -> Tensor:
        block = block if offset is None else block - offset
        block = _extend(block, canvas[1], boundary)
        return torch.fft.rfft(block, n=canvas[1], norm="forward")[..., :n_columns]

    def along_columns(block: Tensor) -> Tensor:
        return torch.fft.fft(_extend(block, canvas[0], boundary), n=canvas[0], norm="forward")

    if not is_large(images):
        return along_columns(along_rows(images).mT)
    shape = *images.shape[:-2], n_columns or canvas[1] // 2 + 1, canvas[0]
    spectrum = large_empty(shape, images.new_empty(0, dtype=images.dtype.to_complex()))
    rows = spectrum[..., : images.shape[-2]]
    map_rows(along_rows, images, out=rows.mT)
    return map_rows(along_columns, rows, out=spectrum)


def _extend(lines: Tensor, period: int, boundary: Boundary) -> Tensor:
    """Pad the last axis with its end's mirror image, which fades into its start's mirror image."""
    if boundary in ("wrap", "zero"):  # The transform itself adds any zeros.
        return lines
    padding = _padding(lines.shape[-1], period, lines.dtype.to_real(), lines.device)
    after, before = (lines.index_select(-1, indices) for indices in padding.indices)
    mirrored = torch.addcmul(after, before - after, padding.fade)
    if boundary == "reflect":  # The mirror image of a slope would be a crease.
        slopes = (lines * padding.slope_weights).sum(-1, keepdim=True)
        mirrored = torch.addcmul(mirrored, slopes, padding.uncrease)
    return torch.cat([lines, mirrored], dim=-1)


class _Padding(NamedTuple):
    indices: Tensor
    fade: Tensor
    slope_weights: Tensor
    uncrease: Tensor
    """What turns the padding of a line of slope one from mirror images into continuations."""

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self)


@shape_cache
def _padding(length: int, period: int, dtype: torch.dtype, device: torch.device) -> _Padding:
    places = torch.arange(length, period)
    places = torch.stack([places, places - period])
    indices = torch.minimum(places % (2 * length), (-1 - places) % (2 * length))
    progress = (torch.arange(period - length, dtype=torch.float64) + 0.5) / (period - length)
    # The first and last quarters are pure reflections. The slope turns as gently as it can.
    fade = torch.sin(math.pi / 2 * (2 * progress - 0.5).clamp(0, 1)).square()
    turn = progress - torch.sin(2 * math.pi * progress) / (2 * math.pi)
    uncrease = places[0] - period * turn - indices[0] - (indices[1] - indices[0]) * fade
    centered = torch.arange(length, dtype=torch.float64) - (length - 1) / 2
    weights = centered / centered.square().sum()
    return _Padding(indices.to(device), *(x.to(device, dtype) for x in (fade, weights, uncrease)))


def invert_half_spectrum(spectrum: Tensor, canvas: Shape, shape: Shape) -> Tensor:
    """Invert `half_spectrum`, and keep the top-left ``shape`` samples."""
    rows = invert_columns(spectrum)[..., : shape[0], :]
    del spectrum  # Freed now, its memory is reused while still in the CPU's cache.
    if _product_beats_fft(rows, canvas[1], shape[1]):
        rows = rows.contiguous()  # Likewise for the first pass's own output.
    return invert_rows(rows, canvas[1], shape[1])


def invert_columns(spectrum: Tensor) -> Tensor:
    """The first pass: from ``(..., fx, fy)`` to ``(..., y, fx)``."""
    return torch.fft.ifft(spectrum, norm="forward").mT


def invert_rows(rows: Tensor, period: int, width: int) -> Tensor:
    """The second pass, on any rows: from ``(..., y, fx)`` to the first ``width`` of ``x``."""
    if not _product_beats_fft(rows, period, width):
        return torch.fft.irfft(rows, n=period, norm="forward")[..., :width].contiguous()
    waves = _waves(rows.shape[-1], period, width)
    rows = rows.contiguous()
    parts = torch.view_as_real(rows).view(1, 1, -1, waves.shape[1])
    # A matrix product, written as a strided convolution so that oneDNN computes it: on AMD
    # processors that is twice as fast as torch's matmul.
    planes = torch.nn.functional.conv2d(parts.permute(0, 3, 1, 2), waves, stride=(2, 1))
    return planes.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], width)


def _product_beats_fft(rows: Tensor, period: int, width: int) -> bool:
    if not rows.is_cpu or rows.dtype != torch.complex64 or period < 48 or is_transformed():
        return False
    # A product costs by the frequencies and samples kept; an FFT, by its period and the crop.
    if period % 8 and next_fast_len(period) != period:
        most = 640.0
    elif rows.shape[:-2].numel() >= _PRODUCT_PLANES:
        most = _PRODUCT_FREQUENCIES * min(period / width, 1.5) ** 2
    else:
        return False
    return rows.numel() >= _PRODUCT_VALUES and rows.shape[-1] <= most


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
    zeros = [spectrum.new_zeros((*spectrum.shape[:-1], n_rows - kept))] if n_rows > kept else []
    positive, _, negative = spectrum.split([(kept + 1) // 2, current - kept, kept // 2], -1)
    return torch.cat([positive, *zeros, negative], dim=-1)
