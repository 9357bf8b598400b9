"""Explaining a classifier or regressor, and scoring the columns that it relies on."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length

from ._predictor_values import predictor_values


class PredictorExplanation:
    """How a `ShapRanker` explains a predictor: a row of values for each row of the table."""

    def __init__(self, ranker: Any) -> None:
        self.ranker = ranker

    @staticmethod
    def snapshot(estimator: Any) -> Any:
        return copy.deepcopy(estimator)

    def explain(self, X: Any, values: np.ndarray, y: Any, seed: int) -> np.ndarray:
        """Set the ranker's values, and return the importances as one run."""
        ranker = self.ranker
        check_consistent_length(values, y)
        # Exact values read a model's insides, past its own check of the columns.
        ranker.estimator_.predict(X.iloc[:1] if hasattr(X, "iloc") else values[:1])
        names = getattr(ranker, "feature_names_in_", None)
        found, base = predictor_values(ranker.estimator_, values, names, seed)
        is_single = found.shape[-1] == 1
        ranker.shap_values_ = found[..., 0] if is_single else found
        ranker._base_values = base[:, 0] if is_single else base
        ranker._explained_rows = values.copy()
        ranker._targets = None if y is None else np.array(y)
        ranker._seed, ranker._scored_columns, ranker._scored_estimator = seed, None, None
        return np.abs(found).mean(axis=(0, 2))[None]

    def base_values_and_data(self) -> tuple[np.ndarray, np.ndarray]:
        return self.ranker._base_values, self.ranker._explained_rows

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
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
        rows = self._part(ranker._explained_rows, kept)
        try:
            return ranker._seeded_clone(ranker._seed).fit(rows, ranker._targets)
        except ValueError as error:
            raise ValueError(
                f"score trains a copy of the estimator on the {kept.sum()} selected columns of "
                f"the rows seen in fit, which failed: {error}"
            ) from error

    def _part(self, rows: np.ndarray, kept: np.ndarray) -> Any:
        names = getattr(self.ranker, "feature_names_in_", None)
        return rows[:, kept] if names is None else pd.DataFrame(rows[:, kept], columns=names[kept])
