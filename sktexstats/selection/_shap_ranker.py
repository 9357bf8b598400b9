"""Ranking columns by their Shapley values."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from sktexstats._utils.checks import Seed, draw_seeds
from sktexstats._utils.devices import Device
from sktexstats._utils.parallel import run_tasks

from ._base import FLOATS, BaseStatSelector, count_selected, rank_descending, standardize
from ._contrastive import ContrastiveStatSelector
from ._groups import Groups, encode_labels
from ._net import apply_net
from ._shapley import linear_shapley_values, predictor_shapley_values, sampled_shapley_values


def _explains_net(ranker: "ShapRanker") -> bool:
    return ranker.estimator is None or isinstance(ranker.estimator, ContrastiveStatSelector)


class ShapRanker(MetaEstimatorMixin, BaseStatSelector):
    r"""Rank columns by their Shapley values in a contrastive net, or in any predictor.

    For a `ContrastiveStatSelector` the players are the columns, and an absent one is set to its
    mean. A coalition's worth is the mean inner product between the un-normalised embeddings of
    one image's crops. For a linear net with weights :math:`W` and bias :math:`b` the values are
    exact, with :math:`m` an image's mean standardised row:

    .. math::
        \phi_j = \sum_k (W^T W)_{jk} \, \overline{m_j m_k} + 2 (W^T b)_j \, \overline{m_j}

    With hidden layers, shap estimates the same game on up to 400 images and 10 rows of each.
    A classifier or regressor is explained by shap's tree, linear or permutation explainer.

    Parameters
    ----------
    estimator : estimator, default=None
        A `ContrastiveStatSelector`, or a scikit-learn classifier or regressor. None means a
        `ContrastiveStatSelector` with its defaults.
    n_features_to_select : int, float or None, default=None
        How many columns `transform` keeps. A float is a fraction, and None a third.
    prefit : bool, default=False
        Whether ``estimator`` is fitted already. `fit` then only explains it, on the rows given.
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
        The fitted estimator.
    shap_values_ : ndarray
        Signed values: ``(n_runs, n_features)`` for a net. For a predictor, shap's own shape:
        ``(n_rows, n_features)``, or ``(n_rows, n_features, n_outputs)``.
    feature_importances_ : ndarray of shape (n_features,)
        Their mean absolute value.
    ranking_ : ndarray of shape (n_features,)
        Rank of each importance; 1 is best.
    run_rankings_ : ndarray of shape (n_runs, n_features)
        Each run's own ranking. A predictor has one run.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `fit` was given any.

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
        estimator: Any = None,
        *,
        n_features_to_select: float | None = None,
        prefit: bool = False,
        random_state: Seed = None,
        device: Device = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.prefit = prefit
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the estimator, unless ``prefit``, and compute its Shapley values on these rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            One row a crop.
        y : array-like of shape (n_rows,)
            Each row's source image for a net; the target for a predictor.

        Returns
        -------
        self
        """
        if y is None:
            encode_labels(y)
        values = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2)
        count_selected(self.n_features_to_select, values.shape[1])
        (seed,) = draw_seeds(self.random_state, 1)
        self.estimator_ = self._fitted_estimator(X, y, seed)
        if _explains_net(self):
            self.mean_, self.scale_ = self.estimator_.mean_, self.estimator_.scale_
            validate_data(self.estimator_, X, reset=False, skip_check_array=True)
            self.shap_values_ = self._explain_net(values, y, seed)
            by_run = np.abs(self.shap_values_)
        else:
            self._explain_predictor(X, values, seed)
            by_run = np.abs(self.shap_values_).reshape(*values.shape, -1).mean(axis=(0, 2))[None]
        self.feature_importances_ = by_run.mean(axis=0)
        self.run_rankings_ = rank_descending(by_run)
        self.ranking_ = rank_descending(self.feature_importances_)
        if not _explains_net(self):
            self._scored_columns = self.get_support()
            self._scored_estimator = self._seeded_clone(seed).fit(self._scored_part(X), y)
        return self

    def _seeded_clone(self, seed: int) -> Any:
        if self.estimator is None:
            estimator = ContrastiveStatSelector(device=self.device, verbose=self.verbose)
        else:
            estimator = clone(self.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed))

    def _fitted_estimator(self, X: Any, y: Any, seed: int) -> Any:
        if not _explains_net(self) and not hasattr(self.estimator, "predict"):
            raise ValueError(
                "estimator must be a ContrastiveStatSelector, a classifier or a regressor; got "
                f"{type(self.estimator).__name__}. In a Pipeline, make ShapRanker the last step."
            )
        if not self.prefit:
            return self._seeded_clone(seed).fit(X, y)
        if self.estimator is None:
            raise ValueError("prefit=True needs a fitted estimator.")
        check_is_fitted(self.estimator)
        # A copy, so that refitting the original changes nothing. A net's fit replaces all it holds.
        return copy.copy(self.estimator) if _explains_net(self) else copy.deepcopy(self.estimator)

    def _explain_net(self, X: np.ndarray, y: Any, seed: int) -> np.ndarray:
        groups, nets = Groups(y), self.estimator_.nets_
        check_consistent_length(X, groups.codes)
        if len(nets[0].module_.layers) == 1:
            means = (groups.means(X) - self.mean_) / self.scale_
            return np.stack([linear_shapley_values(net, means) for net in nets])
        X = standardize(X, self.mean_, self.scale_)
        tasks = [partial(sampled_shapley_values, net, X, groups, seed) for net in nets]
        runs = run_tasks(tasks, n_jobs=self.n_jobs, verbose=self.verbose, description="Explaining")
        return np.stack(runs)

    def _explain_predictor(self, X: Any, values: np.ndarray, seed: int) -> None:
        # shap reads some models' insides directly, past their own check of the columns.
        self.estimator_.predict(X.iloc[:1] if hasattr(X, "iloc") else values[:1])
        names = getattr(self, "feature_names_in_", None)
        self.shap_values_, self._base_values = predictor_shapley_values(
            self.estimator_, values, names, seed
        )
        self._explained_rows = values.copy()

    def _scored_part(self, X: Any) -> Any:
        if hasattr(X, "iloc"):
            return X.loc[:, self._scored_columns]
        return self._check_input(X)[:, self._scored_columns]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the selected columns.

        For a net this is `~sktexstats.retrieval_score`, standardised as in `fit`. For a predictor
        it is the ``score`` of a copy that `fit` trained on the selected columns alone.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Best from images that `fit` has not seen.
        y : array-like of shape (n_rows,)
            As in `fit`.
        sample_weight : array-like of shape (n_rows,), default=None
            Weights of the rows.

        Returns
        -------
        float
        """
        if _explains_net(self):
            return super().score(X, y, sample_weight)
        self._check_input(X)
        if not np.array_equal(self._scored_columns, self.get_support()):
            raise ValueError("n_features_to_select has changed since fit. Call fit again.")
        return self._scored_estimator.score(self._scored_part(X), y, sample_weight=sample_weight)

    @available_if(_explains_net)
    def embed(self, X: Any) -> np.ndarray:
        """Return the net's embedding; see `ContrastiveStatSelector.embed`."""
        check_is_fitted(self)
        return self.estimator_.embed(X)

    def get_group_importances(self, groups: Any) -> pd.Series:
        """Return the importance of groups of columns.

        A group's Shapley value is the sum of its members' signed values, and its importance is
        the mean absolute value of that.

        Parameters
        ----------
        groups : Series, dict or array-like of shape (n_features,)
            Each column's group, such as ``transformer.get_feature_info()["group"]``. A Series or
            dict is looked up by name if `fit` saw names.

        Returns
        -------
        Series
            Indexed by group, largest first.
        """
        names, sums = self._sum_by_group(groups)
        importances = np.abs(sums).reshape(*sums.shape[:2], -1).mean(axis=(0, 2))
        return pd.Series(importances, names.rename("group"), name="shapley").sort_values(
            ascending=False
        )

    def get_explanation(self, groups: Any = None) -> Any:
        """Return the signed values as a `shap.Explanation`, for shap's own plots.

        Parameters
        ----------
        groups : Series, dict or array-like of shape (n_features,), default=None
            Sum the values within these groups, as in `get_group_importances`.

        Returns
        -------
        shap.Explanation
            With a row for each run of a net, or for each row that a predictor was explained on.
        """
        import shap  # Takes seconds, and linear nets do without it.

        check_is_fitted(self)
        if groups is None:
            names, values = self._input_names(), self.shap_values_
        else:
            names, values = self._sum_by_group(groups)
        if _explains_net(self):
            base_values = [
                np.square(apply_net(net, 0 * self.mean_[None])).sum()
                for net in self.estimator_.nets_
            ]
            return shap.Explanation(values, np.array(base_values), feature_names=list(names))
        data = self._explained_rows if groups is None else None
        return shap.Explanation(values, self._base_values, data, feature_names=list(names))

    def _input_names(self) -> Any:
        return getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])

    def _sum_by_group(self, groups: Any) -> tuple[pd.Index, np.ndarray]:
        check_is_fitted(self)
        by_name = isinstance(groups, dict) or (
            isinstance(groups, pd.Series)
            and hasattr(self, "feature_names_in_")
            and not isinstance(groups.index, pd.RangeIndex)
        )
        groups = pd.Series(groups)
        codes, names = pd.factorize(groups.reindex(self._input_names()) if by_name else groups)
        if len(codes) != self.n_features_in_ or (codes < 0).any():
            raise ValueError(f"groups must name a group for all {self.n_features_in_} columns.")
        sums = [self.shap_values_[:, codes == code].sum(axis=1) for code in range(len(names))]
        return names, np.stack(sums, axis=1)
