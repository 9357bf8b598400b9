"""How well a few statistics stand in for all of them, on images that chose none of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupShuffleSplit
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_array
from tqdm.auto import tqdm

from sktexstats._utils import (
    Device,
    Memory,
    Names,
    Seed,
    as_names,
    check_choice,
    check_int,
    check_real,
    draw_seeds,
    run_tasks,
)
from sktexstats.selection import (
    ContrastiveStatSelector,
    ForwardStatSelector,
    ShapRanker,
    Siblings,
    retrieval_score,
)

METHODS = ("weight", "shapley", "forward", "anova", "random")
_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 30, 50)
# More held-out images would add time, and hardly any precision.
_MAX_HALF_IMAGES = 1200


def selection_curve(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sizes: Sequence[int] | None = None,
    methods: Names = METHODS,
    n_splits: int = 5,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Measure held-out retrieval against the number of statistics, for several ways to choose.

    Each split chooses and standardises on a random half of the images, and takes
    `~sktexstats.retrieval_score` on the other half. A half has at most 1,200 images.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        One row a crop.
    y : array-like of shape (n_rows,)
        Each row's source image.
    sizes : sequence of int, default=None
        Numbers of statistics. None means 1 to 8, 10, 15, 20, 30 and 50, as far as ``X`` allows.
    methods : str or collection of str, default=all five
        ``"weight"`` and ``"shapley"`` take the top of the net's rankings, ``"forward"`` is
        `~sktexstats.ForwardStatSelector`, ``"anova"`` takes the largest F values, and
        ``"random"`` draws by chance.
    n_splits : int, default=5
        Number of random splits.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the splits and the selectors.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    DataFrame
        With the columns ``method``, ``n_statistics``, ``split`` and ``score``. The method
        ``"all"`` is the full set.

    See Also
    --------
    sktexstats.studies.smallest_matching_set : The fewest statistics that do as well as all.
    sktexstats.plotting.plot_selection_curve : Draw the curve.

    Examples
    --------
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.studies import selection_curve
    >>> X, y = make_planted_table(random_state=0)
    >>> curve = selection_curve(X, y, sizes=[5], methods=["forward", "random"], random_state=0)
    >>> curve.groupby("method")["score"].mean().sort_values().index.tolist()
    ['random', 'all', 'forward']
    """
    X, siblings = np.asarray(check_array(X, dtype=[np.float64, np.float32])), Siblings(y)
    if len(siblings) < 4:
        raise ValueError(f"Two halves need at least 4 images; y has {len(siblings)}.")
    if sizes is None:
        sizes = [size for size in _SIZES if size <= X.shape[1]]
    sizes = [check_int("Each of sizes", size, 1, X.shape[1]) for size in sizes]
    methods = [check_choice("methods", method, METHODS) for method in as_names(methods)]
    tasks = [
        partial(_score_split, X, siblings.codes, sizes, methods, device, seed)
        for seed in draw_seeds(random_state, check_int("n_splits", n_splits, 1))
    ]
    splits = run_tasks(
        tasks, n_jobs=n_jobs, verbose=verbose, memory=memory, description="Selecting", unit="split"
    )
    rows = [(m, size, split, score) for split, rows in enumerate(splits) for m, size, score in rows]
    return pd.DataFrame(rows, columns=["method", "n_statistics", "split", "score"])


