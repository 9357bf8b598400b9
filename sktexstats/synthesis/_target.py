"""What a synthesis aims for: values, bounds and pixel moments, from an image or from a row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._core import OPPONENT_CHANNELS, Measure, Region, Table
from sktexstats._utils import Shape
from sktexstats.statistics import GazePooling, TextureStatistics

from ._logs import undo_logs, without_logs
from ._range import fits_unit_range

# The contrast of noise that knows nothing of the target, as a share of the pixel range.
_PLAIN_CONTRAST = 0.1


class Moments(NamedTuple):
    """Of the pixels, as ``(channels, regions)``, in the set's channels."""

    means: np.ndarray
    contrasts: np.ndarray


@dataclass(frozen=True)
class Target:
    """Images are ``(channels, h, w)``, also in grey."""

    table: Table
    values: Tensor
    """Of shape ``(regions, columns)``."""
    regions: list[Region] | None
    bounds: tuple[Tensor, Tensor]
    revealed: Moments
    """What the chosen statistics tell. The start and the steps know no more."""
    moments: Moments
    """The best that is known, by which errors are judged."""
    image: Tensor | None = None
    fovea: Tensor | None = None
    """The share of each pixel that stays the image's."""

    @classmethod
    def of_content(
        cls,
        meter: TextureStatistics,
        content: np.ndarray,
        shape: tuple[int, ...],
        device: torch.device,
    ) -> "Target":
        """``content`` is a ``(channels, h, w)`` image, or ``(regions, columns)`` statistics.

        ``shape`` is the output's ``(channels, h, w)``.
        """
        if content.ndim == 3:
            return cls.of_image(meter, content, device)
        regions = None if meter.pooling is None else meter.pooling.regions((shape[1], shape[2]))
        return cls.of_values(meter.table(shape[0]), torch.tensor(content, device=device), regions)

    @classmethod
    def of_image(
        cls, meter: TextureStatistics, pixels: np.ndarray, device: torch.device
    ) -> "Target":
        image = torch.tensor(pixels, device=device)
        table, pooling = meter.table(len(pixels)), meter.pooling
        table, values = without_logs(table), undo_logs(meter._measure(image[None])[0], table)
        regions = None if pooling is None else pooling.regions(pixels.shape[1:])
        low, high = pixels.min((1, 2), keepdims=True), pixels.max((1, 2), keepdims=True)
        plain_low, plain_high = np.minimum(low, 0), np.maximum(high, 1)
        if table.opponent:
            plain_low[:], plain_high[:] = plain_low.min(), plain_high.max()
        bounded = {column.position for column in table.columns if column.kind == "bound"}
        bounds = low if 0 in bounded else plain_low, high if 1 in bounded else plain_high

        fovea = None
        if regions is not None and isinstance(pooling, GazePooling) and regions[0].name == "fovea":
            fovea = image.new_tensor(spread(np.ones((1, 1)), regions[:1], pixels.shape[1:]))
            fovea[fovea > 1 - 1e-6] = 1
        revealed = _revealed_moments(table, values, plain_low.ravel(), plain_high.ravel())
        channels = np.einsum("ab,bhw->ahw", channel_mix(table), pixels)
        moments = _measured_moments(channels, regions or [Region.covering(pixels.shape[1:])])
        box = image.new_tensor(bounds[0]), image.new_tensor(bounds[1])
        return cls(table, values, regions, box, revealed, moments, image, fovea)

    @classmethod
    def of_values(cls, table: Table, values: Tensor, regions: list[Region] | None) -> "Target":
        table, values = without_logs(table), undo_logs(values, table)
        n_channels = max(len(table.channels), 1)
        moments = _revealed_moments(table, values, np.zeros(n_channels), np.ones(n_channels))
        # Statistics that no picture in [0, 1] could have are in other units, of unknown range.
        means = np.linalg.solve(channel_mix(table), moments.means)
        could_fit = (np.abs(means - 0.5) <= 0.501).all() and (moments.contrasts <= 0.6).all()
        fits = could_fit and fits_unit_range(table, values.cpu().double().numpy(), *moments)
        bounds = values.new_tensor([0, 1] if fits else [-np.inf, np.inf])
        bounds = bounds.view(2, 1, 1, 1).repeat(1, n_channels, 1, 1)
        for column, extremes in zip(table.columns, values.T, strict=True):
            if column.kind == "bound" and not table.opponent:
                widest = extremes.max() if column.position else extremes.min()
                bounds[column.position, column.channels[0]] = widest
        return cls(table, values, regions, (bounds[0], bounds[1]), moments, moments)


def channel_mix(table: Table) -> np.ndarray:
    """Return the matrix from an image's channels to the set's."""
    if table.opponent:
        return np.array([*OPPONENT_CHANNELS.values()])
    return np.eye(max(len(table.channels), 1))


def spread(values: np.ndarray, regions: list[Region] | None, shape: Shape) -> np.ndarray:
    """Turn ``(channels, regions)`` values into smooth maps."""
    if regions is None:
        return values[..., None]
    maps = np.zeros((len(values), *shape))
    for region, value in zip(regions, values.T, strict=True):
        maps[:, *region.box] += value[:, None, None] * region.rows()
    return maps


def region_means(planes: np.ndarray, regions: list[Region]) -> np.ndarray:
    """From ``(channels, h, w)`` to ``(channels, regions)``."""
    return np.transpose([np.average(planes[:, *one.box], (1, 2), one.rows()) for one in regions])


def _measured_moments(channels: np.ndarray, regions: list[Region]) -> Moments:
    offsets = channels.mean((1, 2), keepdims=True)
    means, squares = (region_means((channels - offsets) ** power, regions) for power in (1, 2))
    return Moments(means + offsets[..., 0], np.sqrt((squares - means**2).clip(0)))


def _revealed_moments(table: Table, values: Tensor, low: np.ndarray, high: np.ndarray) -> Moments:
    """Read the moments from the statistics; those not chosen are plain noise's in this range."""
    ones = np.ones(len(values))
    means = np.outer(channel_mix(table) @ (low + high) / 2, ones)
    contrasts = np.outer(_PLAIN_CONTRAST * (high - low), ones)
    chosen = {
        (column.kind, column.channels[0]): (
            found**2 if (column.kind, column.degree) == ("energy", 1) else found,
            column.source.centered,
        )
        for column, found in zip(table.columns, values.T.cpu().double().numpy(), strict=True)
        if isinstance(column.source, Measure) and column.source.planes == ("pixels",)
    }
    for channel in range(len(means)):
        if has_mean := ("mean", channel) in chosen:
            means[channel] = chosen["mean", channel][0]
        energies, centered = chosen.get(("energy", channel), (None, False))
        if energies is not None and (centered or has_mean):
            variances = energies if centered else energies - means[channel] ** 2
            contrasts[channel] = np.sqrt(variances.clip(0))
    return Moments(means, contrasts)
