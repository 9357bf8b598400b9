"""Evaluating a table: each measure once, on each level's planes, in each region."""

import math
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import shape_cache
from sktexstats.pyramid import Spectrum, padded_canvas

from ._columns import Measure
from ._kernels import norm, smallest_energy
from ._levels import FILTERED_PLANES, Level, iterate_levels
from ._patches import Geometry, Layout, LevelLayout, cut_patches, whole_image_weights
from ._planes import ROUND_OFF, Planes
from ._tables import Table


class _Step(NamedTuple):
    """The work at one level."""

    measures: tuple[Measure, ...]
    planes: tuple[str, ...]


def find_geometry(table: Table, images: Tensor) -> Geometry:
    shape = images.shape[-2], images.shape[-1]
    canvas = padded_canvas(shape, table.n_scales) if table.padded else shape
    return Geometry(shape, canvas, table.n_scales + 1, table.reach, images.dtype, images.device)


def evaluate(table: Table, images: Tensor, layout: Layout | None = None) -> Tensor:
    """Measure ``(n, h, w)`` images: ``(n, n_columns)``, or ``(n, n_regions, n_columns)``."""
    geometry = find_geometry(table, images)
    floor = norm(images.detach()[:, None]) * (ROUND_OFF / math.prod(geometry.shape) ** 0.5)
    floor += 10 * smallest_energy(images.dtype) ** 0.5  # A black image has no scale of its own.
    filtered = images if table.padded else images - images.mean((-2, -1), keepdim=True)
    spectrum = Spectrum(filtered, geometry.canvas, table.n_orientations, table.convention)

    results: list[Tensor] = []
    levels = iterate_levels(images, spectrum)
    for number, (step, level) in enumerate(zip(_plan(table), levels, strict=False), start=1):
        if not step.measures:
            continue
        if layout is None:
            weights = whole_image_weights(geometry, number)
            mean_free = () if table.padded else FILTERED_PLANES
            planes = {
                name: Planes(getattr(level, name), weights, floor, mean_free=name in mean_free)
                for name in step.planes
            }
            results += _measure(step, planes)
        else:
            results += _measure_regions(step, level, layout.levels[number - 1], floor)

    positions = _positions(table, tuple(result.shape[-1] for result in results), images.device)
    values = torch.cat(results, dim=-1).index_select(-1, positions)
    values = values * _gains(table, images.dtype, images.device)
    return values if layout is None else values.transpose(0, 1)


def _measure(step: _Step, planes: dict[str, Planes]) -> list[Tensor]:
    return [
        measure.family(
            *(
                planes[name].center() if measure.centered else planes[name]
                for name in measure.planes
            ),
            *measure.options,
        )
        for measure in step.measures
    ]


def _measure_regions(step: _Step, level: Level, layout: LevelLayout, floor: Tensor) -> list[Tensor]:
    patches = {name: iter(cut_patches(getattr(level, name), layout.stacks)) for name in step.planes}
    by_stack = [
        _measure(step, {name: Planes(next(patches[name]), weights, floor) for name in patches})
        for _, weights in layout.stacks
    ]
    joined = torch.cat([torch.cat(results, dim=-1) for results in by_stack])
    widths = [result.shape[-1] for result in by_stack[0]]
    return list(joined.index_select(0, layout.inverse_order).split(widths, dim=-1))


@lru_cache(maxsize=64)
def _plan(table: Table) -> list[_Step]:
    measures = dict.fromkeys(column.measure for column in table.columns)
    steps = []
    for level in range(1, table.n_scales + 2):
        here = tuple(measure for measure in measures if measure.level == level)
        steps.append(_Step(here, tuple(dict.fromkeys(name for m in here for name in m.planes))))
    return steps


@shape_cache
def _positions(table: Table, widths: tuple[int, ...], device: torch.device) -> Tensor:
    """Return where each column lies in the concatenated results of the plan's measures."""
    measures = [measure for step in _plan(table) for measure in step.measures]
    starts = {measure: sum(widths[:index]) for index, measure in enumerate(measures)}
    return torch.tensor([starts[c.measure] + c.position for c in table.columns], device=device)


@shape_cache
def _gains(table: Table, dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor([column.gain for column in table.columns], dtype=dtype, device=device)
