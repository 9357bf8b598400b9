"""How much a ranking depends on which images were at hand."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_array, check_consistent_length

from sktexstats._utils import Seed, check_int, check_real, draw_seeds, run_tasks

from ._base import FLOATS, BaseStatSelector
from ._siblings import Siblings


@dataclass(frozen=True, repr=False)
class RankStability:
    """The result of `~sktexstats.bootstrap_ranking`."""

    summary: pd.DataFrame
    """A row a column of ``X``, best first: ``median_rank``, ``low``, ``high`` and
    ``selection_frequency``."""
    rankings: pd.DataFrame
    """The ranking of each resample."""

    def __repr__(self) -> str:
        return f"RankStability over {len(self.rankings)} resamples\n{self.summary}"


def bootstrap_ranking(
    selector: BaseStatSelector,
    X: ArrayLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    n_resamples: int = 30,
    confidence: float = 0.9,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> RankStability:
    """Refit a selector on resampled images, for rank intervals and selection frequencies.

    Images are drawn with replacement, each with all its rows. Every resample also gets a new
    seed, so the intervals cover the luck of training too.

    Parameters
    ----------
    selector : ContrastiveStatSelector, ShapRanker or ForwardStatSelector
        It is cloned. `ForwardStatSelector` gives all unselected columns one rank, so read its
        selection frequencies.
    X : array-like of shape (n_rows, n_features)
        One row a crop.
    y : array-like of shape (n_rows,)
        The selector's ``y``.
    groups : array-like of shape (n_rows,), default=None
        Each row's source image, where ``y`` is something else, such as a class.
    n_resamples : int, default=30
        Number of fits.
    confidence : float, default=0.9
        Share of the resamples' ranks that lie between ``low`` and ``high``.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the resamples and the fits.
    n_jobs : int, default=None
        Number of joblib workers.
    verbose : int, default=0
        Show a progress bar if positive.

    Returns
    -------
    RankStability

    See Also
    --------
    sktexstats.studies.ranking_study : Both rankings, with intervals, from images.
    sktexstats.plotting.plot_rank_intervals : The leaders, with their intervals.

    Examples
    --------
    >>> from sktexstats import ForwardStatSelector, bootstrap_ranking
    >>> from sktexstats.datasets import make_planted_table
    >>> X, y = make_planted_table(n_informative=3, random_state=0)
    >>> result = bootstrap_ranking(ForwardStatSelector(3), X, y, n_resamples=5, random_state=0)
    >>> result.summary["selection_frequency"].head(4).tolist()
    [1.0, 1.0, 1.0, 0.0]
    """
    is_frozen = isinstance(getattr(selector, "estimator", None), FrozenEstimator)
    if (
        not isinstance(selector, BaseStatSelector)
        or getattr(selector, "prefit", False)
        or is_frozen
    ):
        raise ValueError(
            "selector must be a ContrastiveStatSelector, a ForwardStatSelector, or a ShapRanker "
            "that is neither prefit nor frozen. They standardise their input, so they need no "
            "Pipeline."
        )
    tail = (1 - check_real("confidence", confidence, 0, 1, ends="(]")) / 2
    table = pd.DataFrame(check_array(X, dtype=FLOATS), columns=getattr(X, "columns", None))
    images = Siblings(y if groups is None else groups)
    check_consistent_length(table, y, images.codes)
    labels = None if groups is None else np.asarray(y)
    seeds = draw_seeds(random_state, check_int("n_resamples", n_resamples, 2))
    fits = run_tasks(
        [partial(_refit, selector, table, labels, images, seed) for seed in seeds],
        n_jobs=n_jobs,
        verbose=verbose,
        description="Resampling",
    )
    rankings = pd.DataFrame([ranking for ranking, _ in fits], columns=table.columns)
    summary = pd.DataFrame(
        {
            "median_rank": rankings.median(),
            "low": rankings.quantile(tail, interpolation="lower"),
            "high": rankings.quantile(1 - tail, interpolation="higher"),
            "selection_frequency": np.mean([support for _, support in fits], axis=0),
        }
    )
    order = summary.sort_values(["median_rank", "selection_frequency"], ascending=[True, False])
    return RankStability(order.rename_axis("name"), rankings.rename_axis("resample"))


def _refit(
    selector: BaseStatSelector,
    X: pd.DataFrame,
    labels: np.ndarray | None,
    images: Siblings,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    drawn = np.random.default_rng(seed).integers(len(images), size=len(images))
    rows = np.concatenate([images.members(image) for image in drawn])
    fitted = clone(selector)
    seeded = [name for name in fitted.get_params() if name.endswith("random_state")]
    fitted.set_params(**dict.fromkeys(seeded, seed))
    # Copies of an image keep its label, so that it is never its own distractor or neighbour.
    if labels is None:
        fitted.fit(X.iloc[rows], images.codes[rows])
    else:
        fitted.fit(X.iloc[rows], labels[rows], groups=images.codes[rows])
    return fitted.ranking_, fitted.get_support()
