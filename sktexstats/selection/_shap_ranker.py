"""Ranking columns by their Shapley values."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from sktexstats._utils import Device, Seed, all_or_nothing, draw_seeds

from ._base import FLOATS, BaseStatSelector, count_selected, rank_descending
from ._contrastive import ContrastiveStatSelector
from ._elimination import check_step
from ._net_game import NetGame
from ._predictor_explanation import PredictorExplanation
from ._siblings import encode_labels

if TYPE_CHECKING:
    from shap import Explanation

ColumnGroups: TypeAlias = pd.Series | dict[str, str] | ArrayLike


def _thawed(estimator: BaseEstimator) -> BaseEstimator:
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def _is_net(estimator: BaseEstimator) -> bool:
    return isinstance(_thawed(estimator), ContrastiveStatSelector | None)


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
        The estimator, fitted on all the columns. The values are its own.
    shap_values_ : ndarray
        Signed values: ``(n_runs, n_features)`` for a net. For a predictor, shap's own shape:
        ``(n_rows, n_features)``, or ``(n_rows, n_features, n_outputs)``.
    feature_importances_ : ndarray of shape (n_features,)
        Their mean absolute value.
    ranking_ : ndarray of shape (n_features,)
        1 is best. After rounds, a column that was dropped later ranks better; otherwise it is
        the rank of the importance.
    run_rankings_ : ndarray of shape (n_runs, n_features)
        Each run's own ranking by importance. A predictor has one run.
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
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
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
            With classes as ``y``, each row's source image. A net pairs no rows of one source. Of
            predictors, only a grid or randomized search takes it, for its splits.

        Returns
        -------
        self
        """
        is_fitted = self._is_prefit()
        if y is None and not is_fitted:
            encode_labels(y)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # The last fit may have been of the other kind of estimator.
        values = validate_data(self, X, dtype=FLOATS, ensure_min_samples=1 if is_fitted else 2)
        count_selected(self.n_features_to_select, values.shape[1])
        check_step(self.step)
        if not _is_net(self.estimator) and not hasattr(self.estimator, "predict"):
            raise ValueError(
                "estimator must be a ContrastiveStatSelector, a classifier or a regressor; got "
                f"{type(self.estimator).__name__}. In a Pipeline, make ShapRanker the last step."
            )
        (seed,) = draw_seeds(self.random_state, 1)
        method = self._method()
        self.estimator_ = (
            self._snapshot() if is_fitted else method.train(self._seeded_clone(seed), X, y, groups)
        )
        by_run = method.explain(X, values, y, groups, seed)
        self.feature_importances_ = by_run.mean(axis=0)
        self.run_rankings_ = rank_descending(by_run)
        self.ranking_ = method.rank()
        return self

    def _is_prefit(self) -> bool:
        return self.prefit or isinstance(self.estimator, FrozenEstimator)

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
        if stored_format == 1 and hasattr(self, "_explained_rows"):
            self._targets = None  # It holds the trained copy for `score`, but not y.
            self._seed, self._sources, self._is_exact = 0, None, True

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """Score the selected columns.

        For a net this is `~sktexstats.retrieval_score`, standardised as in `fit`. For a predictor
        it is the ``score`` of a copy trained, when first needed, on the selected columns of the
        rows seen in `fit`.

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
            classes there is a last axis: ``explanation[0, :, "wool"]``.
        """
        rows = self._check_input(X)
        values, base_values = self._method().explain_rows(rows)
        return self._explanation(values, base_values, rows.copy(), self._input_names())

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
        importances = np.abs(sums).reshape(*sums.shape[:2], -1).mean(axis=(0, 2))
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
        """
        check_is_fitted(self)
        if column_groups is None:
            names, values = self._input_names(), self.shap_values_
        else:
            names, values = self._sum_by_group(column_groups)
        base_values, data = self._method().base_values_and_data()
        data = data if column_groups is None else None
        return self._explanation(values, base_values, data, names)

    def _explanation(
        self,
        values: np.ndarray,
        base_values: np.ndarray,
        data: np.ndarray | None,
        names: Iterable[str],
    ) -> "Explanation":
        import shap  # Takes seconds, and linear nets do without it.

        classes = getattr(self.estimator_, "classes_", ())
        is_by_class = isinstance(classes, np.ndarray) and values.shape[2:] == classes.shape
        outputs = list(map(str, classes)) if is_by_class else None
        return shap.Explanation(
            values, base_values, data, feature_names=list(names), output_names=outputs
        )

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
