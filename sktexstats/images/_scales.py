"""Finding images whose pixels are on another scale than the rest, in any unit."""

import math
from collections.abc import Sequence

import numpy as np

# Two kinds of image have next to no peaks within a gap of this ratio between them ...
_GAP = 2
# ... and typical peaks this far apart.
_APART = 4
_SAMPLED_VALUES = 2**14
_SMALL_MINORITY = 0.2
_REMEDY = "Put them on one scale, or pass check_scale=False (--any-scale) if they are meant so."


def peak_of(image: np.ndarray) -> float:
    """Return the size that all but a thousandth of the pixels stay under, unlike a hot one."""
    step = math.ceil(math.sqrt(image.size / _SAMPLED_VALUES))
    sizes = np.abs(np.ma.compressed(image[::step, ::step]))
    rank = len(sizes) - 1 - math.ceil(len(sizes) / 1000)
    return float(np.partition(sizes, rank)[rank]) if rank >= 0 else 0.0


def find_off_scale(peaks: Sequence[float], names: Sequence[str]) -> dict[int, str]:
    """Return the index and fault of each image that is off the scale of most.

    Raises if those are no small minority. A black image is on every scale.
    """
    values = np.asarray(peaks, float)
    order = np.argsort(values)
    kinds = _split_into_kinds(order[values[order] > 0], values)
    if len(kinds) < 2:
        return {}
    *others, main = sorted(kinds, key=len)
    odd = np.sort(np.concatenate(others))
    if len(odd) > max(_SMALL_MINORITY * len(values), len(main) > 1):
        listed = "".join(
            f"\n  {len(kind)} with pixels up to about {np.median(values[kind]):.3g}: "
            + ", ".join(names[index] for index in np.sort(kind)[:5])
            + ", ..." * (len(kind) > 5)
            for kind in kinds
        )
        raise ValueError(f"The images are on different scales:{listed}\n{_REMEDY}")
    typical = np.median(values[main])
    return {
        index: f"{names[index]} has pixels up to {values[index]:.3g}, and most images up to about "
        f"{typical:.3g}. {_REMEDY}"
        for index in odd.tolist()
    }


def _split_into_kinds(order: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    if len(order) < 2:
        return [order]
    peaks, cuts = values[order], np.arange(1, len(order))
    # A few strays in a gap do not join two large kinds.
    strays = np.minimum(cuts, len(order) - cuts) // 100
    is_gap = peaks[cuts + strays] > _GAP * peaks[cuts - 1 - strays]
    pieces = np.split(order, cuts[is_gap])
    # Kinds grow from the largest piece outward, so that a few in between cannot chain two up.
    kinds: list[tuple[float, list[np.ndarray]]] = []
    for piece in sorted(pieces, key=len, reverse=True):
        typical = float(np.median(values[piece]))
        near = [kind for center, kind in kinds if 1 / _APART < typical / center < _APART]
        if near:
            near[0].append(piece)
        else:
            kinds.append((typical, [piece]))
    return [np.concatenate(kind) for _, kind in sorted(kinds, key=lambda kind: kind[0])]
