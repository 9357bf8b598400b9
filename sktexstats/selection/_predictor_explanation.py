"""Explaining a classifier or regressor, and scoring the columns that it relies on."""

import copy
import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.utils.validation import check_consistent_length

from ._base import count_selected, rank_descending
from ._elimination import eliminate
from ._predictor_values import Values, find_background, predictor_values

# A model that is not linear is explained on this many rows in each round after the first.
_ROUND_ROWS = 200


class PredictorExplanation:
    """How a `ShapRanker` explains a predictor: a row of values for each row of the table."""

    def __init__(self, ranker: Any) -> None:
        self.ranker = ranker

    @staticmethod
    def snapshot(estimator: BaseEstimator) -> Any:
        return copy.deepcopy(estimator)

    def train(
        self, predictor: BaseEstimator, X: ArrayLike, y: ArrayLike | None, sources: ArrayLike | None
    ) -> Any:
        # A search must keep each source on one side of its splits.
        if sources is not None and isinstance(predictor, GridSearchCV | RandomizedSearchCV):
            return predictor.fit(X, y, groups=sources)
        return predictor.fit(X, y)

    def explain(
        self,
        X: ArrayLike,
        values: np.ndarray,
        y: ArrayLike | None,
        sources: ArrayLike | None,
        seed: int,
    ) -> np.ndarray:
        """Set the ranker's values, and return the importances as one run."""
        ranker = self.ranker
        check_consistent_length(values, y, sources)
        # Exact values read a model's insides, past its own check of the columns.
        ranker.estimator_.predict(X.iloc[:1] if hasattr(X, "iloc") else values[:1])
        found = predictor_values(
            ranker.estimator_, values, find_background(values), self._names(), seed
        )
        ranker.shap_values_, ranker._base_values = _in_shap_shapes(found)
        ranker._is_exact = found.is_exact
        ranker._sources = None if sources is None else np.array(sources)
        ranker._explained_rows = values.copy()
        ranker._targets = None if y is None else np.array(y)
        ranker._seed, ranker._scored_columns, ranker._scored_estimator = seed, None, None
        return np.abs(found.contributions).mean(axis=(0, 2))[None]

    def rank(self) -> np.ndarray:
        ranker = self.ranker
        if ranker.n_features_to_select is None or ranker.step is None or ranker._is_prefit():
            return rank_descending(ranker.feature_importances_)
        rows, is_linear = ranker._explained_rows, hasattr(ranker.estimator_, "coef_")
        drawn = np.random.default_rng(ranker._seed).permutation(len(rows))[:_ROUND_ROWS]
        sample, background = rows if is_linear else rows[drawn], find_background(rows)

        def remeasure(kept: np.ndarray) -> np.ndarray:
            arguments = sample[:, kept], background[:, kept], self._names(kept), ranker._seed
            return _sizes(predictor_values(self._refit(kept), *arguments).contributions)

        count = count_selected(ranker.n_features_to_select, rows.shape[1])
        return eliminate(_sizes(ranker.shap_values_), remeasure, count, ranker.step, is_linear)

    def explain_rows(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranker, known = self.ranker, self.ranker._explained_rows
        # Whether values add up is judged against the range of the outputs, which one row lacks.
        rows = np.vstack([values, known[:: math.ceil(len(known) / 8)]])
        arguments = find_background(known), self._names(), ranker._seed, ranker._is_exact
        found, base = _in_shap_shapes(predictor_values(ranker.estimator_, rows, *arguments))
        return found[: len(values)], base[: len(values)]

    def base_values_and_data(self) -> tuple[np.ndarray, np.ndarray]:
        return self.ranker._base_values, self.ranker._explained_rows

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        sources: ArrayLike | None,
    ) -> float:
        ranker = self.ranker
        rows, kept = ranker._check_input(X), ranker.get_support()
        if not np.array_equal(ranker._scored_columns, kept):
            ranker._scored_estimator, ranker._scored_columns = self._train_on(kept), kept
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        return ranker._scored_estimator.score(self._part(rows, kept), y, **weighting)

    def _train_on(self, kept: np.ndarray) -> Any:
        ranker = self.ranker
        if ranker._targets is None:
            raise ValueError("To score these columns, call fit again, with y.")
        try:
            return self._refit(kept)
        except ValueError as error:
            raise ValueError(
                f"score trains a copy of the estimator on the {kept.sum()} selected columns of "
                f"the rows seen in fit, which failed: {error}"
            ) from error

    def _refit(self, kept: np.ndarray) -> Any:
        ranker = self.ranker
        rows = self._part(ranker._explained_rows, kept)
        return self.train(
            ranker._seeded_clone(ranker._seed), rows, ranker._targets, ranker._sources
        )

    def _names(self, kept: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        names = getattr(self.ranker, "feature_names_in_", None)
        return None if names is None else names[kept]

    def _part(self, rows: np.ndarray, kept: np.ndarray) -> Any:
        names = self._names(kept)
        return rows[:, kept] if names is None else pd.DataFrame(rows[:, kept], columns=names)


def _in_shap_shapes(values: Values) -> tuple[np.ndarray, np.ndarray]:
    found, base, _ = values
    return (found[..., 0], base[:, 0]) if found.shape[-1] == 1 else (found, base)


def _sizes(values: np.ndarray) -> np.ndarray:
    """Squares favour a column that one class needs, which a small set cannot do without."""
    return np.square(np.atleast_3d(values)).sum(axis=(0, 2))
