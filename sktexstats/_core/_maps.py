"""Evaluating a table in every window of a grid, on an image that fits in memory."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import even_runs
from sktexstats.pyramid import level_shape

from ._columns import Table
from ._evaluation import derive_columns, evaluate_pixels, make_spectrum
from ._layout import Geometry, Layout
from ._levels import Pyramid
from ._pixels import Pixels, Survey, prepare_pixels
from ._plan import make_plan
from ._reducer import Totals
from ._tiles import Strip
from ._window_sums import sum_windows
from ._windows import WindowGrid

# Rows and columns of a patch: enough to repay its calls, and few enough for a CPU's cache.
_PATCH_PIXELS, _PATCH_WINDOWS = (256, 1024), (64, 128)
# Of the windows that are measured as masks at once.
_MOST_MASK_PIXELS = 2**23


def evaluate_map(
    table: Table,
    image: Tensor,
    missing: np.ndarray | None,
    geometry: Geometry,
    windows: WindowGrid,
    out: np.ndarray,
    survey: Survey | None = None,
) -> None:
    """Fill ``(rows, columns, statistics)`` from a ``(1, channels, h, w)`` image with no gaps left.

    A window with under one sample of the coarsest level that is not ``missing`` gets NaN.
    ``survey`` is that of the whole, if the image is a tile.
    """
    plan = make_plan(table, geometry.boundary == "wrap")
    pixels = prepare_pixels(image, table.opponent, plan.is_softened, geometry, survey)
    n_missing = np.zeros(windows.shape, int) if missing is None else windows.count_marked(missing)
    is_irregular = (n_missing > 0) | _lags_wrap(geometry, windows.side)
    if not is_irregular.all():
        for rows, columns, values in _regular_patches(table, pixels, geometry, windows):
            place = torch.from_numpy(out[rows, columns])
            place.copy_(values.view(place.shape))
    is_measurable = windows.side**2 - n_missing >= 4**table.n_scales
    out[~is_measurable] = np.nan
    places = np.argwhere(is_irregular & is_measurable)
    count = max(_MOST_MASK_PIXELS // windows.side**2, 1)
    for start in range(0, len(places), count):
        part = places[start : start + count]
        regions = [windows.region(*place) for place in part.tolist()]
        regions = regions if missing is None else [one.without(missing) for one in regions]
        out[*part.T] = evaluate_pixels(table, pixels, Layout(geometry, regions))[0].cpu().numpy()


def map_load(table: Table) -> float:
    """Count the planes of the image's size that a map holds at once."""
    sources = [source for step in make_plan(table, False, True).steps for source in step.sources]
    # A level's buffer holds only the frequencies that its filters pass.
    buffers = sum(s.n_planes / 2 ** (s.filter.grid + s.filter.level - 2) for s in sources)
    return buffers + 4 * max(len(table.channels), 1)


def _lags_wrap(geometry: Geometry, side: int) -> bool:
    """Whether a lag can join the two ends of a window, round the back of the image."""
    gaps = [(reach + 1) * 2**level for level, reach in enumerate(geometry.reaches) if reach]
    return geometry.boundary == "wrap" and side + max(gaps, default=0) > min(geometry.shape)


def _regular_patches(
    table: Table, pixels: Pixels, geometry: Geometry, windows: WindowGrid
) -> Iterator[tuple[slice, slice, Tensor]]:
    """Go down all the levels together, so that only one patch's sums are held at a time."""
    wraps = geometry.boundary == "wrap"
    steps = make_plan(table, wraps, True, geometry.is_local).steps
    spectrum = make_spectrum(table, pixels, geometry)
    bands, blocks = (_split(windows, axis, geometry.device) for axis in (0, 1))
    rows_of_windows = [windows.part(band, slice(None)) for band in bands]
    strips, streams = {}, {}
    for step in steps:
        spans = [next(row.spans(geometry, step.level))[0] for row in rows_of_windows]
        strips[step.level] = [Strip(span.start, span.stop) for span in spans]
        if len(bands) == 1:
            strips[step.level] = [Strip(0, level_shape(geometry.shape, step.level)[0])]
        streams[step.level] = Pyramid(pixels, spectrum, bequeaths=False).stacks(
            step.level, step.sources, step.raw_planes, strips[step.level]
        )
    for index, band in enumerate(bands):
        totals: list[dict[int, Totals]] = [{} for _ in blocks]
        for step in steps:
            stacks, first = next(streams[step.level]), strips[step.level][index].start
            for block, found in zip(blocks, totals, strict=True):
                own = windows.part(band, block)
                (rows, down), (columns, across) = own.spans(geometry, step.level)
                box = slice(rows.start - first, rows.stop - first), columns
                patch = {plane: stack[..., *box] for plane, stack in stacks.items()}
                found[step.level] = sum_windows(step.sums, patch, down, across)
            stacks.clear()
        for block, found in zip(blocks, totals, strict=True):
            yield band, block, derive_columns(table, found, pixels, geometry, in_regions=True)[0]


def _split(windows: WindowGrid, axis: int, device: torch.device) -> list[slice]:
    starts, growth = (windows.tops, windows.lefts)[axis], 1 if device.type == "cpu" else 4
    n_pixels = max(growth * _PATCH_PIXELS[axis], 2 * windows.side)
    most = min(max(n_pixels // starts.step, 1), growth * _PATCH_WINDOWS[axis])
    return even_runs(len(starts), most)
