"""The rows of a table that share a label: crops of one image, or members of one class."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.utils.validation import check_consistent_length, column_or_1d

MOST_CROPS = 5
"""The number of crops that this package cuts from an image. A label with more may be a class."""

_WHAT_Y_IS = (
    "y should give each row's class, or its source image, as extract_crop_statistics and "
    "make_crops return it"
)


def encode_labels(y: ArrayLike | None, name: str = "y") -> np.ndarray:
    """Number labels of any type from 0, in their sorted order."""
    if y is None:
        raise ValueError(f"This requires y to be passed, but the target y is None. {_WHAT_Y_IS}.")
    codes = pd.factorize(column_or_1d(y), sort=True)[0]
    if (codes < 0).any():
        advice = f" {_WHAT_Y_IS}." if name == "y" else ""
        raise ValueError(f"{name} contains NaN or None.{advice}")
    return codes


class Siblings:
    """Row numbers by label. Contrasting takes rows to pull together, and rows to push apart."""

    sources: np.ndarray | None = None
    """Each row's source, if the labels are classes. Rows of one source are never paired."""

    def __init__(self, y: ArrayLike | None, *, contrasting: bool = True) -> None:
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

    def members(self, label: int) -> np.ndarray:
        return self.rows[self.starts[label] : self.starts[label] + self.sizes[label]]

    def means(self, X: np.ndarray) -> np.ndarray:
        """Return the mean row of each label."""
        members = csr_array((np.ones(len(X)), self.rows, np.append(self.starts, len(X))))
        return members @ X / self.sizes[:, None]

    def draw(
        self, labels: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw ``count`` distinct rows from each label, or all that it has.

        Returns the rows and a mask of those that exist, both of shape ``(*labels.shape, count)``.
        """
        sizes = self.sizes[labels]
        offsets = np.broadcast_to(np.arange(count), (*labels.shape, count)).copy()
        large = sizes > count
        if large.any():
            # Floyd's algorithm, which takes a time that does not grow with their number.
            chosen = offsets[large]
            for step in range(count):
                last = sizes[large] - count + step
                pick = rng.integers(last + 1)
                chosen[:, step] = np.where((chosen[:, :step] == pick[:, None]).any(1), last, pick)
            offsets[large] = chosen
        exists = offsets < sizes[..., None]
        return self.rows[self.starts[labels][..., None] + offsets * exists], exists


class Classes(Siblings):
    """Labels that each hold rows of several sources, and draw at most one from each."""

    def __init__(
        self, y: ArrayLike | None, sources: ArrayLike | None, *, contrasting: bool = True
    ) -> None:
        super().__init__(y, contrasting=contrasting)
        self.sources = encode_labels(sources, "groups")
        check_consistent_length(self.codes, self.sources)
        self.parts = Siblings(self.codes * len(self.codes) + self.sources, contrasting=False)
        """The rows of one class and one source."""
        self.part_classes = Siblings(
            self.codes[self.parts.rows[self.parts.starts]], contrasting=False
        )
        if self.part_classes.sizes.max() < 2:
            raise ValueError(
                "No class of y has rows from two different groups. With classes as y, groups "
                "gives each row's source image; with source images as y, leave groups out."
            )

    def draw(
        self, labels: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        parts, exists = self.part_classes.draw(labels, count, rng)
        return self.parts.draw(parts, 1, rng)[0][..., 0], exists


def find_siblings(
    y: ArrayLike | None, sources: ArrayLike | None, *, contrasting: bool = True
) -> Siblings:
    if sources is None:
        return Siblings(y, contrasting=contrasting)
    return Classes(y, sources, contrasting=contrasting)
