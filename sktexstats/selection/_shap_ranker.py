"""Ranking columns by their Shapley values."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from sktexstats._utils import Device, Seed, all_or_nothing, draw_seeds

from ._base import FLOATS, BaseStatSelector, count_selected, rank_descending
from ._contrastive import ContrastiveStatSelector
from ._elimination import check_step
from ._net_game import NetGame
from ._predictor_explanation import TRAINING_DATA, PredictorExplanation
from ._siblings import encode_labels
from ._wrapped import accepts_nan, is_predictor

if TYPE_CHECKING:
    from shap import Explanation

ColumnGroups: TypeAlias = pd.Series | dict[str, str] | ArrayLike


def _thawed(estimator: BaseEstimator) -> BaseEstimator:
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def _is_net(estimator: BaseEstimator) -> bool:
    return isinstance(_thawed(estimator), ContrastiveStatSelector | None)


def _copy_has(method: str) -> Callable[["ShapRanker"], bool]:
    # Some estimators have a method only once they are fitted.
    return lambda ranker: (
        ranker._predicts() and hasattr(getattr(ranker, "estimator_", ranker.estimator), method)
    )


class ShapRanker(MetaEstimatorMixin, BaseStatSelector):
    r"""Rank columns by their Shapley values in a contrastive net, or in any predictor.

    For a `ContrastiveStatSelector` the players are the columns, and an absent one is set to its
    mean. A coalition's worth is the mean inner product between the un-normalised embeddings of
    one image's crops. For a linear net with weights :math:`W` and bias :math:`b` the values are
    exact, with :math:`m` an image's mean standardised row:

    .. math::
        \phi_j = \sum_k (W^T W)_{jk} \, \overline{m_j m_k} + 2 (W^T b)_j \, \overline{m_j}

    With hidden layers, shap estimates the same game on up to 400 images and 10 rows of each.

    For a classifier or regressor, each row's values and the base value add up to its output. A
    linear model's are exact, and a tree model's come from shap's tree explainer. Any other model,
    or one for which those do not add up, has its first of ``predict_proba``, ``decision_function``
    and ``predict`` explained by sampling orders of the columns. Outside the tree explainer, an
    absent column is set to its mean over the rows given, or to 0 if there is only one row.

    The largest values belong to near copies of one another. So where ``n_features_to_select`` is
    set and a predictor is not prefit, the columns with the least mean squared values are dropped
    in rounds, with a refit after each; see :ref:`classes`. Rounds end early if a refit fails.
    The model on the selected columns is then the one that `predict` uses and `explain` explains.

    A pickle holds no training rows, only their means and their Shapley values, which are
    ``shap_values_``. A linear model's values are proportional to its rows, and some estimators,
    such as nearest neighbours, keep rows themselves. So if the rows are confidential, share the
    names of the selected columns and not the ranker.

    Parameters
    ----------
    estimator : estimator, default=None
        A `ContrastiveStatSelector`, or a scikit-learn classifier or regressor. None means a
        `ContrastiveStatSelector` with its defaults.
    n_features_to_select : int, float or None, default=None
        How many columns `transform` keeps. A float is a fraction, and None a third.
    step : int, float, "auto" or None, default="auto"
        How many columns a round drops, or what share of those left. ``"auto"`` is 1% for a linear
        model and 20% for any other. None makes no rounds.
    prefit : bool, default=False
        Whether ``estimator`` is fitted already. `fit` then only explains it, on the rows given.
        A `~sklearn.frozen.FrozenEstimator` does the same, and also survives cloning.
    random_state : int, RandomState, Generator or None, default=None
        Seeds shap, and the estimator if that has no seed of its own.
    device : str or torch.device, default="auto"
        Where the default estimator trains.
    n_jobs : int, default=None
        Number of joblib workers for the runs of a net with hidden layers.
    verbose : int, default=0
        Show progress bars if positive.

    Attributes
    ----------
    estimator_ : estimator
        The estimator, fitted on all the columns. ``shap_values_`` are its values.
    shap_values_ : ndarray
        Signed values: ``(n_runs, n_features)`` for a net. For a predictor, shap's own shape:
        ``(n_rows, n_features)``, or ``(n_rows, n_features, n_outputs)``.
    feature_importances_ : ndarray of shape (n_features,)
        Their mean absolute value, weighted by any ``sample_weight``.
    ranking_ : ndarray of shape (n_features,)
        1 is best. After rounds, a column that was dropped later ranks better; otherwise it is
        the rank of the importance.
    run_rankings_ : ndarray of shape (n_runs, n_features)
        Each run's own ranking by importance. A predictor has one run.
    classes_ : ndarray
        The classes of a classifier.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `fit` was given any.

    See Also
    --------
    ContrastiveStatSelector : Rank by the net's weights.
    ForwardStatSelector : Choose a small set without near copies.

    Examples
    --------
    >>> from sktexstats import ContrastiveStatSelector, ShapRanker
    >>> from sktexstats.datasets import make_planted_table
    >>> X, y = make_planted_table(n_informative=3, random_state=0)
    >>> net = ContrastiveStatSelector(max_epochs=200, random_state=0)
    >>> ranker = ShapRanker(net, n_features_to_select=3).fit(X, y)
    >>> sorted(ranker.get_feature_names_out())
    ['informative 0', 'informative 1', 'informative 2']
    """

    # `fit` takes it among its keyword arguments, where metadata routing would not find it.
    __metadata_request__fit: ClassVar = {"sample_weight": None}
    _weights: np.ndarray | None = None
    _pickles_rows = False

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_features_to_select: float | None = None,
        step: float | str | None = "auto",
        prefit: bool = False,
        random_state: Seed = None,
        device: Device = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.step = step
        self.prefit = prefit
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator, unless ``prefit``, and compute its Shapley values on these rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            One row a crop.
        y : array-like of shape (n_rows,)
            Each row's source image or class for a net; the target for a predictor. A fitted
            predictor needs it only for `score`.
        groups : array-like of shape (n_rows,), default=None
            With classes as ``y``, each row's source image. A net pairs no rows of one source. A
            predictor's searches and selectors get the groups too, also within a Pipeline. If its
            own cross-validation would still split a group, that is an error.
        **fit_params
            Passed to a predictor's ``fit``. ``sample_weight`` goes to its final step, and also
            weights the means and the importances. A net takes none.

        Returns
        -------
        self
        """
        is_fitted = self._is_prefit()
        if y is None and not is_fitted:
            encode_labels(y)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # The last fit may have been of the other kind of estimator.
        self._weights, self._pickles_rows = None, False
        fit_params = {name: value for name, value in fit_params.items() if value is not None}
        if fit_params and _is_net(self.estimator):
            raise ValueError(f"A contrastive net takes no {next(iter(fit_params))}.")
        values = validate_data(
            self,
            X,
            dtype=FLOATS,
            ensure_all_finite=_is_net(self.estimator) or "allow-nan",
            ensure_min_samples=1 if is_fitted else 2,
        )
        count_selected(self.n_features_to_select, values.shape[1])
        check_step(self.step)
        if not _is_net(self.estimator) and not is_predictor(self.estimator):
            raise ValueError(
                "estimator must be a ContrastiveStatSelector, a classifier or a regressor; got "
                f"{type(self.estimator).__name__}. In a Pipeline, make ShapRanker the last step."
            )
        (seed,) = draw_seeds(self.random_state, 1)
        method = self._method()
        self.estimator_ = (
            self._snapshot()
            if is_fitted
            else method.train(self._seeded_clone(seed), X, y, groups, fit_params)
        )
        by_run = method.explain(X, values, y, groups, fit_params, seed)
        self.feature_importances_ = by_run.mean(axis=0)
        self.run_rankings_ = rank_descending(by_run)
        self.ranking_ = method.rank()
        method.prepare()
        return self

    def _is_prefit(self) -> bool:
        return self.prefit or isinstance(self.estimator, FrozenEstimator)

    def _predicts(self) -> bool:
        """Whether the user has asked for a predictor on fewer columns."""
        is_selecting = self.n_features_to_select is not None
        return is_selecting and not self._is_prefit() and not _is_net(self.estimator)

    def _method(self) -> NetGame | PredictorExplanation:
        # Made on demand, so that a pickle holds arrays and no private class.
        explained = getattr(self, "estimator_", self.estimator)
        return NetGame(self) if _is_net(explained) else PredictorExplanation(self)

    def _snapshot(self) -> BaseEstimator:
        """Copy the fitted estimator, so that refitting the original changes nothing."""
        if self.estimator is None:
            raise ValueError("prefit=True needs a fitted estimator.")
        check_is_fitted(self.estimator)
        return self._method().snapshot(_thawed(self.estimator))

    def _seeded_clone(self, seed: int) -> BaseEstimator:
        if self.estimator is None:
            estimator = ContrastiveStatSelector(device=self.device, verbose=self.verbose)
        else:
            estimator = clone(_thawed(self.estimator))
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed))

    def _migrate(self, stored_format: int) -> None:
        if stored_format > 2 or not hasattr(self, "_explained_rows"):
            return
        if stored_format == 1:
            self._targets = None  # It holds the trained copy for `score`, but not y.
            self._seed, self._sources = 0, None
        # The copy on the selected columns may be untrained, so storing it again must keep the rows.
        self._fit_params: dict[str, Any] = {}
        self._pickles_rows = True
        PredictorExplanation(self).summarize_rows(None)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        left_out = () if self._pickles_rows else state.keys() & TRAINING_DATA
        return state | dict.fromkeys(left_out)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = accepts_nan(_thawed(self.estimator))
        if self._predicts() and hasattr(self.estimator, "__sklearn_tags__"):
            own = get_tags(self.estimator)
            tags.estimator_type, tags.target_tags = own.estimator_type, own.target_tags
            tags.classifier_tags, tags.regressor_tags = own.classifier_tags, own.regressor_tags
            for kind in filter(None, (tags.classifier_tags, tags.regressor_tags)):
                kind.poor_score = True  # It has fewer columns than the estimator alone.
        return tags

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    @available_if(_copy_has("predict"))
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict with the estimator that is trained on the selected columns.

        This needs ``n_features_to_select``, and a predictor that is not prefit. Otherwise, predict
        with ``estimator_``.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            With all the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return PredictorExplanation(self).call_copy("predict", X)

    @available_if(_copy_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's probability for each row, by the same model as `predict`."""
        return PredictorExplanation(self).call_copy("predict_proba", X)

    @available_if(_copy_has("decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the decision function of each row, by the same model as `predict`."""
        return PredictorExplanation(self).call_copy("decision_function", X)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """Score the selected columns.

        For a net this is as in `ContrastiveStatSelector.score`. For a predictor it is the ``score``
        of a copy that is trained on the selected columns. A prefit predictor's copy is trained
        when it is first needed, which is no longer possible after pickling.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Best from images that `fit` has not seen.
        y : array-like of shape (n_rows,)
            As in `fit`.
        sample_weight : array-like of shape (n_rows,), default=None
            Weights of the rows.
        groups : array-like of shape (n_rows,), default=None
            As in `fit`, for a net.

        Returns
        -------
        float
        """
        check_is_fitted(self)
        return self._method().score(X, y, sample_weight, groups)

    @available_if(lambda self: _is_net(self.estimator))
    def embed(self, X: ArrayLike) -> np.ndarray:
        """Return the net's embedding; see `ContrastiveStatSelector.embed`."""
        check_is_fitted(self)
        return self.estimator_.embed(X)

    def explain(self, X: ArrayLike) -> "Explanation":
        """Return the Shapley values of new rows, against the background seen in `fit`.

        For a predictor, they explain the model that `predict` uses, so a column that is not
        selected has the value 0. Without ``n_features_to_select``, or if the predictor is prefit,
        they explain ``estimator_``. A row's values do not depend on the other rows.

        For a net, each row plays the game as an image of its own, so its values add up to the
        squared length of its un-normalised embedding, averaged over the runs.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            With all the columns seen in `fit`. One row will do.

        Returns
        -------
        shap.Explanation
            For shap's own plots, such as ``shap.plots.waterfall(explanation[0])``. With several
            classes there is a last axis: ``explanation[0, :, "wool"]``. A one-against-one
            ``SVC`` has an output for each pair of classes, such as ``"cork vs wool"``.
        """
        rows = self._check_input(X)
        values, base_values, outputs = self._method().explain_rows(rows)
        return _explanation(values, base_values, rows.copy(), self._input_names(), outputs)

    def get_group_importances(self, column_groups: ColumnGroups) -> pd.Series:
        """Return the importance of groups of columns.

        A group's Shapley value is the sum of its members' signed values, and its importance is
        the mean absolute value of that.

        Parameters
        ----------
        column_groups : Series, dict or array-like of shape (n_features,)
            Each column's group, such as ``transformer.get_feature_info()["group"]``. A Series or
            dict is looked up by name if `fit` saw names.

        Returns
        -------
        Series
            Indexed by group, largest first.
        """
        names, sums = self._sum_by_group(column_groups)
        by_row = np.abs(sums).reshape(*sums.shape[:2], -1).mean(axis=2)
        importances = np.average(by_row, axis=0, weights=self._weights)
        return pd.Series(importances, names.rename("group"), name="shapley").sort_values(
            ascending=False
        )

    def get_explanation(self, column_groups: ColumnGroups | None = None) -> "Explanation":
        """Return the signed values as a `shap.Explanation`, for shap's own plots.

        Parameters
        ----------
        column_groups : Series, dict or array-like of shape (n_features,), default=None
            Sum the values within these groups, as in `get_group_importances`.

        Returns
        -------
        shap.Explanation
            With a row for each run of a net, or for each row that a predictor was explained on.
            After pickling, its ``data`` is None.
        """
        check_is_fitted(self)
        if column_groups is None:
            names, values = self._input_names(), self.shap_values_
        else:
            names, values = self._sum_by_group(column_groups)
        base_values, data, outputs = self._method().describe_values()
        data = data if column_groups is None else None
        return _explanation(values, base_values, data, names, outputs)

    def _input_names(self) -> Sequence[str]:
        return getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])

    def _sum_by_group(self, column_groups: ColumnGroups) -> tuple[pd.Index, np.ndarray]:
        check_is_fitted(self)
        labels = pd.Series(column_groups)
        by_name = isinstance(column_groups, dict) or (
            hasattr(self, "feature_names_in_") and not isinstance(labels.index, pd.RangeIndex)
        )
        codes, names = pd.factorize(labels.reindex(self._input_names()) if by_name else labels)
        if len(codes) != self.n_features_in_ or (codes < 0).any():
            raise ValueError(
                f"column_groups must name a group for all {self.n_features_in_} columns."
            )
        sums = [self.shap_values_[:, codes == code].sum(axis=1) for code in range(len(names))]
        return names, np.stack(sums, axis=1)


def _explanation(
    values: np.ndarray,
    base_values: np.ndarray,
    data: np.ndarray | None,
    columns: Iterable[str],
    outputs: list[str] | None,
) -> "Explanation":
    import shap  # Takes seconds, and linear nets do without it.

    outputs = outputs if values.ndim == 3 else None
    return shap.Explanation(
        values, base_values, data, feature_names=list(columns), output_names=outputs
    )
