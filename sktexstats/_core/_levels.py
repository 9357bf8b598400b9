"""The named planes of a pyramid level: all at once, or strip by strip."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import borrow_scratch, large_empty, return_scratch
from sktexstats.pyramid import Filter, Spectrum, level_shape, take

from ._kernels import Bands
from ._samples import Plane
from ._tiles import Strip

# Each name's source, and the parts of it that it needs. A *parent* is the next level's band on
# this level's grid, and the *doubled* planes are the parents', with twice their phase.
# "reconstructed" is what the pyramid rebuilds from this level and the coarser ones.
# They are drawn in this order, which has the lowest peak of memory.
SOURCES = {
    "parent_magnitude": ("parents", (0, 1)),
    "doubled_real": ("parents", (0, 1)),
    "doubled_imag": ("parents", (0, 1)),
    "real": ("bands", (0,)),
    "imag": ("bands", (1,)),
    "magnitude": ("bands", (0, 1)),
    "highpass": ("highpass", (0,)),
    "lowpass": ("lowpass", (0,)),
    "reconstructed": ("reconstructed", (0,)),
}
_OF_BANDS = {
    "magnitude": Bands.magnitude,
    "parent_magnitude": Bands.magnitude,
    "doubled_real": Bands.doubled_real,
    "doubled_imag": Bands.doubled_imag,
}
# Half-transformed rows may take this much. A larger level is filtered again for each sweep of rows.
_MAX_SWEEP_BYTES = 5 * 2**28


class Source(NamedTuple):
    """The filters and channels that some of a level's planes come from."""

    filter: Filter
    channels: tuple[int, ...]

    @classmethod
    def covering(cls, name: str, level: int, planes: Sequence[Plane]) -> "Source":
        channels = tuple(sorted({c for plane in planes for c in plane.channels}))
        if name == "highpass":
            return cls(Filter("highpass", level, level), channels)
        if name in ("lowpass", "reconstructed"):
            return cls(Filter("lowpass", level, level, 1 if name == "lowpass" else 2), channels)
        orientations = tuple(sorted({k for plane in planes for k in plane.orientations}))
        parts = tuple(sorted({part for plane in planes for part in SOURCES[plane.name][1]}))
        band_level = level + (name == "parents")
        return cls(Filter("bands", band_level, level, 1, orientations, parts), channels)

    def covers(self, other: "Source") -> bool:
        has_channels = set(other.channels) <= set(self.channels)
        return has_channels and set(other.filter.orientations) <= set(self.filter.orientations)

    def derive(self, parts: Sequence[Tensor], planes: Sequence[Plane]) -> dict[Plane, Tensor]:
        bands = Bands(*parts) if len(parts) == 2 else None
        made = {"real": parts[0], "imag": parts[1]} if bands else {}
        stacks = {}
        for plane in planes:
            if plane.name not in made:
                made[plane.name] = _OF_BANDS[plane.name](bands) if bands else parts[0]
            stacks[plane] = self.narrow(made[plane.name], plane.channels, plane.orientations)
        return stacks

    def narrow(self, stack: Tensor, channels: Sequence[int], orientations: Sequence[int]) -> Tensor:
        if channels == self.channels and orientations == self.filter.orientations:
            return stack
        stack = take(stack, 1, [self.channels.index(c) for c in channels])
        return take(stack, 2, [self.filter.orientations.index(k) for k in orientations])


