"""Pairs of regions that do or do not belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktexstats._core import OPPONENT_CHANNELS, Region
from sktexstats.images import Color, Images, as_numpy, list_sources

from ._columns import PAIR_PREFIXES
from ._segments import Segment


@dataclass(frozen=True, repr=False)
class Pairs:
    """Regions with their statistics, and the pairs that they form.

    `X`, `y` and `groups` are what scikit-learn's cross-validation takes.
    """

    statistics: pd.DataFrame
    """A row a region."""
    regions: pd.DataFrame
    """Where each region is: ``image``, an index into the input; ``part``; and, in a scene, the
    segment's ``label``."""
    index: np.ndarray
    """The two regions of each pair, of shape (n_pairs, 2)."""
    y: np.ndarray
    """1 for a matched pair and 0 for an unmatched one."""
    groups: np.ndarray
    """Each pair's cross-validation group. No image is in two groups."""
    feature_info: pd.DataFrame
    """The description of the statistics."""
    size: int | None = None
    """The side of a texture's patches; None for scenes."""

    @property
    def X(self) -> pd.DataFrame:
        """A row a pair: the first region's statistics, then the second's."""
        sides = [
            self.statistics.iloc[rows].add_prefix(prefix).reset_index(drop=True)
            for rows, prefix in zip(self.index.T, PAIR_PREFIXES, strict=True)
        ]
        return pd.concat(sides, axis=1)

    def get_patch(self, region: int, images: Images, segmentations: Any = None) -> np.ndarray:
        """Return a region's pixels, within its bounding box, with NaN outside it.

        Parameters
        ----------
        region : int
            A row of `regions`.
        images, segmentations
            What the pairs were made from.

        Returns
        -------
        ndarray of shape (h, w) or (h, w, channels)
        """
        row = self.regions.iloc[region]
        channels = set(self.feature_info.get("channel", pd.Series()).dropna())
        color: Color = "bands" if channels - set(OPPONENT_CHANNELS) else bool(channels)
        image = list_sources(images)[row["image"]].read_with_gaps(color, omit_nan=True)
        if self.size is not None:
            rows = slice(self.size) if "top" in row["part"] else slice(-self.size, None)
            columns = slice(self.size) if "left" in row["part"] else slice(-self.size, None)
            return np.ma.filled(equalize(image), np.nan)[rows, columns]
        by_position = getattr(segmentations, "iloc", segmentations)
        mask = Segment(row["label"], row["part"]).mask(as_numpy(by_position[row["image"]]))
        window = Region.trimmed("", mask)
        patch = np.ma.filled(image[window.box], np.nan).copy()
        patch[~window.rows()] = np.nan
        return patch

    def __repr__(self) -> str:
        return (
            f"Pairs({len(self.y)} pairs, {self.y.sum()} matched, of {len(self.regions)} regions "
            f"in {self.regions['image'].nunique()} images)"
        )


def equalize(image: np.ndarray) -> np.ndarray:
    if image.min() == image.max():
        raise ValueError("A flat image is no texture.")
    return (image - image.mean()) * (0.2 / image.std()) + 0.5
