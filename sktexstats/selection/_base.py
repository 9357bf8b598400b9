"""What the selectors share: checks, standardisation, the mask and the score."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sktexstats._utils import Estimator, check_int, check_real

from ._score import KnownClasses, score_held_out
from ._siblings import MOST_CROPS, Classes, Siblings, encode_labels, find_siblings

FLOATS = [np.float64, np.float32]
_BLOCK_VALUES = 2**20


def rank_descending(importances: np.ndarray) -> np.ndarray:
    """Rank along the last axis; the largest is 1, and ties go to the earlier column."""
    return np.argsort(-importances, axis=-1, kind="stable").argsort(axis=-1) + 1


def count_selected(n_features_to_select: float | None, n_features: int) -> int:
    name = "n_features_to_select"
    if n_features_to_select is None:
        return max(n_features // 3, 1)
    if not isinstance(n_features_to_select, Integral):
        share = check_real(f"{name}, if no integer,", n_features_to_select, 0, 1, ends="(]")
        return max(int(share * n_features + 1e-9), 1)
    if check_int(name, n_features_to_select, 1) > n_features:
        raise ValueError(f"{name}={n_features_to_select}, but X has {n_features} feature(s).")
    return int(n_features_to_select)


def _row_blocks(X: np.ndarray) -> list[slice]:
    # Arithmetic is in float64, on blocks, so that a large table is never copied at that width.
    step = max(_BLOCK_VALUES // X.shape[1], 1)
    return [slice(start, start + step) for start in range(0, len(X), step)]


def fit_standardization(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and scale. They turn a constant column into exact zeros."""
    constant = X.min(axis=0) == X.max(axis=0)
    mean = np.where(constant, X[0], X.mean(axis=0, dtype=np.float64))
    variance = sum(np.square(X[rows] - mean).sum(axis=0) for rows in _row_blocks(X)) / len(X)
    return mean, np.where(variance > 0, np.sqrt(variance), 1)


def standardize(X: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    standardized = np.empty(X.shape, np.float32)
    for rows in _row_blocks(X):
        standardized[rows] = (X[rows] - mean) / scale
    return standardized


class BaseStatSelector(SelectorMixin, Estimator):
    """A selector whose mask is the top of ``ranking_``."""

    n_features_to_select: float | None
    ranking_: np.ndarray

    _classes: KnownClasses | None = None

    def _start_fit(
        self, X: ArrayLike, y: ArrayLike | None, sources: ArrayLike | None
    ) -> tuple[np.ndarray, Siblings]:
        """Check the input, learn its standardisation, and return it standardised."""
        if y is None:
            encode_labels(y)
        rows, labels = validate_data(self, X, y, dtype=FLOATS, ensure_min_samples=2)
        siblings = find_siblings(labels, sources)
        count_selected(self.n_features_to_select, rows.shape[1])
        self.mean_, self.scale_ = fit_standardization(rows)
        self._remember_classes(rows, labels, siblings)
        return standardize(rows, self.mean_, self.scale_), siblings

    def _remember_classes(self, rows: np.ndarray, y: ArrayLike, siblings: Siblings) -> None:
        """If the labels are classes and not images, keep each class's mean row for `score`."""
        has_groups, self._classes = isinstance(siblings, Classes), None
        if has_groups or siblings.sizes.max() > MOST_CROPS:
            labels = np.asarray(y).ravel()[siblings.rows[siblings.starts]]
            self._classes = {
                "labels": labels,
                "means": siblings.means(rows),
                "has_groups": has_groups,
            }

    def _check_input(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False, ensure_all_finite=self._finiteness)

    @property
    def _finiteness(self) -> bool | str:
        return "allow-nan" if get_tags(self).input_tags.allow_nan else True

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.ranking_ <= count_selected(self.n_features_to_select, len(self.ranking_))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """Score the selected columns, standardised as in `fit`. Higher is better, up to 1.

        If ``y`` gives source images, or ``groups`` is given, the score is
        `~sktexstats.retrieval_score` among these rows.

        If ``y`` gives classes and ``groups`` is not given, that score would reward crops of one
        image for finding each other. So each row is instead given the class whose mean in `fit`
        is nearest, and the score is the balanced accuracy. Chance is 1 / n_classes.

        The labels count as classes if `fit` was given ``groups``, or saw a label with more than
        five rows. Such a label must mean the same here as it did in `fit`. If none of the labels
        was seen in `fit`, and `fit` had no ``groups``, they count as source images.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Best from images that `fit` has not seen.
        y : array-like of shape (n_rows,)
            Each row's source image, or its class.
        sample_weight : array-like of shape (n_rows,), default=None
            Weights of the queries.
        groups : array-like of shape (n_rows,), default=None
            As in `fit`.

        Returns
        -------
        float
        """
        return score_held_out(self, self._standardize_selected, X, y, sample_weight, groups)

    def _standardize_selected(self, X: ArrayLike) -> np.ndarray:
        X, kept = self._check_input(X), self.get_support()
        return (X[:, kept] - self.mean_[kept]) / self.scale_[kept]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
