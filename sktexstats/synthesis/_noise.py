"""The noise that a synthesis starts from, whose shape its steps and its probes share."""

from typing import Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.fft import irfft2, rfft2

from sktexstats._utils import Shape

from ._spectra import filtered, mixed, principal_power, radii, standard_spectrum
from ._target import Target, channel_mix, region_means, spread

Start: TypeAlias = Literal["spectral", "pink", "round", "white"]
"""The start's spectrum: the target's; a photograph's; flat but for its corners; or flat."""

# Flat parts must be able to move too, by this share of the usual step.
_LEAST_STEP = 0.2
# Clipping a nearly grey image would otherwise move its colours further than any step.
_LEAST_CHROMA_STEP = 0.03
# Stronger noise would turn some of a scene's edges the wrong way round, for good.
_POOLED_CONTRAST = 0.4
_LAYOUT_ROUNDS = 10


class Noise:
    """Turns white noise into noise of a target's contrast, and of its colours and spectrum.

    Only a ``"spectral"`` one looks at the target's image. The others know its chosen statistics.
    """

    def __init__(self, target: Target, shape: Shape, kind: Start, tiles: bool) -> None:
        self._target, self._shape, self._kind = target, shape, kind
        mix, tensor = channel_mix(target.table), target.values.new_tensor
        self._unmix = tensor(np.linalg.inv(mix)) if target.table.opponent else None
        means, contrasts = _moment_maps(target, shape)
        self.mean, self._contrast = mixed(self._unmix, tensor(means)), tensor(contrasts)
        least = (
            _LEAST_STEP * contrasts.mean((1, 2), keepdims=True) + 1e-6 * np.abs(means).max() + 1e-30
        )
        if target.table.opponent and kind != "spectral":
            least = least + _LEAST_CHROMA_STEP * contrasts.mean((1, 2)).max()
        self.unit = float((contrasts + least).max())
        """The greatest contrast."""
        self._size = tensor((contrasts + least) / self.unit)
        self._step_size = self._size * (1 if target.fovea is None else 1 - target.fovea)

        # Steps favour strong frequencies, but mildly: in proportion, they converge slowly.
        self._frequencies = radii(shape, target.values) + 1 / 64
        self._colors = self._spectrum = None
        if kind == "spectral" and target.image is not None:
            channels = mixed(tensor(mix), target.image - self.mean)
            channels *= self._step_size / self._size / (self._contrast + 0.1 * tensor(least))
            self._spectrum = standard_spectrum(channels, shape, tiles)
            self._colors, power = principal_power(self._spectrum, shape)
            gains = (power / self._frequencies) ** 0.2
            if target.regions is not None:  # Fine noise would stay on as grain beside edges.
                self._spectrum /= 1 + (self._frequencies / 0.25) ** 4
        else:
            gains = self._frequencies**-0.7 * self._rounded()
        self._gains = gains / gains.mean((-2, -1), keepdim=True)

    def _rounded(self) -> Tensor:
        """Fall off beyond 0.9 of Nyquist, where a pixel checkerboard would otherwise grow."""
        if self._kind == "white":
            return torch.ones_like(self._frequencies)
        return 1 / (1 + (self._frequencies / 0.465) ** 12)

    def _white(self, rng: np.random.Generator, *leading: int) -> Tensor:
        white = rng.standard_normal((*leading, *self._shape), np.float32)
        return torch.from_numpy(white).to(self.mean)

    def start(self, rng: np.random.Generator) -> Tensor:
        if self._spectrum is not None:
            noise = irfft2(self._spectrum * rfft2(self._white(rng)).sgn(), s=self._shape)
        else:
            # No step would take away what a flat start has in the corners.
            tilt = self._frequencies**-1.5 if self._kind == "pink" else self._rounded()
            power = self._rounded() * tilt
            noise = filtered(self._white(rng, len(self.mean)), power.sqrt())
            noise /= noise.std()
        noise = mixed(self._unmix, self._contrast * noise)
        if self._target.regions is None:
            return self.mean + noise
        start = self.mean + _POOLED_CONTRAST * noise
        # Overlapping windows' means tell more of the layout than their blend shows.
        wanted = np.linalg.solve(channel_mix(self._target.table), self._target.revealed.means)
        for _ in range(_LAYOUT_ROUNDS):
            found = region_means(self.with_fovea(start).cpu().numpy(), self._target.regions)
            start += start.new_tensor(spread(wanted - found, self._target.regions, self._shape))
        return self.with_fovea(start)

    def with_fovea(self, start: Tensor) -> Tensor:
        """Put the target's own pixels in the fovea, where no step reaches."""
        image, fovea = self._target.image, self._target.fovea
        return start if image is None or fovea is None else start.lerp(image, fovea)

    def draw(self, rng: np.random.Generator, count: int) -> Tensor:
        """Return noise of the kind that the steps have."""
        noise = filtered(self._white(rng, count, len(self.mean)), self._gains.sqrt())
        return self._to_image(noise, self._size * self.unit)

    def precondition(self, gradient: Tensor) -> Tensor:
        """Multiply by the covariance of the steps, up to a factor."""
        by_channel = self._step_size * mixed(self._unmix, gradient, transposed=True)
        by_component = mixed(self._colors, by_channel, transposed=True)
        return self._to_image(filtered(by_component, self._gains), self._step_size)

    def _to_image(self, components: Tensor, size: Tensor) -> Tensor:
        return mixed(self._unmix, size * mixed(self._colors, components))


def _moment_maps(target: Target, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the contrast at each pixel."""
    # The fovea's moments are mostly those of its middle, and would draw a ring on its rim.
    first = int(target.fovea is not None)
    regions = target.regions and target.regions[first:]
    means, contrasts = (moments[:, first:] for moments in target.revealed)
    total = spread(np.ones_like(means[:1]), regions, shape).clip(1e-20)
    return spread(means, regions, shape) / total, spread(contrasts, regions, shape) / total
