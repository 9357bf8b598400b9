"""The steerable pyramid as a torch module."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import Shape, check_int, is_large, plain_torch

from ._filters import Filter, FilterBank
from ._fourier import half_spectrum, invert_half_spectrum, resize_rows
from ._spectrum import Spectrum

MAX_SCALES = 11
MAX_ORIENTATIONS = 32


def check_image_size(shape: Shape, n_scales: int, name: str = "The image") -> None:
    """Refuse an image whose low-pass residual would be under four samples wide."""
    least = 2 ** (n_scales + 2)
    if min(shape) < least:
        raise ValueError(
            f"{name} is {shape[0]}×{shape[1]} pixels, but n_scales={n_scales} needs at least "
            f"{least}×{least}. Lower n_scales or use a larger image."
        )


def check_tensor(images: object, n_scales: int) -> Tensor:
    """Check the input of a torch module, and return it in float32 or float64."""
    if isinstance(images, Tensor) and images.dtype in (torch.float16, torch.bfloat16):
        images = images.float()  # As a layer under autocast gives them.
    if not isinstance(images, Tensor) or images.dtype not in (torch.float32, torch.float64):
        found = images.dtype if isinstance(images, Tensor) else type(images).__name__
        raise TypeError(f"images must be a float32 or float64 torch tensor; got {found}.")
    if images.ndim < 2 or not images.numel():
        raise ValueError(f"images must have the shape (..., h, w); got {tuple(images.shape)}.")
    check_image_size((images.shape[-2], images.shape[-1]), n_scales)
    return images if torch.is_grad_enabled() else images.detach()


class PyramidCoefficients(NamedTuple):
    """The planes of a steerable pyramid."""

    highpass: Tensor
    """The high-pass residual, of shape ``(..., h, w)``."""
    bands: list[Tensor]
    """A tensor a level, finest first, of shape ``(..., n_orientations, h_level, w_level)``."""
    lowpass: Tensor
    """The low-pass residual, half the size of the last level."""


class SteerablePyramid(torch.nn.Module):
    """A batched, differentiable steerable pyramid for images of any size.

    The image wraps at its edges. Each level has half the samples of the one before, rounded up,
    and no gain. Orientation ``k`` passes frequencies near the angle ``k * pi / n_orientations``,
    clockwise from the horizontal: band 0 responds to vertical stripes.

    Parameters
    ----------
    n_scales : int, default=4
        Number of levels. Both sides of an image need ``2 ** (n_scales + 2)`` pixels.
    n_orientations : int, default=4
        Number of bands a level. A complex pyramid needs at least two.
    is_complex : bool, default=True
        Whether bands are complex. The real pyramid is their real part.

    See Also
    --------
    sktexstats.statistics.TextureStatistics : Statistics of tensors, with gradients.
    sktexstats.plotting.plot_pyramid : Draw its planes.

    Examples
    --------
    >>> import torch
    >>> from sktexstats.pyramid import SteerablePyramid
    >>> images = torch.rand(2, 65, 100)
    >>> pyramid = SteerablePyramid(n_scales=3)
    >>> coefficients = pyramid(images)
    >>> coefficients.bands[1].shape
    torch.Size([2, 4, 33, 50])
    >>> torch.allclose(pyramid.reconstruct(coefficients), images, atol=1e-5)
    True
    """

    def __init__(
        self, n_scales: int = 4, n_orientations: int = 4, *, is_complex: bool = True
    ) -> None:
        super().__init__()
        self.n_scales = check_int("n_scales", n_scales, 1, MAX_SCALES)
        self.n_orientations = check_int(
            "n_orientations", n_orientations, 2 if is_complex else 1, MAX_ORIENTATIONS
        )
        self.is_complex = is_complex

    @plain_torch()
    def forward(self, images: Tensor) -> PyramidCoefficients:
        """Decompose images.

        Parameters
        ----------
        images : Tensor of shape (..., h, w)
            float32 or float64, on any device.

        Returns
        -------
        PyramidCoefficients
        """
        images = check_tensor(images, self.n_scales)
        shape = images.shape[-2], images.shape[-1]
        spectrum = Spectrum(images.reshape(-1, 1, *shape), shape, self.n_orientations, "simoncelli")

        def draw(stack: Filter) -> Tensor:
            parts = spectrum.planes(stack)
            planes = torch.complex(*parts) if len(parts) == 2 else parts[0]
            return planes.reshape(*images.shape[:-2], *planes.shape[2:])

        highpass, *bands, lowpass = map(draw, self._filters((0, 1) if self.is_complex else (0,)))
        return PyramidCoefficients(highpass.squeeze(-3), bands, lowpass.squeeze(-3))

    def _filters(self, parts: tuple[int, ...]) -> list[Filter]:
        orientations, last = tuple(range(self.n_orientations)), self.n_scales + 1
        bands = [Filter("bands", level, level, 1, orientations, parts) for level in range(1, last)]
        return [Filter("highpass", 1, 1), *bands, Filter("lowpass", last, last)]

    @plain_torch()
    def reconstruct(self, coefficients: PyramidCoefficients) -> Tensor:
        """Rebuild images from their coefficients.

        Parameters
        ----------
        coefficients : PyramidCoefficients
            As `forward` returns them, changed or not.

        Returns
        -------
        Tensor of shape (..., h, w)
        """
        highpass, bands, lowpass = coefficients
        if [level.shape[-3] for level in bands] != [self.n_orientations] * self.n_scales:
            raise ValueError(
                f"coefficients must have {self.n_scales} levels of {self.n_orientations} bands."
            )
        shape = highpass.shape[-2], highpass.shape[-1]
        bank = FilterBank(shape, self.n_orientations, "simoncelli", highpass.dtype, highpass.device)

        def project(planes: Tensor, stack: Filter) -> Tensor:
            if is_large(planes) and len(stack.orientations) > 1:  # Band by band, to save memory.
                bands = zip(planes.split(1, -3), stack.orientations, strict=True)
                parts = (project(band, stack._replace(orientations=(k,))) for band, k in bands)
                return reduce(Tensor.add_, parts)
            grid = planes.shape[-2], planes.shape[-1]
            spectra = half_spectrum(planes, grid, bank.n_passed(stack))
            return (spectra * bank.whole(stack)[0].conj()).sum(-3)

        def add(coarse: Tensor, fine: Tensor) -> Tensor:
            missing = fine.shape[-2] - coarse.shape[-2]
            widened = resize_rows(coarse, fine.shape[-1])
            return fine + torch.nn.functional.pad(widened, (0, 0, 0, missing))

        planes = [highpass.unsqueeze(-3), *(level.real for level in bands), lowpass.unsqueeze(-3)]
        coarse_first = map(project, planes[::-1], self._filters((0,))[::-1])
        return invert_half_spectrum(reduce(add, coarse_first), shape, shape)
