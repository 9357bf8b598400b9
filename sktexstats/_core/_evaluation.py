"""Evaluating a table on a batch of images."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import Shape, batch_pixels, is_followed, shape_cache
from sktexstats.pyramid import Boundary, Spectrum, find_canvas, level_shape

from ._columns import Table
from ._layout import Geometry, Layout
from ._levels import Pyramid
from ._pixels import Pixels, prepare_pixels
from ._plan import Call, faint_sum, make_plan
from ._planes import Planes
from ._reducer import Totals, reduce_level
from ._samples import Sum
from ._sources import ORIGINS
from ._tiles import Strip

# These planes of a whole, wrapping image have no mean; the second kind, if the image has none.
_BAND_PLANES, _LOWPASS_PLANES = ("highpass", "real", "imag"), ("lowpass", "reconstructed")
# The load for which a device's batch is sized, and the most that a lighter one may multiply it by.
_USUAL_LOAD, _MAX_BATCH_GROWTH = 24, 3
# The budget is shared among at most this many planes, so that a large batch is not cut to slivers.
_MOST_SHARES = 16


def find_geometry(
    table: Table,
    boundary: Boundary,
    shape: Shape,
    dtype: torch.dtype,
    device: torch.device,
    is_local: bool,
) -> Geometry:
    reaches = make_plan(table, boundary == "wrap").reaches
    canvas = find_canvas(shape, table.n_scales, boundary)
    return Geometry(shape, canvas, boundary, table.symmetric, reaches, dtype, device, is_local)


def best_batch_size(table: Table, layout: Layout) -> int:
    """Count the images that fit a device at once, with their channels and overlapping windows."""
    geometry = layout.geometry
    n_samples = math.prod(geometry.shape) * max(len(table.channels), 1) * layout.overlap
    return max(int(_budget(table, geometry) / n_samples + 0.4), 1)


def _budget(table: Table, geometry: Geometry) -> float:
    load = make_plan(table, geometry.boundary == "wrap").load
    growth = min(max(_USUAL_LOAD / (load + 4), 1), _MAX_BATCH_GROWTH)
    return growth * batch_pixels(geometry.device) * 4 / geometry.dtype.itemsize


def evaluate(table: Table, images: Tensor, layout: Layout) -> Tensor:
    """Measure ``(n, channels, h, w)`` images, as ``(n, n_regions, n_columns)``."""
    is_softened = make_plan(table, layout.geometry.boundary == "wrap").is_softened
    pixels = prepare_pixels(images, table.opponent, is_softened, layout.geometry)
    return evaluate_pixels(table, pixels, layout)


def make_spectrum(table: Table, pixels: Pixels, geometry: Geometry) -> Spectrum:
    return Spectrum(
        pixels.values,
        geometry.canvas,
        table.n_orientations,
        table.convention,
        boundary=geometry.boundary,
        offset=pixels.means() if table.mean_free else None,
        symmetric=table.symmetric,
    )


def evaluate_pixels(table: Table, pixels: Pixels, layout: Layout) -> Tensor:
    geometry, images = layout.geometry, pixels.values
    wraps = geometry.boundary == "wrap"
    plan = make_plan(table, wraps, layout.in_regions, geometry.is_local)
    spectrum = make_spectrum(table, pixels, geometry)
    pyramid = Pyramid(pixels, spectrum, bequeaths=not table.symmetric)
    is_periodic = wraps and not layout.in_regions
    mean_free = _BAND_PLANES + _LOWPASS_PLANES * table.mean_free if is_periodic else ()

    totals: dict[int, Totals] = {step.level: {} for step in plan.steps}
    for step in plan.steps:
        if is_followed(images):  # A graph holds every plane, so strips would save nothing.
            strips = [Strip(0, level_shape(geometry.shape, step.level)[0])]
        else:
            n_planes = min(images.shape[0] * images.shape[1], _MOST_SHARES)
            strips = layout.strips(step.level, int(_budget(table, geometry)) // n_planes)
        for part in step.split() if len(strips) > 1 else [step]:
            totals[step.level] |= reduce_level(part, pyramid, layout, strips, mean_free)
    return derive_columns(table, totals, pixels, geometry, layout.in_regions)


def derive_columns(
    table: Table, totals: dict[int, Totals], pixels: Pixels, geometry: Geometry, in_regions: bool
) -> Tensor:
    """From each level's sums to ``(n, n_regions, n_columns)``."""
    wraps, is_local = geometry.boundary == "wrap", geometry.is_local
    plan, images = make_plan(table, wraps, in_regions, is_local), pixels.values
    if pixels.local_faint is not None:
        totals = _without_tails(totals, pixels.floor)
    make_planes = partial(
        Planes,
        floor=pixels.floor,
        faint=pixels.faint,
        wraps=wraps,
        in_regions=in_regions,
        is_local=is_local,
    )
    results = list(_call_families(plan.calls, totals, make_planes))
    indices = _indices(table, wraps, images.device)
    values = torch.cat(results, dim=-1).index_select(-1, indices.positions)
    values = values * torch.exp2(pixels.exponents @ indices.degrees)
    for (function, _), inputs in zip(plan.derivations, indices.inputs, strict=True):
        values = torch.cat([values, function(values[..., inputs])], dim=-1)
    if plan.derivations:
        values = values.index_select(-1, indices.order)
    return (values * indices.gains).to(images.dtype).transpose(0, 1)


