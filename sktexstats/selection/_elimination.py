"""Dropping a predictor's least used columns in rounds, so that near copies do not all stay."""

from collections.abc import Callable
from numbers import Integral

import numpy as np

from sktexstats._utils import check_int, check_real

# A linear model is cheap to explain, and so loses one column at a time unless it has very many.
_LINEAR_SHARE, _OTHER_SHARE = 0.01, 0.2


def check_step(step: float | str | None) -> None:
    if isinstance(step, Integral):
        check_int("step", step, 1)
    elif step is not None and step != "auto":
        check_real("step, if no integer, 'auto' or None,", step, 0, 1, ends="()")


def eliminate(
    sizes: np.ndarray,
    remeasure: Callable[[np.ndarray], np.ndarray],
    count: int,
    step: float | str,
    is_linear: bool,
) -> np.ndarray:
    """Rank the columns by when they are dropped, and the last ``count`` by their size.

    ``remeasure`` refits on the columns of a mask, and returns their sizes.
    """
    share = (_LINEAR_SHARE if is_linear else _OTHER_SHARE) if isinstance(step, str) else step
    order, n_kept = np.argsort(-sizes, kind="stable"), len(sizes)
    while n_kept > count:
        n_dropped = share if isinstance(share, Integral) else max(int(share * n_kept), 1)
        n_kept = max(n_kept - int(n_dropped), count)
        kept = np.isin(np.arange(len(order)), order[:n_kept])
        try:
            sizes = remeasure(kept)
        except ValueError:  # The model needs more columns, or these very ones.
            break
        order[:n_kept] = np.flatnonzero(kept)[np.argsort(-sizes, kind="stable")]
    return order.argsort() + 1
