"""The named planes of a level, and the filtered planes that they are made from."""

from collections.abc import Callable, Hashable, Sequence, Set
from itertools import product
from typing import NamedTuple, TypeVar

from torch import Tensor

from sktexstats.pyramid import Filter, take

from ._kernels import polar_planes
from ._pooled_planes import POOLED_PLANES, PooledPlanes
from ._samples import Plane

Item = TypeVar("Item")

# Each name's origin, and the parts of it that it needs, in the order with the least peak memory.
# A *parent* is the next level's band on this level's grid, and the *doubled* planes are the
# parents', with twice their phase. "reconstructed" is what this level and the coarser ones rebuild.
# Three more names need no filter: "pixels", "faint" and "ones".
ORIGINS = {
    "parent_magnitude": ("parents", (0, 1)),
    "doubled_real": ("parents", (0, 1)),
    "doubled_imag": ("parents", (0, 1)),
    "parent_log_strength": ("parents", (0, 1)),
    "parent_grain": ("parents", (0, 1)),
    "magnitude": ("bands", (0, 1)),
    "real": ("bands", (0,)),
    "imag": ("bands", (1,)),
    **dict.fromkeys(POOLED_PLANES, ("bands", (0, 1))),
    "highpass": ("highpass", (0,)),
    "lowpass": ("lowpass", (0,)),
    "reconstructed": ("reconstructed", (0,)),
}
_POLAR = {
    "magnitude": "magnitude",
    "parent_magnitude": "magnitude",
    "doubled_real": "doubled_real",
    "doubled_imag": "doubled_imag",
}


def origin_of(name: str) -> str:
    """Return what a plane is filtered from, or its own name if it needs no filter."""
    return ORIGINS[name][0] if name in ORIGINS else name


class Source(NamedTuple):
    """One stack of filters on some channels, and the planes that come from it."""

    filter: Filter
    channels: tuple[int, ...]
    planes: tuple[Plane, ...]

    @property
    def n_planes(self) -> int:
        return len(self.channels) * len(self.filter.orientations) * len(self.filter.parts)

    @property
    def is_parents(self) -> bool:
        return self.filter.level > self.filter.grid

    def covers(self, other: "Source") -> bool:
        """Whether these parents hold all of the next level's source."""
        mine, theirs = self.filter, other.filter
        return (
            (mine.kind, mine.level) == (theirs.kind, theirs.level)
            and set(other.channels) <= set(self.channels)
            and set(theirs.orientations) <= set(mine.orientations)
        )

    def derive(
        self, parts: Sequence[Tensor], planes: Sequence[Plane], faint: Tensor
    ) -> dict[Plane, Tensor]:
        pooled = [one for one in planes if one.name.removeprefix("parent_") in POOLED_PLANES]
        planes = [one for one in planes if one not in pooled]
        names = dict.fromkeys(plane.name for plane in planes)
        made = {name: parts[-1 if name == "imag" else 0] for name in names}
        if polar := [name for name in names if name in _POLAR]:
            derived = polar_planes(parts[0], parts[1], [_POLAR[name] for name in polar])
            made.update(zip(polar, derived, strict=True))
        stacks = {p: self.narrow(made[p.name], p.channels, p.orientations) for p in planes}
        return stacks | self._pool(parts, pooled, faint) if pooled else stacks

    def _pool(
        self, parts: Sequence[Tensor], planes: list[Plane], faint: Tensor
    ) -> dict[Plane, Tensor]:
        widest = PooledPlanes.of_bands(parts[0], parts[1], take(faint, 1, self.channels))
        stacks = {}
        # Planes of more channels come first, so that those of fewer can share their work.
        for channels in sorted({plane.channels for plane in planes}, key=lambda c: (-len(c), c)):
            maker = widest.in_channels([self.channels.index(c) for c in channels])
            for plane in planes:
                if plane.channels == channels:
                    stacks[plane] = getattr(maker, plane.name.removeprefix("parent_"))
        return stacks

    def narrow(self, stack: Tensor, channels: Sequence[int], orientations: Sequence[int]) -> Tensor:
        if channels != self.channels:
            stack = take(stack, 1, [self.channels.index(c) for c in channels])
        if orientations == self.filter.orientations:
            return stack
        return take(stack, 2, [self.filter.orientations.index(k) for k in orientations])


def find_sources(level: int, planes: Sequence[Plane]) -> tuple[Source, ...]:
    """Give planes that share a band one source, so that no band is filtered twice or in vain."""

    def bands_of(plane: Plane) -> set[tuple[str, int, int]]:
        return set(product([ORIGINS[plane.name][0]], plane.channels, plane.orientations))

    filtered = [plane for name in ORIGINS for plane in planes if plane.name == name]
    return tuple(_covering(level, group) for group in connected(filtered, bands_of))


def _covering(level: int, planes: list[Plane]) -> Source:
    origin = ORIGINS[planes[0].name][0]
    channels = tuple(sorted({c for plane in planes for c in plane.channels}))
    if origin in ("bands", "parents"):
        orientations = tuple(sorted({k for plane in planes for k in plane.orientations}))
        parts = tuple(sorted({part for plane in planes for part in ORIGINS[plane.name][1]}))
        stack = Filter("bands", level + (origin == "parents"), level, 1, orientations, parts)
    elif origin == "highpass":
        stack = Filter("highpass", level, level)
    else:
        stack = Filter("lowpass", level, level, 2 if origin == "reconstructed" else 1)
    return Source(stack, channels, tuple(planes))


def connected(items: Sequence[Item], keys_of: Callable[[Item], Set[Hashable]]) -> list[list[Item]]:
    """Group the items that share a key, directly or through others."""
    groups: list[tuple[Set[Hashable], list[Item]]] = []
    for item in items:
        keys = keys_of(item)
        touched = [group for group in groups if not keys.isdisjoint(group[0])]
        groups = [group for group in groups if keys.isdisjoint(group[0])]
        members = [member for _, others in touched for member in others]
        groups.append((set(keys).union(*(group[0] for group in touched)), [*members, item]))
    return [members for _, members in groups]
