"""Reading and checking what is to be synthesized, before any work."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sktexstats._tables import REGION_SEPARATOR, count_bands
from sktexstats._utils import Shape, as_names
from sktexstats.images import (
    Color,
    ImageLike,
    Images,
    Source,
    as_source,
    channels_first,
    list_sources,
)
from sktexstats.pyramid import check_image_size
from sktexstats.statistics import TextureStatistics

from ._files import has_deep_pixels

MAX_SYNTHESIS_PIXELS = 2048 * 2048
_MAX_POOLED_LOAD = 3 * MAX_SYNTHESIS_PIXELS

MakeMeter = Callable[..., TextureStatistics]
"""Builds the synthesizer's module, with any other ``include`` and ``exclude`` that it is given."""


class Request(NamedTuple):
    """One target. Images are ``(channels, h, w)``, also in grey."""

    source: Source
    meter: TextureStatistics
    n_channels: int
    content: np.ndarray
    """The image, or the chosen statistics as ``(regions, columns)``."""
    shape: Shape
    initial: np.ndarray | None
    files: tuple[Path, ...]

    @property
    def is_image(self) -> bool:
        return self.content.ndim == 3

    def describe(self) -> dict[str, Any]:
        item = self.source.item
        if not self.is_image:
            return {"statistics": item.astype(float).to_dict()}
        return {
            "file": item.name if isinstance(item, Path) else None,
            "sha256": digest(self.content),
            "over_8_bits": has_deep_pixels(self.source, self.meter.color),
        }


def digest(pixels: np.ndarray) -> str:
    return hashlib.sha256(pixels.tobytes()).hexdigest()


def list_targets(X: Images | pd.DataFrame, color: Color) -> list[Source]:
    """List images, or rows of statistics. A table of nothing but text holds paths."""
    if isinstance(X, pd.DataFrame) and X.select_dtypes("number").size:
        return [Source(row, f"Row {label!r}", i) for i, (label, row) in enumerate(X.iterrows())]
    if isinstance(X, pd.Series) and pd.api.types.is_numeric_dtype(X):
        raise ValueError("Expected several targets but got one row of statistics. Pass [row].")
    return list_sources(X, color)


def as_target(target: ImageLike | pd.Series) -> Source:
    if isinstance(target, dict):
        target = pd.Series(target)
    if not isinstance(target, pd.DataFrame):
        return as_source(target, "The row" if isinstance(target, pd.Series) else "The image")
    if len(target) != 1:
        raise ValueError(
            f"Expected one target but got {len(target)} rows. Pass one, or their mean; "
            "transform takes them all."
        )
    return as_target(target.iloc[0])


def read_planes(source: Source, color: Color) -> np.ndarray:
    return channels_first(source.read(color)).copy()


def read_request(
    source: Source, make_meter: MakeMeter, shape: Shape | None, initial_image: ImageLike | None
) -> Request:
    meter, initial = make_meter(), None

    def read(image: Source) -> np.ndarray:
        pixels = read_planes(image, meter.color)
        check_image_size(pixels.shape[1:], meter.table(len(pixels)).n_scales, image.name)
        return pixels

    start = as_source(initial_image, "initial_image")
    files = tuple(one.item for one in (source, start) if isinstance(one.item, Path))
    if isinstance(start.item, Path) and not start.item.exists():
        raise FileNotFoundError(f"initial_image is not 'white', and there is no file {start.name}.")
    if initial_image is not None:
        initial = read(start)
        if shape not in (None, initial.shape[1:]):
            raise ValueError(f"initial_image has the shape {initial.shape[1:]}, not {shape}.")
        shape = initial.shape[1], initial.shape[2]

    if isinstance(source.item, pd.Series):
        if shape is None:
            raise ValueError("A row of statistics has no size. Set output_shape.")
        request = Request(source, *_read_row(source, make_meter, shape), shape, initial, files)
    else:
        pixels = read(source)
        size = pixels.shape[1], pixels.shape[2]
        if meter.pooling is not None and shape not in (None, size):
            raise ValueError(
                f"With pooling, output_shape must be that of the target, {size}; got {shape}."
            )
        request = Request(source, meter, len(pixels), pixels, shape or size, initial, files)
    if initial is not None and len(initial) != request.n_channels:
        raise ValueError(f"initial_image has {len(initial)} bands, not {request.n_channels}.")
    _check_load(request)
    return request