def _score_split(
    X: np.ndarray, y: np.ndarray, sizes: list[int], methods: list[str], device: Device, seed: int
) -> list[tuple[str, int, float]]:
    half = min((y.max() + 1) // 2, _MAX_HALF_IMAGES)
    splitter = GroupShuffleSplit(1, test_size=half, train_size=half, random_state=seed)
    train, test = next(splitter.split(X, groups=y))
    scaler = StandardScaler().set_output(transform="default")
    seen = scaler.fit_transform(X[train].astype(float))
    unseen = scaler.transform(X[test].astype(float))
    choices = _choose(seen, y[train], sizes, methods, device, seed)
    return [
        (method, len(columns), retrieval_score(unseen[:, columns], y[test]))
        for method, columns in [*choices, ("all", np.arange(X.shape[1]))]
    ]


def _choose(
    X: np.ndarray, y: np.ndarray, sizes: list[int], methods: list[str], device: Device, seed: int
) -> Iterator[tuple[str, np.ndarray]]:
    orders = {
        "anova": _by_f_value(X, y),
        "random": np.random.default_rng(seed).permutation(X.shape[1]),
    }
    if {"weight", "shapley"}.intersection(methods):
        ranker = ShapRanker(ContrastiveStatSelector(random_state=seed, device=device)).fit(X, y)
        orders |= {
            "weight": ranker.estimator_.ranking_.argsort(),
            "shapley": ranker.ranking_.argsort(),
        }
    for method in methods:
        for size in sizes:
            if method == "forward":  # Swaps make each size a set of its own.
                selector = ForwardStatSelector(size, random_state=seed, device=device)
                yield method, selector.fit(X, y).order_
            else:
                yield method, orders[method][:size]


def _by_f_value(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    # On standardised columns, F grows with the variance between images. f_classif would give the
    # same order, but takes time images × rows and warns about constant columns.
    siblings = Siblings(y)
    return np.argsort(-(siblings.sizes @ np.square(siblings.means(X))), kind="stable")


@dataclass(frozen=True)
class SmallestSetResult:
    """The result of `~sktexstats.studies.smallest_matching_set`."""

    names: list[str]
    """The set, in order of selection."""
    score: float
    """The mean held-out score of a set of that size."""
    full_score: float
    """That of all the statistics."""
    curve: pd.DataFrame = field(repr=False)
    """The scores of every size tried, as from `selection_curve`."""


def smallest_matching_set(
    X: ArrayLike,
    y: ArrayLike,
    *,
    share: float = 0.98,
    n_splits: int = 5,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> SmallestSetResult:
    """Find the fewest statistics that retrieve held-out images about as well as all of them.

    Sizes are tried in the order 1, 2, … 10, 12, 15, 20, 25, 30, 40, 50, 75, 100, each through
    `selection_curve` with forward selection. The set itself is then chosen on all the images.
    If no size suffices, it is the full set.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        One row a crop.
    y : array-like of shape (n_rows,)
        Each row's source image.
    share : float, default=0.98
        How much of the full set's mean score must be reached.
    n_splits, random_state, device, n_jobs, memory, verbose
        As in `selection_curve`.

    Returns
    -------
    SmallestSetResult

    See Also
    --------
    sktexstats.ForwardStatSelector : Choose a small set without near copies.
    sktexstats.studies.selection_curve : Retrieval against the number of statistics.

    Examples
    --------
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.studies import smallest_matching_set
    >>> X, y = make_planted_table(n_informative=3, n_noise=0, random_state=0)
    >>> len(smallest_matching_set(X, y, random_state=0).names)
    3
    """
    check_real("share", share, 0, ends="()")
    names = pd.DataFrame(X).columns
    (seed,) = draw_seeds(random_state, 1)
    sizes = [
        size for size in (*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 75, 100) if size < len(names)
    ]
    curves = []
    for size in tqdm(
        [*sizes, len(names)],
        "Finding a small set",
        total=math.inf,
        unit="size",
        disable=not verbose,
    ):
        curve = selection_curve(
            X,
            y,
            sizes=[size],
            methods="forward" if size < len(names) else "random",
            n_splits=n_splits,
            random_state=seed,
            device=device,
            n_jobs=n_jobs,
            memory=memory,
        )
        is_full = curve["method"] == "all"
        score, full_score = curve["score"][~is_full].mean(), curve["score"][is_full].mean()
        curves.append(curve[curve["method"] == "forward"])
        if score >= share * full_score:
            break
    if size < len(names):
        names = names[ForwardStatSelector(size, random_state=seed, device=device).fit(X, y).order_]
    tried = pd.concat([*curves, curve[is_full]], ignore_index=True)
    return SmallestSetResult(names.tolist(), float(score), float(full_score), tried)
