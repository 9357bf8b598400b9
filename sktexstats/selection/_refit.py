"""A ``refit=`` rule that prefers fewer statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def fewest_within_one_se(cv_results: Mapping[str, Any], *, metric: str = "score") -> int:
    """Pick the fewest statistics whose score is within one standard error of the best.

    Pass it as ``refit=`` to a search over ``n_features_to_select``. Among candidates of one size,
    the better score wins.

    Parameters
    ----------
    cv_results : dict
        The search's ``cv_results_``.
    metric : str, default="score"
        The scorer's name in a search with several; set it with `functools.partial`.

    Returns
    -------
    int
        The index of the candidate.

    See Also
    --------
    sktexstats.studies.smallest_matching_set : The fewest statistics that do as well as all.
    sktexstats.TextureKFold : Splits that keep an image's crops together.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sktexstats import ForwardStatSelector, TextureKFold, fewest_within_one_se
    >>> from sktexstats.datasets import make_planted_table
    >>> X, y = make_planted_table(n_informative=4, random_state=0)
    >>> grid = {"n_features_to_select": [1, 4, 12]}
    >>> selector = ForwardStatSelector(random_state=0)
    >>> search = GridSearchCV(selector, grid, cv=TextureKFold(3), refit=fewest_within_one_se)
    >>> search.fit(X, y).best_params_
    {'n_features_to_select': 4}
    """
    sizes = [
        [value for name, value in candidate.items() if name.endswith("n_features_to_select")]
        for candidate in cv_results["params"]
    ]
    kinds = {isinstance(size, int | np.integer) for found in sizes for size in found}
    if any(len(found) != 1 or found[0] is None for found in sizes) or len(kinds) > 1:
        raise ValueError(
            "fewest_within_one_se needs a search over one n_features_to_select, with values that "
            "are all integers or all fractions."
        )
    means = np.asarray(cv_results[f"mean_test_{metric}"])
    best = np.nanargmax(means)
    n_splits = sum(
        key.startswith("split") and key.endswith(f"_test_{metric}") for key in cv_results
    )
    # scikit-learn's standard deviation has no Bessel correction.
    error = cv_results[f"std_test_{metric}"][best] / np.sqrt(max(n_splits - 1, 1))
    close = np.flatnonzero(means >= means[best] - error)
    return int(min(close, key=lambda index: (sizes[index][0], -means[index])))
