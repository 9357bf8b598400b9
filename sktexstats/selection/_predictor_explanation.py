"""Explaining a classifier or regressor, and training its copy on the selected columns."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length

from ._base import count_selected, rank_descending
from ._elimination import eliminate
from ._predictor_values import Approach, Explainer, Values, find_background
from ._wrapped import check_splits, fit_predictor, name_outputs

# A model that is not linear is explained on this many rows in each round after the first.
_ROUND_ROWS = 200
TRAINING_DATA = ("_explained_rows", "_targets", "_sources", "_fit_params")
"""The attributes in which a ranker holds the arguments of ``fit``. A pickle leaves them out."""


class PredictorExplanation:
    """How a `ShapRanker` explains a predictor: a row of values for each row of the table.

    ``kept`` is always a mask of the columns, of shape ``(n_features,)``.
    """

    def __init__(self, ranker: Any) -> None:
        self.ranker = ranker

    @staticmethod
    def snapshot(estimator: BaseEstimator) -> Any:
        return copy.deepcopy(estimator)

    def train(
        self, predictor: Any, X: ArrayLike, y: Any, sources: Any, fit_params: dict[str, Any]
    ) -> Any:
        check_consistent_length(X, y, sources)
        if sources is not None:
            check_splits(predictor, y, sources)
        return fit_predictor(predictor, X, y, sources, fit_params)

    def explain(
        self,
        X: ArrayLike,
        values: np.ndarray,
        y: ArrayLike | None,
        sources: ArrayLike | None,
        fit_params: dict[str, Any],
        seed: int,
    ) -> np.ndarray:
        """Set the ranker's values, and return the importances as one run."""
        ranker, weights = self.ranker, fit_params.get("sample_weight")
        check_consistent_length(values, y, sources, weights)
        # Exact values read a model's insides, past its own check of the columns.
        ranker.estimator_.predict(X.iloc[:1] if hasattr(X, "iloc") else values[:1])
        ranker._explained_rows, ranker._fit_params = values.copy(), fit_params
        ranker._targets, ranker._sources = (x if x is None else np.array(x) for x in (y, sources))
        ranker._seed, ranker._scored_columns, ranker._scored_estimator = seed, None, None
        self.summarize_rows(None if weights is None else np.array(weights, float))

        found, approach = self._explainer(ranker.estimator_, self._all).explain_first(values)
        ranker._approaches[None] = tuple(approach)
        ranker.shap_values_, ranker._base_values = _in_shap_shapes(found)
        return np.average(np.abs(found.contributions).mean(axis=2), 0, ranker._weights)[None]

    def summarize_rows(self, weights: np.ndarray | None) -> None:
        """Keep what explaining needs to know about the training rows, once those are gone."""
        ranker, rows = self.ranker, self.ranker._explained_rows
        ranker._weights, ranker._dtype = weights, rows.dtype
        ranker._background, ranker._approaches = find_background(rows, weights), {}

    def rank(self) -> np.ndarray:
        ranker = self.ranker
        if not ranker._predicts() or ranker.step is None:
            return rank_descending(ranker.feature_importances_)
        rows, is_linear = ranker._explained_rows, hasattr(ranker.estimator_, "coef_")
        weights = np.ones(len(rows)) if ranker._weights is None else ranker._weights
        sample = slice(None) if is_linear else self._draw_rows()

        def remeasure(kept: np.ndarray) -> np.ndarray:
            explainer = self._explainer(self._copy_on(kept), kept)
            found, _ = explainer.explain_first(rows[sample][:, kept])
            return _sizes(found.contributions, weights[sample])

        count = count_selected(ranker.n_features_to_select, rows.shape[1])
        sizes = _sizes(ranker.shap_values_, weights)
        return eliminate(sizes, remeasure, count, ranker.step, is_linear)

    def prepare(self) -> None:
        """Do now what needs the training rows, which a pickle does not hold.

        A failure is left for the method that needs the result, since the ranking does not.
        """
        if not self.ranker._is_prefit():
            with suppress(ValueError):
                self._copy_on(self.ranker.get_support())
                self._explained()

    def explain_rows(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str] | None]:
        """Return the values of new rows, their base values, and the names of the outputs."""
        explainer, kept, approach = self._explained()
        found = explainer.explain(values[:, kept], approach)
        contributions = np.zeros((*values.shape, found.base.shape[1]))
        contributions[:, kept] = found.contributions
        names = name_outputs(explainer.predictor, approach.output, found.base.shape[1])
        return *_in_shap_shapes(Values(contributions, found.base)), names

    def describe_values(self) -> tuple[np.ndarray, np.ndarray | None, list[str] | None]:
        """Return the base values of ``shap_values_``, its rows, and the names of its outputs."""
        ranker = self.ranker
        output = self._approach(self._explainer(ranker.estimator_, self._all), None).output
        names = name_outputs(ranker.estimator_, output, np.size(ranker._base_values[0]))
        return ranker._base_values, ranker._explained_rows, names

    def call_copy(self, method: str, X: ArrayLike, *args: Any, **kwargs: Any) -> Any:
        """Call a method of the copy that is trained on the selected columns."""
        ranker = self.ranker
        rows, kept = ranker._check_input(X).astype(ranker._dtype), ranker.get_support()
        return getattr(self._copy_on(kept), method)(self._part(rows, kept), *args, **kwargs)

    def score(
        self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None, sources: ArrayLike | None
    ) -> float:
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        with config_context(enable_metadata_routing=False):  # As in `fit_predictor`.
            return self.call_copy("score", X, y, **weighting)

    @property
    def _all(self) -> np.ndarray:
        return np.ones(self.ranker.n_features_in_, bool)

    def _explained(self) -> tuple[Explainer, np.ndarray, Approach]:
        """Return the explainer of the model that predicts, its columns, and its approach."""
        if not self.ranker._predicts():
            explainer = self._explainer(self.ranker.estimator_, self._all)
            return explainer, self._all, self._approach(explainer, None)
        kept = self.ranker.get_support()
        explainer = self._explainer(self._copy_on(kept), kept)
        return explainer, kept, self._approach(explainer, kept)

    def _approach(self, explainer: Explainer, kept: np.ndarray | None) -> Approach:
        """Return how to explain the copy on these columns or, for None, ``estimator_``."""
        approaches, key = self.ranker._approaches, None if kept is None else kept.tobytes()
        if key not in approaches:
            rows = self.ranker._explained_rows[self._draw_rows()]
            _, approach = explainer.explain_first(rows if kept is None else rows[:, kept])
            approaches[key] = tuple(approach)  # A pickle holds no private class.
        return Approach(*approaches[key])

    def _explainer(self, predictor: Any, kept: np.ndarray) -> Explainer:
        ranker = self.ranker
        background = ranker._background[:, kept]
        return Explainer(predictor, background, self._names(kept), ranker._dtype, ranker._seed)

    def _draw_rows(self) -> np.ndarray:
        rng = np.random.default_rng(self.ranker._seed)
        return rng.permutation(len(self.ranker._explained_rows))[:_ROUND_ROWS]

    def _copy_on(self, kept: np.ndarray) -> Any:
        """Return a copy of the estimator that is trained on these columns. The last one is kept."""
        ranker = self.ranker
        if np.array_equal(ranker._scored_columns, kept):
            return ranker._scored_estimator
        needed = f"This needs a copy of the estimator on the {kept.sum()} selected columns"
        if ranker._targets is None:
            raise ValueError(
                f"{needed}. To train one, call fit again, with y. A pickle holds no training rows."
            )
        untrained, rows = (
            ranker._seeded_clone(ranker._seed),
            self._part(ranker._explained_rows, kept),
        )
        try:
            trained = fit_predictor(
                untrained, rows, ranker._targets, ranker._sources, ranker._fit_params
            )
        except Exception as error:  # Each library has its own error for an absent column.
            raise ValueError(f"{needed}, and training it failed: {error}") from error
        ranker._scored_estimator, ranker._scored_columns = trained, kept
        return trained

    def _names(self, kept: np.ndarray) -> np.ndarray | None:
        names = getattr(self.ranker, "feature_names_in_", None)
        return None if names is None else names[kept]

    def _part(self, rows: np.ndarray, kept: np.ndarray) -> Any:
        names = self._names(kept)
        return rows[:, kept] if names is None else pd.DataFrame(rows[:, kept], columns=names)


def _in_shap_shapes(values: Values) -> tuple[np.ndarray, np.ndarray]:
    found, base = values
    return (found[..., 0], base[:, 0]) if found.shape[-1] == 1 else (found, base)


def _sizes(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Squares favour a column that one class needs, which a small set cannot do without."""
    return weights @ np.square(np.atleast_3d(values)).sum(axis=2)
