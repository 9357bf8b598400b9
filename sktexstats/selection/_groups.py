"""The rows of a table, grouped by their source image."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.utils.validation import check_consistent_length, column_or_1d

_WHAT_Y_IS = (
    "y should give each row's class, or its source image, as extract_crop_statistics and "
    "make_crops return it"
)


def encode_labels(y: Any, name: str = "y") -> np.ndarray:
    """Number labels of any type from 0, in their sorted order."""
    if y is None:
        raise ValueError(f"This requires y to be passed, but the target y is None. {_WHAT_Y_IS}.")
    codes = pd.factorize(column_or_1d(y, input_name=name), sort=True)[0]
    if (codes < 0).any():
        advice = f" {_WHAT_Y_IS}." if name == "y" else ""
        raise ValueError(f"{name} contains NaN or None.{advice}")
    return codes


class Groups:
    """Row numbers by group. Contrasting takes rows to pull together, and rows to push apart."""

    sources: np.ndarray | None = None
    """Each row's source, if the groups are classes. Rows of one source are never paired."""

    def __init__(self, y: Any, *, contrasting: bool = True) -> None:
        self.codes = encode_labels(y)
        self.sizes = np.bincount(self.codes)
        if contrasting and len(self.sizes) < 2:
            raise ValueError(f"y has only 1 class; at least two are needed. {_WHAT_Y_IS}.")
        if contrasting and self.sizes.max() < 2:
            raise ValueError(f"No two rows have the same label in y. {_WHAT_Y_IS}.")
        self.rows = np.argsort(self.codes, kind="stable")
        self.starts = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def members(self, group: int) -> np.ndarray:
        return self.rows[self.starts[group] : self.starts[group] + self.sizes[group]]

    def means(self, X: np.ndarray) -> np.ndarray:
        """Return the mean row of each group."""
        members = csr_array((np.ones(len(X)), self.rows, np.append(self.starts, len(X))))
        return members @ X / self.sizes[:, None]

    def draw(
        self, groups: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw ``count`` distinct rows from each group, or all that it has.

        Returns the rows and a mask of those that exist, both of shape ``(*groups.shape, count)``.
        """
        sizes = self.sizes[groups]
        offsets = np.broadcast_to(np.arange(count), (*groups.shape, count)).copy()
        large = sizes > count
        if large.any():
            # Floyd's algorithm, which takes a time that does not grow with the group.
            chosen = offsets[large]
            for step in range(count):
                last = sizes[large] - count + step
                pick = rng.integers(last + 1)
                chosen[:, step] = np.where((chosen[:, :step] == pick[:, None]).any(1), last, pick)
            offsets[large] = chosen
        exists = offsets < sizes[..., None]
        return self.rows[self.starts[groups][..., None] + offsets * exists], exists


class Classes(Groups):
    """Groups that each hold rows of several sources, and draw at most one from each."""

    def __init__(self, y: Any, sources: Any, *, contrasting: bool = True) -> None:
        super().__init__(y, contrasting=contrasting)
        self.sources = encode_labels(sources, "groups")
        check_consistent_length(self.codes, self.sources)
        self.parts = Groups(self.codes * len(self.codes) + self.sources, contrasting=False)
        """The rows of one class and one source."""
        self.part_classes = Groups(
            self.codes[self.parts.rows[self.parts.starts]], contrasting=False
        )
        if self.part_classes.sizes.max() < 2:
            raise ValueError(
                "No class of y has rows from two different groups. With classes as y, groups "
                "gives each row's source image; with source images as y, leave groups out."
            )

    def draw(
        self, groups: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        parts, exists = self.part_classes.draw(groups, count, rng)
        return self.parts.draw(parts, 1, rng)[0][..., 0], exists


def group_rows(y: Any, sources: Any, *, contrasting: bool = True) -> Groups:
    if sources is None:
        return Groups(y, contrasting=contrasting)
    return Classes(y, sources, contrasting=contrasting)
