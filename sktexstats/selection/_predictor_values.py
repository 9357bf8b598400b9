"""Shapley values of a classifier or regressor, which always add up to its output."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.special import expit, softmax

from ._sampling import sample_values

_OUTPUTS = ("predict_proba", "decision_function", "predict")
# Boosted classifiers are explained in log-odds, for which some have no method.
_LOG_ODDS = "log_odds"


class Values(NamedTuple):
    contributions: np.ndarray
    """Of shape ``(n_rows, n_features, n_outputs)``."""
    base: np.ndarray
    """Of shape ``(n_rows, n_outputs)``."""

    @property
    def totals(self) -> np.ndarray:
        return self.base + self.contributions.sum(axis=1)


class Approach(NamedTuple):
    """How one predictor is explained. It is chosen once, so that all rows are explained alike."""

    output: str
    """The name of the method whose result the values add up to."""
    tolerance: float | None
    """How far exact values may miss that result. None means that the values are sampled."""


def find_background(X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the ``(1, n_features)`` row that absent columns are set to: their means.

    A single row would be its own mean, which explains nothing, so it gets zeros.
    """
    if len(X) == 1:
        return np.zeros(X.shape)
    known = np.ma.masked_invalid(X.astype(np.float64), copy=False)
    least, means = known.min(axis=0), np.ma.average(known, axis=0, weights=weights)
    return np.ma.where(least == known.max(axis=0), least, means).filled(np.nan)[None]


class Explainer(NamedTuple):
    """A fitted predictor, and what it takes to call it on rows of shape (n_rows, n_features)."""

    predictor: Any
    background: np.ndarray
    names: np.ndarray | None
    dtype: np.dtype
    """That of the training rows. A torch module accepts no other."""
    seed: int

    def explain_first(self, X: np.ndarray) -> tuple[Values, Approach]:
        """Take the model's exact values if they add up on these rows, and otherwise sample them."""
        X = X.astype(np.float64)
        names = [name for name in _OUTPUTS if hasattr(self.predictor, name)]
        if (exact := self._exact_values(X)) is not None:
            has_log_odds = "predict_proba" in names and "decision_function" not in names
            for name in [*names, *[_LOG_ODDS] * has_log_odds]:
                misses, wanted = self._misses(exact, name, X)
                # Some models predict in float32.
                tolerance = float(1e-5 * np.ptp(wanted) + 1e-6 * np.abs(wanted).max())
                if misses.max() <= tolerance:
                    return exact, Approach(name, tolerance)
                if name == "decision_function":  # `predict` would give labels.
                    break
        return self._sample(names[0], X, same_orders=False), Approach(names[0], None)

    def explain(self, X: np.ndarray, approach: Approach) -> Values:
        """Explain further rows. No row's values depend on the other rows."""
        X = X.astype(np.float64)
        values = None if approach.tolerance is None else self._exact_values(X)
        if values is None:
            return self._sample(approach.output, X, same_orders=True)
        if approach.output != _LOG_ODDS:  # Round-off can ruin a row's values in very deep trees.
            missed = self._misses(values, approach.output, X)[0] > approach.tolerance
            if missed.any():
                sampled = self._sample(approach.output, X[missed], same_orders=True)
                values.contributions[missed], values.base[missed] = sampled
        return values

    def _call(self, method: str, X: np.ndarray) -> np.ndarray:
        """Return a method's results as ``(n_rows, n_outputs)`` floats."""
        rows = X if self.names is None else pd.DataFrame(X, columns=self.names)
        found = getattr(self.predictor, method)(rows)
        found = np.hstack(found) if isinstance(found, list) else np.asarray(found)
        if found.dtype.kind not in "biuf":
            raise ValueError(
                f"{type(self.predictor).__name__} gives labels and no scores, so there is no "
                "number to explain. Use a classifier with predict_proba or decision_function."
            )
        return found.astype(np.float64).reshape(len(X), -1)

    def _misses(self, values: Values, output: str, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how far each row's values are from adding up to an output, and that output."""
        totals = values.totals
        if output == _LOG_ODDS:
            totals = expit(totals * [-1, 1]) if totals.shape[1] == 1 else softmax(totals, axis=1)
        wanted = self._call("predict_proba" if output == _LOG_ODDS else output, X)
        if totals.shape != wanted.shape:
            return np.full(len(X), np.inf), wanted
        return np.abs(totals - wanted).max(axis=1), wanted

    def _exact_values(self, X: np.ndarray) -> Values | None:
        predictor, weights = self.predictor, getattr(self.predictor, "coef_", None)
        # A multi-class SVC has coef_ too, but a row for each pair of classes.
        if weights is not None and not hasattr(predictor, "support_vectors_"):
            weights = np.atleast_2d(weights.toarray() if issparse(weights) else weights)
            output = "decision_function" if hasattr(predictor, "decision_function") else "predict"
            base = self._call(output, self.background)
            if weights.shape != (base.size, X.shape[1]):
                return None
            return Values((X - self.background)[..., None] * weights.T, base.repeat(len(X), 0))

        import shap  # Takes seconds, and linear models do without it.

        # Neither shap nor LightGBM can explain trees that have linear models in their leaves.
        settings = predictor.get_params() if hasattr(predictor, "get_params") else {}
        has_linear_leaves = settings.get("linear_tree") or settings.get("linear_trees")
        if has_linear_leaves or not shap.TreeExplainer.supports_model_with_masker(predictor, None):
            return None
        found = shap.TreeExplainer(predictor)(X, check_additivity=False)
        base = np.array(found.base_values).reshape(len(X), -1)
        return Values(found.values.reshape(*X.shape, -1), base)

    def _sample(self, output: str, X: np.ndarray, *, same_orders: bool) -> Values:
        call = partial(self._call, output)
        X, background = X.astype(self.dtype), self.background.astype(self.dtype)
        call(X[:1])  # A fault on real rows is the model's own.
        try:
            return Values(*sample_values(call, X, background, self.seed, same_orders=same_orders))
        except ValueError as error:
            raise ValueError(
                "The estimator fails on rows in which absent columns are set to their means: "
                f"{error}"
            ) from error
