"""The named planes of each pyramid level, computed when first asked for."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor

from sktexstats.pyramid._filters import level_shape
from sktexstats.pyramid._spectrum import Spectrum


class Bands:
    """The complex bands of one level, as separate real planes, which are faster to work on."""

    def __init__(self, real: Tensor, imag: Tensor) -> None:
        self.real = real
        self.imag = imag

    @cached_property
    def _energy(self) -> Tensor:
        return (self.real * self.real).addcmul_(self.imag, self.imag)

    @cached_property
    def inverse_magnitude(self) -> Tensor:
        # The offset is too small to matter, and large enough for a finite gradient at zero.
        return (self._energy + torch.finfo(self.real.dtype).tiny ** 0.6).rsqrt_()

    @cached_property
    def magnitude(self) -> Tensor:
        return self._energy * self.inverse_magnitude

    @cached_property
    def twice_cosine(self) -> Tensor:
        return (self.real * self.inverse_magnitude).mul_(2)


class Level:
    """One level of the pyramid. Each public attribute is a stack of shape ``(n, C, h, w)``.

    A *parent* is the next level's band on this level's grid, and a *doubled* parent has the same
    magnitude and twice the phase.
    """

    def __init__(
        self, images: Tensor, spectrum: Spectrum, number: int, known_bands: Bands | None
    ) -> None:
        self._images = images
        self._spectrum = spectrum
        self._number = number
        self._known_bands = known_bands

    @cached_property
    def _bands(self) -> Bands:
        known = self._known_bands
        if known is None:
            return Bands(*self._spectrum.bands(self._number, self._number))
        return Bands(known.real[..., ::2, ::2].contiguous(), known.imag[..., ::2, ::2].contiguous())

    @cached_property
    def _parents(self) -> Bands:
        return Bands(*self._spectrum.bands(self._number + 1, self._number))

    def _next(self) -> "Level":
        # On an even grid, the next level's bands are every second sample of the parents.
        height, width = level_shape(self._spectrum.filters.shape, self._number)
        known = vars(self).get("_parents") if height % 2 == width % 2 == 0 else None
        return Level(self._images, self._spectrum, self._number + 1, known)

    @property
    def pixels(self) -> Tensor:
        return self._images[:, None]

    @property
    def highpass(self) -> Tensor:
        return self._spectrum.highpass()

    @property
    def lowpass(self) -> Tensor:
        return self._spectrum.lowpass(self._number)

    @property
    def reconstructed(self) -> Tensor:
        """What the pyramid rebuilds from this level and the coarser ones."""
        return self._spectrum.lowpass(self._number, power=2)

    @property
    def real(self) -> Tensor:
        return self._bands.real

    @property
    def imag(self) -> Tensor:
        return self._bands.imag

    @property
    def magnitude(self) -> Tensor:
        return self._bands.magnitude

    @property
    def parent_magnitude(self) -> Tensor:
        return self._parents.magnitude

    @property
    def doubled_real(self) -> Tensor:
        parents = self._parents
        return (parents.twice_cosine * parents.real).sub_(parents.magnitude)

    @property
    def doubled_imag(self) -> Tensor:
        return self._parents.twice_cosine * self._parents.imag


def iterate_levels(images: Tensor, spectrum: Spectrum) -> Iterator[Level]:
    """Yield levels 1, 2, …, letting go of each one's planes in turn."""
    level = Level(images, spectrum, 1, None)
    while True:
        yield level
        level = level._next()
