"""Choosing regions of a segmentation map, as Herrera-Esposito et al. do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Segment(NamedTuple):
    """A segment, or its left or right half."""

    label: int
    part: str = "whole"

    def mask(self, segmentation: np.ndarray) -> np.ndarray:
        mask = segmentation == self.label
        if self.part != "whole":
            areas = np.cumsum(mask.sum(axis=0))
            cut = np.abs(2 * areas - areas[-1]).argmin() + 1
            mask[:, slice(cut, None) if self.part == "left" else slice(cut)] = False
        return mask


def region_pairs(segmentation: np.ndarray, min_area: int) -> Iterator[tuple[Segment, Segment]]:
    """Pair the central segment with each neighbour, and each large segment's halves.

    Neighbours need ``min_area`` pixels; the centre, and a segment to be halved, twice that.
    """
    height, width = segmentation.shape
    center = segmentation[height // 2 - 1, width // 2 - 1].item()
    inside = segmentation == center
    rim = np.zeros_like(inside)
    for grown, source in ((rim, inside), (rim.T, inside.T)):
        grown[1:] |= source[:-1]
        grown[:-1] |= source[1:]
    touching = np.unique(segmentation[rim & ~inside]).tolist()
    areas = {label: np.count_nonzero(segmentation == label) for label in (center, *touching)}
    neighbors = [label for label in touching if areas[label] >= min_area]
    if areas[center] < 2 * min_area or not neighbors:
        return
    for label in neighbors:
        yield Segment(center), Segment(label)
    for label in (center, *neighbors):
        if areas[label] >= 2 * min_area:
            yield Segment(label, "left"), Segment(label, "right")
