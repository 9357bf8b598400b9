"""Shapley values of a classifier or regressor, which always add up to its output."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator

_METHODS = ("predict_proba", "decision_function", "predict")
# Evaluations for each row when sampling, but at least one order of the columns and its reverse.
_EVALUATIONS = 500
_BATCH_VALUES = 2**22


class Values(NamedTuple):
    contributions: np.ndarray
    """Of shape ``(n_rows, n_features, n_outputs)``."""
    base: np.ndarray
    """Of shape ``(n_rows, n_outputs)``."""
    is_exact: bool = True


Output = Callable[[np.ndarray], np.ndarray]


def find_background(X: np.ndarray) -> np.ndarray:
    """Return what an absent column is set to: its mean. For one row, that would explain nothing."""
    constant = X.min(axis=0) == X.max(axis=0)
    return np.where(constant, X[0] * (len(X) > 1), X.mean(axis=0, dtype=np.float64))[None]


def predictor_values(
    predictor: BaseEstimator,
    X: np.ndarray,
    background: np.ndarray,
    names: np.ndarray | None,
    seed: int,
    try_exact: bool = True,
) -> Values:
    """Take the model's exact values if they add up, and otherwise sample them."""
    X = X.astype(np.float64)
    outputs = {
        name: _output(predictor, name, names) for name in _METHODS if hasattr(predictor, name)
    }
    for values in _exact_values(predictor, outputs, X, background) if try_exact else ():
        if _adds_up(values, outputs, X):
            return values
    output = next(iter(outputs.values()))
    output(X[:1])  # A fault on real rows is the model's own.
    try:
        return sample_values(output, X, background, np.random.default_rng(seed))
    except ValueError as error:
        raise ValueError(
            f"The estimator fails on rows in which absent columns are set to their means: {error}"
        ) from error


def _output(predictor: BaseEstimator, method: str, names: np.ndarray | None) -> Output:
    def output(X: np.ndarray) -> np.ndarray:
        found = getattr(predictor, method)(X if names is None else pd.DataFrame(X, columns=names))
        found = np.hstack(found) if isinstance(found, list) else np.asarray(found)
        if found.dtype.kind not in "biuf":
            raise ValueError(
                f"{type(predictor).__name__} gives labels and no scores, so there is no number "
                "to explain. Use a classifier with predict_proba or decision_function."
            )
        return found.astype(np.float64).reshape(len(X), -1)

    return output


def _exact_values(
    predictor: BaseEstimator, outputs: dict[str, Output], X: np.ndarray, background: np.ndarray
) -> Iterator[Values]:
    weights = getattr(predictor, "coef_", None)
    # A multi-class SVC has coef_ too, but a row for each pair of classes.
    if weights is not None and not hasattr(predictor, "support_vectors_"):
        weights = np.atleast_2d(weights.toarray() if issparse(weights) else weights)
        base = outputs.get("decision_function", outputs["predict"])(background)
        if weights.shape == (base.size, X.shape[1]):
            yield Values((X - background)[..., None] * weights.T, base.repeat(len(X), 0))
        return

    import shap  # Takes seconds, and linear models do without it.

    if shap.TreeExplainer.supports_model_with_masker(predictor, None):
        # Round-off ruins these for very deep trees.
        found = shap.TreeExplainer(predictor)(X, check_additivity=False)
        yield Values(found.values.reshape(*X.shape, -1), found.base_values.reshape(len(X), -1))


def _adds_up(values: Values, outputs: dict[str, Output], X: np.ndarray) -> bool:
    totals = values.base + values.contributions.sum(axis=1)

    def equals(found: np.ndarray, wanted: np.ndarray) -> bool:
        # Some models predict in float32.
        tolerance = 1e-5 * np.ptp(wanted) + 1e-6 * np.abs(wanted).max()
        return found.shape == wanted.shape and np.abs(found - wanted).max() <= tolerance

    if "predict_proba" in outputs:
        # Boosted classifiers are explained in log-odds, for which some have no method.
        chances = outputs["predict_proba"](X)
        linked = expit(totals * [-1, 1]) if totals.shape[1] == 1 else softmax(totals, axis=1)
        if equals(totals, chances) or (
            "decision_function" not in outputs and equals(linked, chances)
        ):
            return True
    return equals(totals, outputs.get("decision_function", outputs["predict"])(X))


def sample_values(
    output: Output, X: np.ndarray, background: np.ndarray, rng: np.random.Generator
) -> Values:
    """Average each column's gain as columns join in random orders, and in their reverses.

    shap's own sampler takes a column in small units for a constant one.
    """
    n_rows, n_columns = X.shape
    base = output(background)
    totals = np.zeros((n_rows, n_columns, base.size))
    n_pairs = max(_EVALUATIONS // (2 * n_columns + 1), 1)
    steps = np.arange(n_columns)[:, None]
    n_batches = -(-X.size * n_columns // _BATCH_VALUES)
    for rows in np.array_split(np.arange(n_rows), min(n_batches, n_rows)):
        for _ in range(n_pairs):
            drawn = rng.random((len(rows), n_columns)).argsort(axis=1)
            for turns in (drawn, n_columns - 1 - drawn):
                paths = np.where(turns[:, None] <= steps, X[rows, None], background)
                worths = output(paths.reshape(-1, n_columns)).reshape(len(rows), n_columns, -1)
                gains = np.diff(worths, axis=1, prepend=np.broadcast_to(base, worths[:, :1].shape))
                totals[rows] += np.take_along_axis(gains, turns[..., None], axis=1)
    if not np.isfinite(totals).all():
        raise ValueError("It predicts NaN or infinity.")
    totals[background == X] = 0  # Round-off in the model must not credit an unchanged column.
    return Values(totals / (2 * n_pairs), base.repeat(n_rows, 0), is_exact=False)
