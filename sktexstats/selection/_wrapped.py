"""Looking inside a predictor, which may be a Pipeline, a search, or one within another."""

import warnings
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.feature_selection import RFECV
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from sktexstats._utils import Estimator


def fit_predictor(
    predictor: Any, X: ArrayLike, y: Any, groups: ArrayLike | None, fit_params: dict[str, Any]
) -> Any:
    """Fit a predictor, and hand the groups and weights to the parts that need them."""
    params = dict(fit_params)
    if (weights := params.pop("sample_weight", None)) is not None:
        params[_final_prefix(predictor) + "sample_weight"] = weights
    if groups is not None:
        params |= dict.fromkeys(_group_takers(predictor), groups)
    # Prefixed names reach every part, and need no requests. Routing would reject them.
    with config_context(enable_metadata_routing=False):
        return predictor.fit(X, y, **params)


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def _final_prefix(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_final_prefix(estimator[-1])}"
    return _final_prefix(estimator.estimator) if _is_search(estimator) else ""


def _group_takers(estimator: Any) -> dict[str, Any]:
    """Return the parts that can be given groups, by the name of the argument that reaches each."""
    if isinstance(estimator, Pipeline):
        steps = [(name, _group_takers(step)) for name, step in estimator.steps]
        return {f"{name}__{key}": part for name, takers in steps for key, part in takers.items()}
    if _is_search(estimator):  # It keeps a plain "groups" for itself, and passes on the others.
        return _group_takers(estimator.estimator) | {"groups": estimator}
    takes_groups = isinstance(estimator, RFECV) or has_fit_parameter(estimator, "groups")
    return {"groups": estimator} if takes_groups else {}


def _parts(estimator: Any) -> list[Any]:
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [
        one for one in (estimator, *nested) if hasattr(one, "fit") and not isinstance(one, type)
    ]


def check_splits(predictor: Any, y: Any, groups: ArrayLike) -> None:
    """Refuse a predictor whose own cross-validation would put one group on both sides."""
    codes, takers = pd.factorize(np.asarray(groups).ravel())[0], _group_takers(predictor).values()
    for part in _parts(predictor):
        gets_groups = any(part is taker for taker in takers)
        splits_itself = gets_groups and isinstance(part, Estimator)
        if splits_itself or isinstance(getattr(part, "cv", "none"), str):
            continue
        if not _keeps_groups_whole(part, y, codes, gets_groups):
            remedy = (
                "Give it a cv that takes groups, such as StratifiedGroupKFold or GroupKFold."
                if gets_groups
                else "It cannot be given the groups. Use a GridSearchCV with a GroupKFold instead, "
                "or pass a list of splits as its cv."
            )
            raise ValueError(
                f"{type(part).__name__} would test on rows whose group it has trained on, and so "
                f"overrate its choices. {remedy}"
            )


def _keeps_groups_whole(part: Any, y: Any, codes: np.ndarray, gets_groups: bool) -> bool:
    splitter = check_cv(part.cv, y, classifier=is_classifier(part))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        try:
            splits = list(splitter.split(codes[:, None], y, codes if gets_groups else None))
        except ValueError:
            if gets_groups:
                raise
            return False  # The splitter needs the groups.
    return not any(np.isin(codes[test], codes[train]).any() for train, test in splits)


def is_predictor(estimator: Any) -> bool:
    # A stacking model has no `predict` until it is fitted.
    kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    return hasattr(estimator, "predict") or kind in ("classifier", "regressor")


def accepts_nan(predictor: Any) -> bool:
    """Whether the predictor or a part of it, such as an imputer, takes NaN."""
    tagged = [part for part in _parts(predictor) if hasattr(part, "__sklearn_tags__")]
    return any(get_tags(part).input_tags.allow_nan for part in tagged)


def name_outputs(predictor: Any, output: str, n_outputs: int) -> list[str] | None:
    """Name the values that the method ``output`` gives for a row: classes, or pairs of classes."""
    classes = getattr(predictor, "classes_", None)
    if not isinstance(classes, np.ndarray):
        return None
    names = [str(name) for name in classes]
    if output == "decision_function" and _compares_pairs(predictor):
        names = [f"{first} vs {second}" for first, second in combinations(names, 2)]
    return names if len(names) == n_outputs else None


def _compares_pairs(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _compares_pairs(estimator[-1])
    inner = getattr(estimator, "best_estimator_", getattr(estimator, "estimator", None))
    # scikit-learn's multiclass wrappers give one value per class, whatever they hold.
    if inner is not None and type(estimator).__module__ != "sklearn.multiclass":
        return _compares_pairs(inner)
    return getattr(estimator, "decision_function_shape", None) == "ovo"