def _check_load(request: Request) -> None:
    name, shape, pooling = request.source.name, request.shape, request.meter.pooling
    n_pixels = request.n_channels * shape[0] * shape[1]
    if max(request.content.size * request.is_image, n_pixels) > MAX_SYNTHESIS_PIXELS:
        size = request.content.shape[1:] if request.is_image else "a row"
        raise ValueError(
            f"{name} is {size} and its output {shape}; synthesis takes at most "
            f"{MAX_SYNTHESIS_PIXELS:,} pixels in each, over all channels. Crop or reduce it."
        )
    if pooling is not None:
        regions = pooling.regions(shape)
        if request.is_image and [region.name for region in regions] == ["fovea"]:
            raise ValueError(
                f"{name} lies wholly in the fovea, so its mongrel would be a copy. Lower "
                "fovea_radius, or move the fixation away."
            )
        n_pooled = request.n_channels * sum(region.size for region in regions)
        if 2 * n_pixels + n_pooled > _MAX_POOLED_LOAD:
            raise ValueError(
                f"The windows of {name} hold {n_pooled:,} pixels; with twice its own, "
                f"synthesis takes at most {_MAX_POOLED_LOAD:,}. Reduce it, or their overlap."
            )


def _read_row(
    source: Source, make_meter: MakeMeter, shape: Shape
) -> tuple[TextureStatistics, int, np.ndarray]:
    """Return the module for a row's chosen statistics, its number of channels, and the values."""
    row, name, meter = source.item, source.name, make_meter()
    labels = as_names(row.index)
    row = pd.to_numeric(row, errors="coerce").astype(float)
    if len(faulty := row.index[~(row.abs() <= np.finfo(np.float32).max) | row.index.duplicated()]):
        raise ValueError(
            f"{name} must have one finite number for each statistic, and has none for "
            f"{faulty[0]!r}. Drop it; a column of file names belongs in the index."
        )
    if any((REGION_SEPARATOR in label) != (meter.pooling is not None) for label in labels):
        raise ValueError(f"Set the pooling that {name.lower()} was measured with, or none if none.")

    statistics = list(dict.fromkeys(label.partition(REGION_SEPARATOR)[0] for label in labels))
    n_channels = count_bands(statistics) if meter.color == "bands" else 3 if meter.color else 1
    _check_names(name, statistics, make_meter, n_channels)
    chosen = meter.table(n_channels).names
    if not (kept := sorted(set(chosen) & set(statistics))):
        raise ValueError(f"{name} has none of the statistics that include and exclude leave.")
    meter = make_meter(include=kept, exclude=None)
    table = meter.table(n_channels)

    windows = [""]
    if meter.pooling is not None:
        windows = [REGION_SEPARATOR + region.name for region in meter.pooling.regions(shape)]
    cells = [statistic + window for window in windows for statistic in table.names]
    values = row.reindex(cells)
    if values.isna().any() or len(row) != len(statistics) * len(windows):
        raise ValueError(
            f"{name} needs its statistics in the {len(windows)} windows of this pooling and of "
            f"output_shape={shape}, and in no others."
        )
    is_energy = np.tile([c.kind == "energy" and not c.is_log for c in table.columns], len(windows))
    if len(negative := values.index[is_energy & (values < 0)]):
        raise ValueError(f"{name} has a negative {negative[0]!r}, as no image has. Is it scaled?")
    return meter, n_channels, values.to_numpy(np.float32).reshape(len(windows), -1)


def _check_names(name: str, statistics: list[str], make_meter: MakeMeter, n_channels: int) -> None:
    try:
        known = set(make_meter(include=statistics, exclude=None).table(n_channels).names)
    except ValueError as error:
        raise ValueError(f"{name}:{str(error).removeprefix('include:')}") from None
    if others := [statistic for statistic in statistics if statistic not in known]:
        raise ValueError(
            f"{name}: {others[0]!r} is not the whole name of a column. Set color as it was when "
            "the row was measured."
        )