def _without_tails(totals: dict[int, Totals], floor: Tensor) -> dict[int, Totals]:
    """Give the sums of a flat image to the regions that have no contrast in or near them.

    Their responses are only the filters' far tails, which a softened set would describe as texture.
    ``floor`` has the shape ``(images, channels, 1)``.
    """
    # The margin allows for the round-off of a mean.
    is_blank = (totals[1][faint_sum(floor.shape[1])] <= 1.001 * floor).flatten(2).all(2)

    def cleared(one: Sum, total: Tensor) -> Tensor:
        if one.planes[0].name not in ORIGINS:
            return total
        return total.masked_fill(is_blank.view(*is_blank.shape, *[1] * (total.ndim - 2)), 0)

    return {
        level: {one: cleared(one, total) for one, total in found.items()}
        for level, found in totals.items()
    }


def _call_families(
    calls: Sequence[Call],
    totals: dict[int, Totals],
    make_planes: Callable[..., Planes],
) -> Iterator[Tensor]:
    """Yield each call's values, level by level, as ``(regions, images, n_values)``."""
    stacked = {call.levels: _Stacked([totals[level] for level in call.levels]) for call in calls}
    keys = dict.fromkeys((name, call.levels) for call in calls for name in call.planes)
    planes = {(name, levels): make_planes(name, stacked[levels]) for name, levels in keys}
    for family, names, options, levels in calls:
        values = family(*[planes[name, levels] for name in names], *options)
        yield (values.movedim(0, 2) if len(levels) > 1 else values).flatten(2)


class _Stacked(dict[Sum, Tensor]):
    """The totals of several levels, on a first axis."""

    def __init__(self, levels: list[Totals]) -> None:
        self._levels = levels

    def __missing__(self, one: Sum) -> Tensor:
        totals = [level[one] for level in self._levels]
        self[one] = torch.stack(totals) if len(totals) > 1 else totals[0]
        return self[one]


class _Indices(NamedTuple):
    """A plan's arrays, on a device."""

    positions: Tensor
    degrees: Tensor
    order: Tensor
    gains: Tensor
    inputs: list[Tensor]

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in (*self[:4], *self.inputs))


@shape_cache
def _indices(table: Table, wraps: bool, device: torch.device) -> _Indices:
    plan = make_plan(table, wraps)
    arrays = plan.positions, plan.degrees, plan.order, plan.gains, *(i for _, i in plan.derivations)
    positions, degrees, order, gains, *inputs = (torch.tensor(a, device=device) for a in arrays)
    return _Indices(positions, degrees, order, gains, inputs)
