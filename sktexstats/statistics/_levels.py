"""The named planes of each pyramid level, computed when first asked for."""

from collections.abc import Iterator

from torch import Tensor

from sktexstats._utils import lazy
from sktexstats.pyramid import Spectrum, level_shape

from ._kernels import Bands

# Linear filterings, which have no mean if the image has none and wraps.
FILTERED_PLANES = ("highpass", "lowpass", "reconstructed", "real", "imag")


class Level:
    """One level of the pyramid. Each public attribute is a stack of shape ``(n, C, h, w)``.

    A *parent* is the next level's band on this level's grid. The *doubled* planes are the
    parents', with twice their phase.
    """

    def __init__(
        self, images: Tensor, spectrum: Spectrum, number: int, known_bands: Bands | None
    ) -> None:
        self._images = images
        self._spectrum = spectrum
        self._number = number
        self._known_bands = known_bands

    @lazy
    def _bands(self) -> Bands:
        return self._known_bands or Bands(*self._spectrum.bands(self._number, self._number))

    @lazy
    def _parents(self) -> Bands:
        return Bands(*self._spectrum.bands(self._number + 1, self._number))

    def _next(self) -> "Level":
        # On an even grid, the next level's bands are every second sample of the parents.
        height, width = level_shape(self._spectrum.filters.shape, self._number)
        known = None
        if "_parents" in vars(self) and height % 2 == width % 2 == 0:
            parts = self._parents.real, self._parents.imag
            known = Bands(*(part[..., ::2, ::2].contiguous() for part in parts))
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
        return self._bands.magnitude()

    @property
    def parent_magnitude(self) -> Tensor:
        return self._parents.magnitude()

    @property
    def doubled_real(self) -> Tensor:
        return self._parents.doubled_real()

    @property
    def doubled_imag(self) -> Tensor:
        return self._parents.doubled_imag()


def iterate_levels(images: Tensor, spectrum: Spectrum) -> Iterator[Level]:
    """Yield levels 1, 2, …, letting go of each one's planes in turn."""
    level = Level(images, spectrum, 1, None)
    while True:
        yield level
        level = level._next()
