"""Optimising one image until its statistics match a target's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._core import OPPONENT_CHANNELS, Column, Measure, Region
from sktexstats._utils import Shape
from sktexstats.statistics import GazePooling, TextureStatistics

from ._errors import WhitenedLoss, find_matched, relative_error
from ._lbfgs import minimize

_N_PROBES = 32
# Each probe of many windows costs far more, and the tolerance there is looser.
_N_POOLED_PROBES = 16
_PROBE_CONTRAST = 0.2
# The contrast of noise that knows nothing of the target, as a share of the pixel range.
_PLAIN_CONTRAST = 0.1


class Step(NamedTuple):
    image: Tensor
    values: Tensor
    error: Tensor


class Problem:
    """One target, and what the chosen statistics reveal of it.

    The start, the bounds and the preconditioner draw on chosen statistics alone, so that nothing
    which was left out comes back through them. Images are ``(channels, h, w)``, also in grey.
    """

    def __init__(
        self,
        target_meter: TextureStatistics,
        output_meter: TextureStatistics,
        target: np.ndarray,
        device: torch.device,
    ) -> None:
        self._target_meter, self._output_meter = target_meter, output_meter
        self.image = torch.tensor(target, device=device)
        self.table = target_meter.table(len(target))
        self.values = target_meter._measure(self.image[None])[0]
        # Means and contrasts are of the set's channels, which this turns into the image's.
        mix = (
            np.array([*OPPONENT_CHANNELS.values()]) if self.table.opponent else np.eye(len(target))
        )
        self._unmix = self.image.new_tensor(np.linalg.inv(mix)) if self.table.opponent else None

        low, high = float(target.min()), float(target.max())
        plain_low, plain_high = min(low, 0), max(high, 1)
        bounded = {column.position for column in self.table.columns if column.kind == "bound"}
        self.bounds = low if 0 in bounded else plain_low, high if 1 in bounded else plain_high

        pooling = target_meter.pooling
        regions = None if pooling is None else pooling.regions(target.shape[1:])
        plain_means = mix.sum(axis=1) * (plain_low + plain_high) / 2
        plain_contrast = _PLAIN_CONTRAST * (plain_high - plain_low)
        means, contrasts = zip(
            *(self._pixel_moments(c, plain, plain_contrast) for c, plain in enumerate(plain_means)),
            strict=True,
        )
        self.mean = self._to_image(self._spread(torch.stack(means), regions))
        self.contrast = self._spread(torch.stack(contrasts), regions)

        self.fovea = None
        if regions is not None and isinstance(pooling, GazePooling):
            self.fovea = self._spread(self.image.new_ones(1, 1), regions[:1])
            self.fovea[self.fovea > 1 - 1e-6] = 1

    def _pixel_moments(self, channel: int, mean: float, contrast: float) -> tuple[Tensor, Tensor]:
        """Return a channel's mean and contrast in each region, or else the plain ones given."""

        def is_of_pixels(column: Column) -> bool:
            source = column.source
            return (
                isinstance(source, Measure)
                and source.planes == ("pixels",)
                and column.channels == (channel,)
            )

        chosen = {
            column.kind: (values, getattr(column.source, "centered", False))
            for column, values in zip(self.table.columns, self.values.T, strict=True)
            if is_of_pixels(column)
        }
        ones = torch.ones_like(self.values[:, 0])
        means = chosen["mean"][0] if "mean" in chosen else mean * ones
        energies, centered = chosen.get("energy", (None, False))
        if energies is None or not (centered or "mean" in chosen):
            return means, contrast * ones
        return means, (energies if centered else energies - means.square()).clamp_min(0).sqrt()

    def _spread(self, values: Tensor, regions: list[Region] | None) -> Tensor:
        """Turn ``(channels, regions)`` values into smooth maps."""
        if regions is None:
            return values[..., None]
        spread = np.zeros((len(values), *self.image.shape[1:]))
        for region, value in zip(regions, values.T.cpu().numpy(), strict=True):
            spread[:, *region.box] += value[:, None, None] * region.rows()
        return self.image.new_tensor(spread)

    def _to_image(self, channels: Tensor, transposed: bool = False) -> Tensor:
        if self._unmix is None:
            return channels
        return torch.einsum(
            "ab,...bhw->...ahw", self._unmix.T if transposed else self._unmix, channels
        )

    def noise(self, shape: Shape, rng: np.random.Generator) -> Tensor:
        white = self.image.new_tensor(rng.standard_normal((len(self.image), *shape)))
        return self.mean + self._to_image(self.contrast * white)

    def descend(self, start: Tensor, rng: np.random.Generator) -> Iterator[Step]:
        """Yield the start and each improvement on it."""
        # Steps are larger where contrast is, but flat parts must be able to move too.
        typical = self.contrast.mean((1, 2), keepdim=True)
        size = self.contrast + 0.2 * typical + 1e-4 * self.image.abs().max() + 1e-12
        matched = find_matched(self.values, self.table)
        loss = WhitenedLoss(self.values, self._probe(size, rng), matched, self.table)
        error = relative_error(self.values, matched, self.table)
        gains = _frequency_gains(start)
        latest = None

        def objective(point: Tensor) -> Tensor:
            nonlocal latest
            image = point.view(start.shape)
            if self.fovea is not None:
                image = image.lerp(self.image, self.fovea)
            values = self._output_meter._measure(image[None])[0]
            latest = image.detach(), values.detach()
            return loss(values)

        def precondition(gradient: Tensor) -> Tensor:
            by_channel = self._to_image(gradient.view(start.shape), transposed=True)
            return self._to_image(size * _filter(size * by_channel, gains)).flatten()

        for _ in minimize(objective, start.flatten(), self.bounds, precondition):
            assert latest is not None
            yield Step(latest[0].clamp(*self.bounds), latest[1], error(latest[1]))

    @torch.no_grad()
    def _probe(self, size: Tensor, rng: np.random.Generator) -> Tensor:
        """Measure copies of the target with noise of the kind that the steps will have."""
        meter, image, gains = self._target_meter, self.image, _frequency_gains(self.image).sqrt()
        batch_size = meter.best_batch_size(image.shape, image.dtype, image.device)
        count = _N_PROBES if meter.pooling is None else _N_POOLED_PROBES
        probed = []
        for done in range(0, count, batch_size):
            shape = min(batch_size, count - done), *image.shape
            noise = _filter(image.new_tensor(rng.standard_normal(shape, np.float32)), gains)
            probed.append(meter._measure(image + self._to_image(_PROBE_CONTRAST * size * noise)))
        return torch.cat(probed)


def _frequency_gains(image: Tensor) -> Tensor:
    """Favour low frequencies mildly, and alike for every image."""
    fy = torch.fft.fftfreq(image.shape[-2], dtype=image.dtype, device=image.device)
    fx = torch.fft.rfftfreq(image.shape[-1], dtype=image.dtype, device=image.device)
    gains = (torch.hypot(fy[:, None], fx) + 1 / 64) ** -0.7
    return gains / gains.mean()


def _filter(images: Tensor, gains: Tensor) -> Tensor:
    return torch.fft.irfft2(torch.fft.rfft2(images) * gains, s=images.shape[-2:])
