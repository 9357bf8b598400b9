"""Cross-validation that keeps an image's crops together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_consistent_length

from sktexstats._utils import Seed, check_int, make_rng

from ._siblings import MOST_CROPS, encode_labels

# The rows that a label may have and still pass for an image, among few labels and among many.
_MOST_CROPS = (MOST_CROPS, 16)


class TextureKFold(BaseCrossValidator):
    """K-fold splits in which no image has crops on both sides.

    It splits on ``groups`` if given, and otherwise on ``y``, so nested searches need no metadata.
    Where ``y`` is a class to predict, use `~sklearn.model_selection.StratifiedGroupKFold`.

    A ``y`` that looks like classes is refused: one whose typical label has over 16 rows, or over
    five and more than half as many as there are labels. If those are images, pass ``groups=y``.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds.
    shuffle : bool, default=False
        Whether to deal images into folds at random. Otherwise they are dealt in turn, in sorted
        order, so a folder's classes spread over all folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    See Also
    --------
    sktexstats.retrieval_score : The selectors' score.
    sktexstats.fewest_within_one_se : Prefer fewer statistics in a search.

    Examples
    --------
    >>> from sktexstats import TextureKFold
    >>> y = [0, 0, 1, 1, 2, 2, 3, 3]
    >>> [test.tolist() for _, test in TextureKFold(2).split(y, y)]
    [[0, 1, 4, 5], [2, 3, 6, 7]]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        self.n_splits = check_int("n_splits", n_splits, 2)
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect unless shuffle=True.")
        self.shuffle = shuffle
        self.random_state = random_state

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the row numbers of each training and test set.

        Parameters
        ----------
        X : array-like of length n_rows
            A table, or images.
        y : array-like of shape (n_rows,), default=None
            Each row's source image.
        groups : array-like of shape (n_rows,), default=None
            Takes the place of ``y``.
        """
        codes = encode_labels(y) if groups is None else encode_labels(groups, "groups")
        check_consistent_length(X, codes)
        n_images, n_rows = codes.max() + 1, np.median(np.bincount(codes))
        if groups is None and n_rows > np.clip(n_images / 2, *_MOST_CROPS):
            raise ValueError(
                f"y has {n_images} labels of about {n_rows:.0f} rows each, as classes do. "
                "TextureKFold would keep each class out of the training set that tests it. Use "
                "StratifiedGroupKFold, with each row's source image as groups. If y does give the "
                "source images, pass groups=y."
            )
        if n_images < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} is more than the {n_images} images in y.")
        turns = make_rng(self.random_state).permutation(n_images)[codes] if self.shuffle else codes
        for fold in range(self.n_splits):
            held_out = turns % self.n_splits == fold
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def get_n_splits(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """Return the number of folds."""
        return self.n_splits

    def get_metadata_routing(self) -> Any:
        """Ask for ``groups``, when scikit-learn's metadata routing is on."""
        routing = super().get_metadata_routing()
        routing.split.add_request(param="groups", alias=True)
        return routing