class Pyramid:
    """Draws the levels of one batch, finest first, and holds no plane longer than it must."""

    def __init__(self, pixels: Tensor, spectrum: Spectrum) -> None:
        self._pixels = pixels
        self._spectrum = spectrum
        self._inherited: dict[int, tuple[Source, list[Tensor]]] = {}
        self._buffer: Tensor | None = None
        self._swept: tuple[tuple[Any, ...], dict[str, Tensor]] | None = None

    def close(self) -> None:
        if self._buffer is not None and self._buffer.is_cpu:
            return_scratch((self._pixels.dtype, self._pixels.device), self._buffer)

    def stacks(
        self,
        level: int,
        sources: Mapping[str, Source],
        planes: Sequence[Plane],
        strips: list[Strip],
    ) -> Iterator[dict[Plane, Tensor]]:
        """Yield each strip's planes, as ``(images, channels, orientations, rows, w)``."""
        known, parts = self._inherited.get(level, (None, []))
        self._inherited = {key: kept for key, kept in self._inherited.items() if key >= level}
        ready = {}
        if known and "bands" in sources and known.covers(bands := sources["bands"]):
            narrowed = bands.channels, bands.filter.orientations
            ready["bands"] = [known.narrow(parts[i], *narrowed) for i in bands.filter.parts]
        is_whole = len(strips) == 1
        filtered = {name: source for name, source in sources.items() if name not in ready}

        def draw(rows: dict[str, Tensor], first: int, strip: Strip, name: str) -> Sequence[Tensor]:
            source = sources[name]
            if name in ready:
                return [strip.cut(part) for part in ready[name]]
            if is_whole:
                drawn = self._spectrum.planes(*source)
            else:
                part = slice(strip.start - first, strip.end - first)
                drawn = [self._spectrum.finish(x[..., part, :], source.filter) for x in rows[name]]
            if name == "parents":
                self._bequeath(source, drawn, None if is_whole else strip)
            return drawn

        for sweep in [strips] if is_whole else self._sweeps(filtered, strips):
            first, last = sweep[0].start, sweep[-1].end
            rows = {} if is_whole else self._half_transformed(level, filtered, first, last)
            for strip in sweep:
                yield self._derive(level, sources, planes, strip, partial(draw, rows, first, strip))
            del rows  # The next sweep may need a larger buffer in this one's place.

    def _derive(
        self,
        level: int,
        sources: Mapping[str, Source],
        planes: Sequence[Plane],
        strip: Strip,
        draw: Callable[[str], Sequence[Tensor]],
    ) -> dict[Plane, Tensor]:
        stacks = {}
        for name, source in sources.items():
            if wanted := [p for p in planes if p.name in SOURCES and SOURCES[p.name][0] == name]:
                stacks |= source.derive(draw(name), wanted)
        for plane in planes:
            if plane.name == "pixels":
                stacks[plane] = strip.cut(take(self._pixels, 1, plane.channels).unsqueeze(2))
            elif plane.name == "ones":
                width = level_shape(self._spectrum.shape, level)[1]
                stacks[plane] = self._pixels.new_ones((1, 1, 1, strip.end - strip.start, width))
        return stacks

    def _bequeath(self, source: Source, parents: Sequence[Tensor], strip: Strip | None) -> None:
        """On an even grid, the next level's bands are every second sample of the parents."""
        level, spectrum = source.filter.level, self._spectrum
        if any(side % 2 for side in level_shape(spectrum.filters.shape, level - 1)):
            return
        if strip is None:
            self._inherited[level] = source, [x[..., ::2, ::2].contiguous() for x in parents]
            return
        shape = 2, *parents[0].shape[:3], *level_shape(spectrum.shape, level)
        if 4 * math.prod(shape) * parents[0].element_size() > _MAX_SWEEP_BYTES:
            return
        if level not in self._inherited:
            self._inherited[level] = source, list(large_empty(shape, parents[0]))
        first, last = (strip.start + 1) // 2, (strip.stop + 1) // 2
        for kept, part in zip(self._inherited[level][1], parents, strict=True):
            kept[..., first:last, :] = part[
                ..., strip.start % 2 : strip.stop - strip.start : 2, ::2
            ]

    def _shapes(self, sources: Mapping[str, Source], n_rows: int) -> list[tuple[int, ...]]:
        return [self._spectrum.rows_shape(*source, n_rows) for source in sources.values()]

    def _sweeps(self, sources: Mapping[str, Source], strips: list[Strip]) -> list[list[Strip]]:
        n_values = sum(map(math.prod, self._shapes(sources, strips[-1].stop)))
        n_sweeps = math.ceil(2 * self._pixels.element_size() * n_values / _MAX_SWEEP_BYTES)
        step = math.ceil(len(strips) / max(n_sweeps, 1))
        return [strips[start : start + step] for start in range(0, len(strips), step)]

    def _half_transformed(
        self, level: int, sources: Mapping[str, Source], first: int, last: int
    ) -> dict[str, Tensor]:
        """Return rows whose columns are inverted, in a buffer that every sweep and level reuses."""
        if not sources:
            return {}
        if self._swept is not None and self._swept[0] == (level, first, *sources):
            return self._swept[1]
        shapes = self._shapes(sources, last - first)
        sizes = [math.prod(shape) for shape in shapes]
        if self._buffer is None:
            self._buffer = borrow_scratch((self._pixels.dtype, self._pixels.device))
        if self._buffer is None or len(self._buffer) < sum(sizes):
            self._buffer = self._swept = None
            like = self._pixels.new_empty(0, dtype=self._pixels.dtype.to_complex())
            with torch.inference_mode(False):  # A later call may be outside it.
                self._buffer = large_empty([sum(sizes)], like)
        pieces = self._buffer[: sum(sizes)].split(sizes)
        rows = {name: a.view(shape) for name, a, shape in zip(sources, pieces, shapes, strict=True)}
        for name, source in sources.items():
            self._spectrum.fill_rows(rows[name], *source, first)
        self._swept = (level, first, *sources), rows
        return rows
