"""Choosing a small set of statistics without redundancy."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import trange

from sktexstats._utils import (
    Device,
    Seed,
    all_or_nothing,
    check_int,
    make_rng,
    plain_torch,
    resolve_device,
)

from ._base import BaseStatSelector, count_selected
from ._neighbors import NeighborObjective
from ._net import ROWS_PER_LABEL
from ._score import retrieval_score
from ._siblings import Siblings

# Larger sets gain nothing from swaps.
_MAX_SIZE_TO_SWAP = 12
_CURVE_IMAGES = 200
# Each step tries every column, and more than these hardly raise the score.
_MOST_BY_DEFAULT = 50
# On a wide table, only the first steps and then every so many try all the columns.
_SHORTLIST, _FULL_SCAN_STEPS = 500, 10


class ForwardStatSelector(BaseStatSelector):
    """Select a small set of statistics that together tell images, or classes, apart.

    Each step adds the column that most improves a smooth nearest-neighbour objective, on blocks
    of 100 images. A near copy of a chosen column adds little, so it is passed over. Columns are
    standardised inside. At most 1,200 images and five rows of each are used, which bounds the time.
    Of over 1,000 columns, most steps after the tenth try only the 500 that did best lately.

    Parameters
    ----------
    n_features_to_select : int, float or None, default=None
        How many columns to select. A float is a fraction, and None a third, but at most 50.
    max_swap_rounds : int, default=2
        For sets of up to 12 columns, how many times to go through the set afterwards and swap
        each column for a better one. With 0, a smaller set is the start of a larger one.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the blocks.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA when there is one, else the CPU.
    verbose : int, default=0
        Show a progress bar if positive.

    Attributes
    ----------
    order_ : ndarray of shape (n_selected,)
        Indices of the selected columns, each the best addition to those before it.
    scores_ : ndarray of shape (n_selected,)
        The gain curve: `~sktexstats.retrieval_score` of the first 1, 2, … of them, on up to 200
        of the training images.
    ranking_ : ndarray of shape (n_features,)
        Each column's place in ``order_``, from 1. All unselected columns share the next rank.
    mean_, scale_ : ndarray of shape (n_features,)
        The standardisation.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `fit` was given any.

    See Also
    --------
    sktexstats.ContrastiveStatSelector : Rank by a contrastive net's weights.
    sktexstats.ShapRanker : Rank by Shapley value.
    sktexstats.studies.smallest_matching_set : The fewest statistics that do as well as all.

    Examples
    --------
    >>> from sktexstats import ForwardStatSelector
    >>> from sktexstats.datasets import make_planted_table
    >>> X, y = make_planted_table(n_informative=3, random_state=0)
    >>> sorted(ForwardStatSelector(3, random_state=0).fit(X, y).get_feature_names_out())
    ['informative 0', 'informative 1', 'informative 2']
    """

    def __init__(
        self,
        n_features_to_select: float | None = None,
        *,
        max_swap_rounds: int = 2,
        random_state: Seed = None,
        device: Device = "auto",
        verbose: int = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.max_swap_rounds = max_swap_rounds
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    @all_or_nothing
    @plain_torch()
    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Select the columns.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            One row a crop.
        y : array-like of shape (n_rows,)
            Each row's source image, or its class.
        groups : array-like of shape (n_rows,), default=None
            With classes as ``y``, each row's source image. Rows of one source then never count
            as each other's neighbours; see :ref:`classes`.

        Returns
        -------
        self
        """
        X, siblings = self._start_fit(X, y, groups)
        count = self._count(X.shape[1])
        n_rounds = check_int("max_swap_rounds", self.max_swap_rounds, 0)
        rng = make_rng(self.random_state)
        objective = NeighborObjective(X, siblings, rng, resolve_device(self.device))

        # A constant column does no harm, so it would beat a weak one. It comes last instead.
        varies = X.any(axis=0)
        candidates = np.flatnonzero(varies).tolist()
        chosen = _add_greedily(objective, candidates, count, self.verbose)
        if 1 < len(chosen) <= _MAX_SIZE_TO_SWAP:
            swapped = _swap(objective, chosen, candidates, n_rounds)
            if swapped != chosen:
                chosen = _add_greedily(objective, swapped, count, 0)
        self.order_ = np.array([*chosen, *np.flatnonzero(~varies)][:count])
        self.scores_ = _gain_curve(X[:, self.order_], siblings, rng)
        self.ranking_ = np.full(X.shape[1], count + 1)
        self.ranking_[self.order_] = np.arange(1, count + 1)
        return self

    def _count(self, n_features: int) -> int:
        count = count_selected(self.n_features_to_select, n_features)
        return min(count, _MOST_BY_DEFAULT) if self.n_features_to_select is None else count

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        count = self._count(len(self.ranking_))
        if count > len(self.order_):
            raise ValueError("n_features_to_select has grown since fit. Call fit again.")
        return self.ranking_ <= count

    def _migrate(self, stored_format: int) -> None:
        n_selected = len(getattr(self, "order_", ()))
        if (
            stored_format == 1
            and self.n_features_to_select is None
            and n_selected > _MOST_BY_DEFAULT
        ):
            self.n_features_to_select = min(n_selected, len(self.ranking_) // 3)


def _add_greedily(
    objective: NeighborObjective, candidates: list[int], count: int, verbose: int
) -> list[int]:
    chosen: list[int] = []
    steps = trange(
        min(count, len(candidates)), desc="Selecting", unit="column", disable=not verbose
    )
    shortlist = candidates
    for step in steps:
        if (
            len(candidates) <= 2 * _SHORTLIST
            or step < _FULL_SCAN_STEPS
            or not step % _FULL_SCAN_STEPS
        ):
            shortlist = [column for column in candidates if column not in chosen]
        best, *shortlist = objective.race(chosen, shortlist)[:_SHORTLIST]
        chosen.append(best)
    return chosen


def _swap(
    objective: NeighborObjective, chosen: list[int], candidates: list[int], n_rounds: int
) -> list[int]:
    chosen = chosen.copy()
    n_settled = 1  # The last column added is already the best beside the others.
    for step in range(n_rounds * len(chosen)):
        place = step % len(chosen)
        others = chosen[:place] + chosen[place + 1 :]
        free = [column for column in candidates if column not in others]
        best = objective.race(others, free, incumbent=chosen[place])[0]
        n_settled = n_settled + 1 if best == chosen[place] else 1
        chosen[place] = best
        if n_settled == len(chosen):
            break
    return chosen


def _gain_curve(X: np.ndarray, siblings: Siblings, rng: np.random.Generator) -> np.ndarray:
    paired = rng.permutation(np.flatnonzero(siblings.sizes > 1))
    images = np.append(paired, np.flatnonzero(siblings.sizes == 1))[:_CURVE_IMAGES]
    rows, exists = siblings.draw(images, ROWS_PER_LABEL * math.ceil(20 / len(images)), rng)
    X, y = X[rows[exists]], siblings.codes[rows[exists]]
    sources = None if siblings.sources is None else siblings.sources[rows[exists]]
    return np.array(
        [retrieval_score(X[:, : size + 1], y, groups=sources) for size in range(X.shape[1])]
    )
