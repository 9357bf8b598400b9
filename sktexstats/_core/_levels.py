"""The named planes of a pyramid level: all at once, or strip by strip."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from sktexstats._utils import large_empty
from sktexstats.pyramid import Filter, Spectrum, level_shape, take

from ._kernels import Bands
from ._samples import Plane
from ._tiles import Strip

# Each name's source, and the parts of it that it needs. A *parent* is the next level's band on
# this level's grid, and the *doubled* planes are the parents', with twice their phase.
# "reconstructed" is what the pyramid rebuilds from this level and the coarser ones.
SOURCES = {
    "highpass": ("highpass", (0,)),
    "lowpass": ("lowpass", (0,)),
    "reconstructed": ("reconstructed", (0,)),
    "real": ("bands", (0,)),
    "imag": ("bands", (1,)),
    "magnitude": ("bands", (0, 1)),
    "parent_magnitude": ("parents", (0, 1)),
    "doubled_real": ("parents", (0, 1)),
    "doubled_imag": ("parents", (0, 1)),
}
_OF_BANDS = {
    "magnitude": Bands.magnitude,
    "parent_magnitude": Bands.magnitude,
    "doubled_real": Bands.doubled_real,
    "doubled_imag": Bands.doubled_imag,
}
# Half-transformed rows may take this much. A larger level is filtered again for each sweep of rows.
_MAX_SWEEP_BYTES = 2**30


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

    def narrow(self, stack: Tensor, channels: Sequence[int], orientations: Sequence[int]) -> Tensor:
        stack = take(stack, 1, [self.channels.index(c) for c in channels])
        return take(stack, 2, [self.filter.orientations.index(k) for k in orientations])


class Stacks:
    """Some rows of a level. Planes are ``(images, channels, orientations, rows, w)``."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        filtered: Mapping[str, Sequence[Tensor]],
        pixels: Tensor,
        shape: tuple[int, int],
    ) -> None:
        self.filtered = filtered
        self._sources = sources
        self._pixels = pixels
        self._shape = shape
        self._bands: dict[str, Bands] = {}
        self._made: dict[str, Tensor] = {}

    def __getitem__(self, plane: Plane) -> Tensor:
        if plane.name == "pixels":
            return take(self._pixels, 1, plane.channels)[:, :, None]
        if plane.name == "ones":
            return self._pixels.new_ones((1, 1, 1, *self._shape))
        name, parts = SOURCES[plane.name]
        source, filtered = self._sources[name], self.filtered[name]
        if plane.name not in _OF_BANDS:
            self._made[plane.name] = filtered[source.filter.parts.index(parts[0])]
        elif plane.name not in self._made:
            if name not in self._bands:
                self._bands[name] = Bands(*filtered)
            self._made[plane.name] = _OF_BANDS[plane.name](self._bands[name])
        return source.narrow(self._made[plane.name], plane.channels, plane.orientations)


class Pyramid:
    """Draws the levels of one batch, finest first."""

    def __init__(self, pixels: Tensor, spectrum: Spectrum | None) -> None:
        self._pixels = pixels
        self._spectrum = spectrum
        self._parents: tuple[Source, Sequence[Tensor]] | None = None
        self._buffer: Tensor | None = None
        self._swept: tuple[tuple[int, int], dict[str, Tensor]] | None = None

    def stacks(
        self, level: int, sources: Mapping[str, Source], strips: list[Strip]
    ) -> Iterator[Stacks]:
        grid = level_shape((self._pixels.shape[-2], self._pixels.shape[-1]), level)
        if len(strips) == 1:
            yield Stacks(sources, self._whole(sources), self._pixels, grid)
            return
        for sweep in self._sweeps(sources, strips):
            first, last = sweep[0].start, sweep[-1].stop + sweep[-1].n_borrowed
            rows = self._half_transformed(level, sources, first, last)
            for strip in sweep:
                stop = strip.stop + strip.n_borrowed
                part = slice(strip.start - first, stop - first)
                filtered = {
                    name: [self._finish(one[..., part, :], sources[name]) for one in rows[name]]
                    for name in sources
                }
                pixels = self._pixels[..., strip.start : stop, :]
                if level == 1 and stop > grid[0]:
                    pixels = torch.cat([pixels, self._pixels[..., : stop - grid[0], :]], dim=-2)
                yield Stacks(sources, filtered, pixels, (stop - strip.start, grid[1]))

    def _finish(self, rows: Tensor, source: Source) -> Tensor:
        assert self._spectrum is not None
        return self._spectrum.finish(rows, source.filter)

    def _whole(self, sources: Mapping[str, Source]) -> dict[str, Sequence[Tensor]]:
        self._buffer = self._swept = None
        inherited = self._inherited(sources["bands"]) if "bands" in sources else None
        self._parents = None
        filtered = {
            name: inherited if name == "bands" and inherited else self._draw(source)
            for name, source in sources.items()
        }
        if "parents" in sources:
            self._parents = sources["parents"], filtered["parents"]
        return filtered

    def _draw(self, source: Source) -> Sequence[Tensor]:
        assert self._spectrum is not None
        return self._spectrum.planes(*source)

    def _inherited(self, wanted: Source) -> list[Tensor] | None:
        """On an even grid, a level's bands are every second sample of the last level's parents."""
        if self._parents is None or self._spectrum is None:
            return None
        source, parts = self._parents
        height, width = level_shape(self._spectrum.filters.shape, source.filter.grid)
        channels, orientations = wanted.channels, wanted.filter.orientations
        if (
            source.filter.level != wanted.filter.level
            or height % 2
            or width % 2
            or not set(channels) <= set(source.channels)
            or not set(orientations) <= set(source.filter.orientations)
        ):
            return None
        return [
            source.narrow(parts[part][..., ::2, ::2], channels, orientations).contiguous()
            for part in wanted.filter.parts
        ]

    def _shapes(self, sources: Mapping[str, Source], n_rows: int) -> list[tuple[int, ...]]:
        spectrum = self._spectrum
        return [spectrum.rows_shape(*one, n_rows) for one in sources.values()] if spectrum else []

    def _sweeps(self, sources: Mapping[str, Source], strips: list[Strip]) -> list[list[Strip]]:
        n_values = sum(map(math.prod, self._shapes(sources, strips[-1].stop)))
        n_sweeps = math.ceil(2 * self._pixels.element_size() * n_values / _MAX_SWEEP_BYTES)
        step = math.ceil(len(strips) / max(n_sweeps, 1))
        return [strips[start : start + step] for start in range(0, len(strips), step)]

    def _half_transformed(
        self, level: int, sources: Mapping[str, Source], first: int, last: int
    ) -> dict[str, Tensor]:
        """Return rows whose columns are inverted, in a buffer that every sweep and level reuses."""
        if self._spectrum is None or not sources:
            return {}
        if self._swept is not None and self._swept[0] == (level, first):
            return self._swept[1]
        shapes = self._shapes(sources, last - first)
        sizes = [math.prod(shape) for shape in shapes]
        if self._buffer is None or len(self._buffer) < sum(sizes):
            self._buffer = self._swept = None
            like = self._pixels.new_empty(0, dtype=self._pixels.dtype.to_complex())
            self._buffer = large_empty([sum(sizes)], like)
        pieces = self._buffer[: sum(sizes)].split(sizes)
        rows = {name: a.view(shape) for name, a, shape in zip(sources, pieces, shapes, strict=True)}
        for name, source in sources.items():
            self._spectrum.fill_rows(rows[name], *source, first)
        self._swept = (level, first), rows
        return rows
