"""Between numpy images and the torch module: checks, batches and missing pixels."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from sktexstats._core import Region, WindowGrid
from sktexstats._utils import as_tensor, batch_pixels, check_int, plain_torch
from sktexstats.images import (
    Blocks,
    Job,
    Prepared,
    Skipping,
    Source,
    TooSmall,
    batch_by_shape,
    channels_first,
    has_gaps,
    peak_of,
)
from sktexstats.pyramid import check_image_size

from ._map import TextureMap
from ._module import TextureStatistics
from ._output_columns import OutputColumns, Windows
from ._regions import check_region_sizes, labels_to_regions, masks_to_regions
from ._tiling import fill_map

# On a CPU a few batches are gathered at a time, so that images of mixed sizes find their like.
_BATCHES_GATHERED = 10


class Meter(NamedTuple):
    """A transformer's checked settings, and what it has learned, if anything."""

    module: TextureStatistics
    device: torch.device
    omit_nan: bool
    n_bands: int | None = None
    windows: Windows | None = None

    @property
    def columns(self) -> OutputColumns:
        return OutputColumns(self.module.table(self.n_bands), self.windows)

    @property
    def _n_scales(self) -> int:
        return self.module._settings[1]

    def window_names(self, shape: tuple[int, ...]) -> list[str]:
        table = self.module.table(shape[-1])
        geometry = self.module._geometry(table, shape[:2], torch.float32, self.device)
        return [region.name for region in self.module._layout(geometry).regions]

    def job(self, skipping: Skipping, check_scale: bool = False) -> Job:
        is_on_gpu = self.device.type == "cuda"
        n_pixels = max((1 if is_on_gpu else _BATCHES_GATHERED) * batch_pixels(self.device), 1)
        prepare = partial(self._prepare, check_scale)
        return Job(self.read, prepare, self.measure, n_pixels, skipping, is_on_gpu, by_shape=True)

    def read(self, source: Source) -> np.ndarray:
        return source.read_with_gaps(self.module.color, self.omit_nan)

    def check_shape(self, shape: tuple[int, ...], name: str) -> None:
        check_image_size((shape[0], shape[1]), self._n_scales, name)
        if self.n_bands is not None and shape[2] != self.n_bands:
            raise ValueError(
                f"{name} has {shape[2]} band(s), where earlier images have {self.n_bands}."
            )
        if self.windows is not None and shape[:2] != self.windows.shape:
            raise ValueError(
                f"{name} has the shape {shape[:2]}, but pooling was fitted to "
                f"{self.windows.shape}. With pooling, all images must have one shape."
            )

    def _prepare(self, check_scale: bool, image: np.ndarray, source: Source) -> Prepared:
        self.check_shape(image.shape, source.name)
        return Prepared(image, image.size, peak_of(image) if check_scale else 0)

    def measure_stacks(self, stacks: list[np.ndarray], names: list[str]) -> list[np.ndarray]:
        """Return the rows of each image's crops."""
        for stack, name in zip(stacks, names, strict=True):
            self.check_shape(stack.shape[1:], name)
        labels = [f"the crops of {name}" for name in names for _ in stacks[0]]
        rows = self.measure([crop for stack in stacks for crop in stack], labels)
        return [np.stack(rows[i : i + len(stacks[0])]) for i in range(0, len(rows), len(stacks[0]))]

    @plain_torch()
    @torch.inference_mode()
    def measure(self, images: list[np.ndarray], names: list[str]) -> list[np.ndarray]:
        """Return each image's row."""
        planar = [channels_first(image) for image in images]
        whole = [index for index, image in enumerate(images) if not has_gaps(image)]
        batches = [
            (indices, self.module(as_tensor(batch, self.device)))
            for indices, batch in batch_by_shape([planar[i] for i in whole], self._count_batch)
        ]
        rows: dict[int, np.ndarray] = {}
        for indices, values in batches:
            found = values.flatten(1).cpu().numpy()
            for row in np.flatnonzero(~np.isfinite(found).all(axis=1)):
                check_finite(found[row], names[whole[indices[row]]])
            rows.update(zip((whole[index] for index in indices), found, strict=True))
        for index in set(range(len(images))) - set(whole):
            rows[index] = self._measure_with_gaps(planar[index], names[index], None).ravel()
            if np.isnan(rows[index]).all():
                raise TooSmall(
                    f"Too much of {names[index]} is missing: n_scales={self._n_scales} needs "
                    f"{4**self._n_scales} pixels{' in a window' * bool(self.windows)}."
                )
        kept = self.columns.kept()
        return [rows[index][kept] for index in range(len(images))]

    def _count_batch(self, image: np.ndarray) -> int:
        dtype = torch.float64 if image.dtype == np.float64 else torch.float32
        return self.module.best_batch_size(image.shape, dtype, self.device)

    def _measure_with_gaps(
        self, image: np.ndarray, name: str, regions: list[Region] | None
    ) -> np.ndarray:
        """Return a row a region, with NaN for those that have too few pixels."""
        missing = np.ma.getmaskarray(image[0])
        values, kept = self.module._measure_with_gaps(
            as_tensor(image, self.device), missing, regions
        )
        rows = np.full((len(kept), values.shape[1]), np.nan, image.dtype)
        rows[kept] = check_finite(values.cpu().numpy(), name)
        return rows

    @plain_torch()
    @torch.inference_mode()
    def measure_regions(
        self, source: Source, masks: Any, labels: Any, skip_small: bool
    ) -> pd.DataFrame:
        image = source.read_with_gaps(self.module.color, omit_nan=True)
        self.check_shape(image.shape, source.name)
        shape, planar = (image.shape[0], image.shape[1]), channels_first(image)
        by_key = (
            masks_to_regions(masks, shape) if labels is None else labels_to_regions(labels, shape)
        )
        regions = list(by_key.values())
        if has_gaps(image):
            missing = np.ma.getmaskarray(planar[0])
            if not self.omit_nan:
                _refuse_nan(source.nan_pixels(self.module.color), regions, source.name)
            regions = [region.without(missing) for region in regions]
        if not skip_small:
            check_region_sizes(regions, self._n_scales, ", or pass on_small='skip'")
        rows = self._measure_with_gaps(planar, source.name, regions)
        return pd.DataFrame(rows, list(by_key), self.module.table(len(planar)).names, copy=False)

    @plain_torch()
    @torch.inference_mode()
    def measure_map(self, source: Source, window: int, stride: int, verbose: int) -> TextureMap:
        window, stride = check_int("window", window, 1), check_int("stride", stride, 1)
        image = Blocks(source, self.module.color, self.omit_nan)
        self.check_shape((*image.shape, image.n_channels), source.name)
        if window < 2**self._n_scales:
            raise ValueError(
                f"window={window} is too small: n_scales={self._n_scales} needs "
                f"{2**self._n_scales} pixels a side. Enlarge it or lower n_scales."
            )
        if window > min(image.shape):
            size = "×".join(map(str, image.shape))
            raise ValueError(f"{source.name} is {size} pixels, so window={window} does not fit.")
        tops, lefts = (range(0, side - window + 1, stride) for side in image.shape)
        table = self.module.table(image.n_channels)
        values = np.empty((len(tops), len(lefts), len(table.columns)), image.dtype)
        dtype = torch.from_numpy(values).dtype
        is_local = window < max(image.shape)
        geometry = self.module._geometry(table, image.shape, dtype, self.device, is_local)
        fill_map(values, image, table, geometry, WindowGrid(tops, lefts, window), verbose)
        for row in values:
            if not np.isfinite(row).all():
                check_finite(row[~np.isnan(row).all(axis=1)], source.name)
        if all(np.isnan(row[:, 0]).all() for row in values):
            raise TooSmall(
                f"Too much of {source.name} is missing: no window has {4**self._n_scales} pixels."
            )
        return TextureMap(values, np.array(table.names, object), window, stride, image.shape)


def _refuse_nan(is_nan: np.ndarray, regions: list[Region], name: str) -> None:
    for region in regions:
        if region.rows()[is_nan[region.box]].any():
            raise ValueError(
                f"{name} contains NaN inside {region.name}. To omit it, pass nan_policy='omit'."
            )


def check_finite(values: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ValueError(
            f"The statistics of {name} overflow {values.dtype}. Scale its pixels to about [0, 1]."
        )
    return values
