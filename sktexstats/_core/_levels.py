"""Drawing a level's planes: all at once, or strip by strip."""

import math
from collections.abc import Iterator, Sequence

from torch import Tensor

from sktexstats._utils import large_empty
from sktexstats.pyramid import Spectrum, level_shape, take

from ._pixels import Pixels
from ._samples import Plane
from ._sources import Source
from ._tiles import Strip

# Half-transformed rows may take this much. A larger level is filtered again for each sweep of rows.
_MAX_SWEEP_BYTES = 5 * 2**28


class Pyramid:
    """Draws the levels of one batch, finest first, and holds no plane longer than it must."""

    def __init__(self, pixels: Pixels, spectrum: Spectrum, *, bequeaths: bool) -> None:
        self._pixels, self._faint = pixels.values, pixels.faint[..., None, None]
        self._local_faint = pixels.local_faint
        self._bequeaths = bequeaths
        self._spectrum = spectrum
        self._parents: dict[Source, list[Tensor]] = {}
        self._buffer: Tensor | None = None
        self._rows: dict[Source, Tensor] = {}
        self._first_row = 0

    def stacks(
        self, level: int, sources: Sequence[Source], planes: Sequence[Plane], strips: list[Strip]
    ) -> Iterator[dict[Plane, Tensor]]:
        """Yield each strip's planes, as ``(images, channels, orientations, rows, w)``."""
        self._parents = {s: x for s, x in self._parents.items() if s.filter.level >= level}
        inherited = {source: self._inherit(source) for source in sources}
        filtered = [source for source in sources if not inherited[source]]
        is_whole = len(strips) == 1
        for sweep in [strips] if is_whole else self._sweeps(filtered, strips):
            if not is_whole:
                self._transform_columns(filtered, sweep[0].start, sweep[-1].end)
            for strip in sweep:
                local = self._local_faint
                faint = self._faint if local is None else local.on_rows(level, strip)
                stacks = self._unfiltered(level, planes, strip, faint)
                for source in sources:
                    if wanted := [plane for plane in source.planes if plane in planes]:
                        parts = [strip.cut(part) for part in inherited[source]]
                        stacks |= source.derive(
                            parts or self._draw(source, None if is_whole else strip),
                            wanted,
                            faint,
                        )
                yield stacks

    def _unfiltered(
        self, level: int, planes: Sequence[Plane], strip: Strip, faint: Tensor
    ) -> dict[Plane, Tensor]:
        stacks = {}
        for plane in planes:
            if plane.name == "pixels":
                stacks[plane] = strip.cut(take(self._pixels, 1, plane.channels).unsqueeze(2))
            elif plane.name == "faint":
                stacks[plane] = take(faint, 1, plane.channels)
            elif plane.name == "ones":
                width = level_shape(self._spectrum.shape, level)[1]
                stacks[plane] = self._pixels.new_ones((1, 1, 1, strip.end - strip.start, width))
        return stacks

    def _draw(self, source: Source, strip: Strip | None) -> Sequence[Tensor]:
        if strip is None:
            parts = self._spectrum.planes(source.filter, source.channels)
        else:
            rows = self._rows[source].narrow(
                -2, strip.start - self._first_row, strip.end - strip.start
            )
            parts = [self._spectrum.finish(part, source.filter) for part in rows]
        if source.is_parents and self._bequeaths:
            self._bequeath(source, parts, strip)
        return parts

    def _bequeath(self, source: Source, parents: Sequence[Tensor], strip: Strip | None) -> None:
        """On an even grid, the next level's bands are every second sample of the parents."""
        level, spectrum = source.filter.level, self._spectrum
        if any(side % 2 for side in level_shape(spectrum.filters.shape, level - 1)):
            return
        if strip is None:
            self._parents[source] = [part[..., ::2, ::2].contiguous() for part in parents]
            return
        shape = 2, *parents[0].shape[:3], *level_shape(spectrum.shape, level)
        if 4 * math.prod(shape) * parents[0].element_size() > _MAX_SWEEP_BYTES:
            return
        if source not in self._parents:
            self._parents[source] = list(large_empty(shape, parents[0]))
        first, last = (strip.start + 1) // 2, (strip.stop + 1) // 2
        for kept, part in zip(self._parents[source], parents, strict=True):
            kept[..., first:last, :] = part[
                ..., strip.start % 2 : strip.stop - strip.start : 2, ::2
            ]

    def _inherit(self, source: Source) -> list[Tensor]:
        for known, parts in () if source.is_parents else self._parents.items():
            if known.covers(source):
                narrowed = source.channels, source.filter.orientations
                return [known.narrow(parts[part], *narrowed) for part in source.filter.parts]
        return []

    def _shapes(self, sources: Sequence[Source], n_rows: int) -> list[tuple[int, ...]]:
        return [self._spectrum.rows_shape(one.filter, one.channels, n_rows) for one in sources]

    def _sweeps(self, sources: Sequence[Source], strips: list[Strip]) -> list[list[Strip]]:
        n_values = sum(map(math.prod, self._shapes(sources, strips[-1].stop)))
        n_sweeps = math.ceil(2 * self._pixels.element_size() * n_values / _MAX_SWEEP_BYTES)
        step = math.ceil(len(strips) / max(n_sweeps, 1))
        return [strips[start : start + step] for start in range(0, len(strips), step)]

    def _transform_columns(self, sources: Sequence[Source], first: int, last: int) -> None:
        """Half-transform some rows, into a buffer that every sweep and level reuses."""
        if not sources or (list(self._rows) == sources and self._first_row == first):
            return
        self._rows, self._first_row = {}, first
        shapes = self._shapes(sources, last - first)
        sizes = [math.prod(shape) for shape in shapes]
        if self._buffer is None or len(self._buffer) < sum(sizes):
            self._buffer = None
            like = self._pixels.new_empty(0, dtype=self._pixels.dtype.to_complex())
            self._buffer = large_empty([sum(sizes)], like)
        pieces = self._buffer[: sum(sizes)].split(sizes)
        for source, piece, shape in zip(sources, pieces, shapes, strict=True):
            self._rows[source] = piece.view(shape)
            self._spectrum.fill_rows(self._rows[source], source.filter, source.channels, first)
