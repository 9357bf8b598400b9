"""Shapley values of any function, estimated from random orders of the columns."""

from collections.abc import Callable

import numpy as np

# Evaluations for each row, but at least one order of the columns and its reverse.
_EVALUATIONS = 500
_BATCH_VALUES = 2**22

Output = Callable[[np.ndarray], np.ndarray]
"""From ``(n_rows, n_columns)`` to ``(n_rows, n_outputs)``."""


def sample_values(
    output: Output, X: np.ndarray, background: np.ndarray, seed: int, *, same_orders: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Average each column's gain as columns join in random orders, and in their reverses.

    shap's own sampler takes a column in small units for a constant one.

    Parameters
    ----------
    output : callable
        The function to explain.
    X : ndarray of shape (n_rows, n_columns)
    background : ndarray of shape (1, n_columns)
        What an absent column is set to.
    seed : int
    same_orders : bool
        Whether all rows get the same orders, so that a row's values do not depend on the other
        rows. Different orders are better for a mean over the rows, in which their errors cancel.

    Returns
    -------
    values : ndarray of shape (n_rows, n_columns, n_outputs)
    base : ndarray of shape (n_rows, n_outputs)
    """
    (n_rows, n_columns), base, rng = X.shape, output(background), np.random.default_rng(seed)
    totals = np.zeros((n_rows, n_columns, base.size))
    n_pairs = max(_EVALUATIONS // (2 * n_columns + 1), 1)
    steps = np.arange(n_columns)[:, None]
    n_batches = -(-X.size * n_columns // _BATCH_VALUES)
    for rows in np.array_split(np.arange(n_rows), min(n_batches, n_rows)):
        rng = np.random.default_rng(seed) if same_orders else rng
        for _ in range(n_pairs):
            drawn = rng.random((1 if same_orders else len(rows), n_columns)).argsort(axis=1)
            for turns in (drawn, n_columns - 1 - drawn):
                paths = np.where(turns[:, None] <= steps, X[rows, None], background)
                worths = output(paths.reshape(-1, n_columns)).reshape(len(rows), n_columns, -1)
                gains = np.diff(worths, axis=1, prepend=np.broadcast_to(base, worths[:, :1].shape))
                totals[rows] += np.take_along_axis(gains, turns[..., None], axis=1)
    if not np.isfinite(totals).all():
        raise ValueError("It predicts NaN or infinity.")
    totals[background == X] = 0  # Round-off in the model must not credit an unchanged column.
    return totals / (2 * n_pairs), base.repeat(n_rows, 0)
