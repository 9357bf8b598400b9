"""Optimising one image until its statistics match a target's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import Shape, batch_pixels
from sktexstats.statistics import GazePooling, TextureStatistics, Window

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
    which was left out comes back through them.
    """

    def __init__(
        self, module: TextureStatistics, statistics: str, target: np.ndarray, device: torch.device
    ) -> None:
        self.module, self.statistics = module, statistics
        self.info = module.get_feature_info()
        self.image = torch.tensor(target, device=device)
        with torch.no_grad():
            self.values = self._measure(self.image)

        names, low, high = self.info.index, float(target.min()), float(target.max())
        plain_low, plain_high = min(low, 0), max(high, 1)
        self.bounds = (
            low if "pixel_min" in names else plain_low,
            high if "pixel_max" in names else plain_high,
        )
        windows = None if module.pooling is None else module.pooling.windows(target.shape)
        self.mean = self.image.new_tensor((plain_low + plain_high) / 2)
        self.contrast = self.image.new_tensor(_PLAIN_CONTRAST * (plain_high - plain_low))
        if "pixel_mean" in names:
            self.mean = self._spread(self._column("pixel_mean"), windows)
        if "pixel_variance" in names:
            self.contrast = self._spread(self._column("pixel_variance").sqrt(), windows)
        elif "pixel_moment2" in names and "pixel_mean" in names:
            variance = self._column("pixel_moment2") - self._column("pixel_mean").square()
            self.contrast = self._spread(variance.clamp_min(0).sqrt(), windows)

        self.fovea = None
        if windows is not None and isinstance(module.pooling, GazePooling):
            self.fovea = self._spread(self.image.new_ones(1), windows[:1])
            self.fovea[self.fovea > 1 - 1e-6] = 1

    def _measure(self, images: Tensor) -> Tensor:
        return self.module(images).reshape(*images.shape[:-2], -1, len(self.info))

    def _column(self, name: str) -> Tensor:
        return self.values[:, self.info.index.get_loc(name)]

    def _spread(self, values: Tensor, windows: list[Window] | None) -> Tensor:
        """Turn one value a window into a smooth map."""
        if windows is None:
            return values[0]
        spread = np.zeros(self.image.shape)
        for window, value in zip(windows, values.tolist(), strict=True):
            spread[window.box] += value * window.weights
        return self.image.new_tensor(spread)

    def noise(self, shape: Shape, rng: np.random.Generator) -> Tensor:
        return self.mean + self.contrast * self.image.new_tensor(rng.standard_normal(shape))

    def descend(self, start: Tensor, rng: np.random.Generator) -> Iterator[Step]:
        """Yield the start and each improvement on it."""
        # Steps are larger where contrast is, but flat parts must be able to move too.
        size = self.contrast + 0.2 * self.contrast.mean() + 1e-4 * self.image.abs().max() + 1e-12
        matched = find_matched(self.values, self.info)
        loss = WhitenedLoss(self.values, self._probe(size, rng), matched, self.info)
        error = relative_error(self.statistics, self.values, matched, self.info)
        gains = _frequency_gains(start)
        latest = None

        def objective(point: Tensor) -> Tensor:
            nonlocal latest
            image = point.view(start.shape)
            if self.fovea is not None:
                image = image.lerp(self.image, self.fovea)
            values = self._measure(image)
            latest = image.detach(), values.detach()
            return loss(values)

        def precondition(gradient: Tensor) -> Tensor:
            return (size * _filter(size * gradient.view(start.shape), gains)).flatten()

        for _ in minimize(objective, start.flatten(), self.bounds, precondition):
            assert latest is not None
            yield Step(latest[0].clamp(*self.bounds), latest[1], error(latest[1]))

    @torch.no_grad()
    def _probe(self, size: Tensor, rng: np.random.Generator) -> Tensor:
        """Measure copies of the target with noise of the kind that the steps will have."""
        gains = _frequency_gains(self.image).sqrt()
        batch_size = max(batch_pixels(self.image.device) // self.image.numel(), 1)
        count = _N_PROBES if self.module.pooling is None else _N_POOLED_PROBES
        probed = []
        for done in range(0, count, batch_size):
            shape = min(batch_size, count - done), *self.image.shape
            noise = _filter(self.image.new_tensor(rng.standard_normal(shape, np.float32)), gains)
            probed.append(self._measure(self.image + _PROBE_CONTRAST * size * noise))
        return torch.cat(probed)


def _frequency_gains(image: Tensor) -> Tensor:
    """Favour low frequencies mildly, and alike for every image."""
    fy = torch.fft.fftfreq(image.shape[0], dtype=image.dtype, device=image.device)
    fx = torch.fft.rfftfreq(image.shape[1], dtype=image.dtype, device=image.device)
    gains = (torch.hypot(fy[:, None], fx) + 1 / 64) ** -0.7
    return gains / gains.mean()


def _filter(images: Tensor, gains: Tensor) -> Tensor:
    return torch.fft.irfft2(torch.fft.rfft2(images) * gains, s=images.shape[-2:])
