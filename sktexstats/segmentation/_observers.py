"""Model observers that call a pair matched or unmatched."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sktexstats._utils import Estimator, Seed, all_or_nothing, check_int, check_real, draw_seeds


class _Observer(ClassifierMixin, Estimator):
    """A classifier that standardises its input, and hands it to the one in ``pipeline_``."""

    pipeline_: Pipeline

    def _check_training(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        rows, labels = validate_data(self, X, y, dtype=[np.float64, np.float32], order="C")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("y has only 1 class; an observer needs matched and unmatched pairs.")
        return rows, labels

    def _check_input(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=[np.float64, np.float32], reset=False)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of each row of ``X``, of shape (n_pairs, n_features)."""
        X = self._check_input(X)
        return self.pipeline_.predict(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's probability for each row of ``X``."""
        X = self._check_input(X)
        return self.pipeline_.predict_proba(X)


class LinearObserver(_Observer):
    """Standardisation, then L2-penalised logistic regression with balanced classes.

    The penalty is the one with the best cross-validated balanced accuracy on the training set.

    Parameters
    ----------
    Cs : sequence of float, default=(1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 1)
        Inverse penalties to try.
    cv : int, default=5
        Number of folds, or fewer if the data allow no more.

    Attributes
    ----------
    C_ : float
        The chosen inverse penalty.
    coef_ : ndarray of shape (1, n_features)
        The weights, on standardised columns.
    pipeline_ : Pipeline
        The fitted scaler and regression.
    classes_ : ndarray
        The labels.
    n_features_in_ : int
        Number of columns seen in `fit`.

    See Also
    --------
    sktexstats.segmentation.NetObserver : The non-linear observer.
    sktexstats.studies.segmentation_study : The whole segmentation study.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.segmentation import AbsoluteDifference, LinearObserver, make_texture_pairs
    >>> pairs = make_texture_pairs(make_textures(8, random_state=0), random_state=0)
    >>> observer = make_pipeline(AbsoluteDifference(), LinearObserver())
    >>> observer = observer.fit(pairs.X, pairs.y, linearobserver__groups=pairs.groups)
    >>> observer.predict(pairs.X[:3]).tolist()
    [1, 1, 1]
    """

    def __init__(
        self, Cs: Sequence[float] = (1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 1), *, cv: int = 5
    ) -> None:
        self.Cs = Cs
        self.cv = cv

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the penalty and fit.

        Parameters
        ----------
        X : array-like of shape (n_pairs, n_features)
            Absolute differences.
        y : array-like of shape (n_pairs,)
            Whether each pair is matched.
        groups : array-like of shape (n_pairs,), default=None
            Each pair's source image, which the folds then keep whole. Without it the folds are
            consecutive runs of each class, which nearly does so for pairs in their given order.

        Returns
        -------
        self
        """
        X, y = self._check_training(X, y)
        Cs = sorted(check_real("Each of Cs", C, 0, ends="()") for C in np.ravel(self.Cs).tolist())
        self.C_ = self._choose_penalty(X, y, groups, Cs)
        self.pipeline_ = make_pipeline(StandardScaler(), _regression(self.C_)).fit(X, y)
        self.coef_ = self.pipeline_[-1].coef_
        return self

    def _choose_penalty(
        self, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None, Cs: list[float]
    ) -> float:
        scores = np.zeros(len(Cs))
        for train, test in self._folds(X, y, groups) if len(Cs) > 1 else []:
            scaler = StandardScaler().fit(X[train])
            seen, unseen = scaler.transform(X[train]), scaler.transform(X[test])
            weights = compute_sample_weight("balanced", y)[test]
            # Each penalty starts from the solution of the stronger one before it.
            model = _regression(Cs[0]).set_params(warm_start=True, tol=3e-3)
            for index, C in enumerate(Cs):
                hits = model.set_params(C=C).fit(seen, y[train]).predict(unseen) == y[test]
                scores[index] += weights @ hits
        # Where nothing tells them apart, the middle one is the safest.
        return Cs[scores.argmax() if np.ptp(scores) else len(Cs) // 2]

    def _folds(
        self, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        most = np.unique_counts(y).counts.min() if groups is None else len(np.unique(groups))
        n_splits = min(check_int("cv", self.cv, 2), most)
        if n_splits < 2:
            return []
        splitter = StratifiedKFold(n_splits) if groups is None else GroupKFold(n_splits)
        folds = splitter.split(X, y, groups)
        return [fold for fold in folds if len(np.unique(y[fold[0]])) == len(self.classes_)]


def _regression(C: float) -> LogisticRegression:
    # Under L-BFGS, numpy's and scipy's BLAS threads take turns, and each set starves the other.
    return LogisticRegression(C=C, class_weight="balanced", solver="newton-cg", max_iter=2000)


class NetObserver(_Observer):
    """Standardisation, then a small ReLU network, with balanced classes.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(30, 10)
        Widths of the hidden layers.
    alpha : float, default=3.0
        Strength of the L2 penalty.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the weights and the batches.

    Attributes
    ----------
    pipeline_ : Pipeline
        The fitted scaler and `~sklearn.neural_network.MLPClassifier`.
    classes_ : ndarray
        The labels.
    n_features_in_ : int
        Number of columns seen in `fit`.

    See Also
    --------
    sktexstats.segmentation.LinearObserver : The linear observer.
    sktexstats.studies.segmentation_study : The whole segmentation study.

    Examples
    --------
    >>> import numpy as np
    >>> from sktexstats.segmentation import NetObserver
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> NetObserver(alpha=0.1, random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = (30, 10),
        *,
        alpha: float = 3.0,
        random_state: Seed = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to ``X``, of shape (n_pairs, n_features), and ``y``, whether each pair is matched."""
        X, y = self._check_training(X, y)
        net = MLPClassifier(
            self.hidden_layer_sizes,
            alpha=self.alpha,
            learning_rate_init=3e-3,
            max_iter=5000,
            tol=1e-3,
            random_state=draw_seeds(self.random_state, 1)[0],
        )
        weights = compute_sample_weight("balanced", y)
        scaler = StandardScaler().fit(X)
        self.pipeline_ = make_pipeline(scaler, net.fit(scaler.transform(X), y, weights))
        return self
