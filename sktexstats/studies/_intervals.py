"""How far ranks move with the images at hand.

Results on random halves scatter about that on all the images as results on new images would about
the truth. Unlike a bootstrap's draw, a half holds no copies, which the net would take as one image.
"""

import math
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from sktexstats._utils import Execution, draw_seeds, run_tasks
from sktexstats.selection import ContrastiveStatSelector, ShapRanker

ORDERINGS = ("weight", "shapley")
_MIN_IMAGES = 4
_TAILS = 0.05, 0.95
# Few steps on small batches, at a higher rate, take a seventh of a default fit's time.
_QUICK_STEPS, _QUICK_BATCH_SIZE, _QUICK_RATE = 200, 32, 0.03


def rank_halves(
    net: ContrastiveStatSelector, X: pd.DataFrame, y: np.ndarray, n_resamples: int
) -> pd.DataFrame:
    """Return a row for each ordering and half; none if there are too few images to halve."""
    images, rows, tasks = np.unique(y), X.to_numpy(), []
    seeds = draw_seeds(net.random_state, n_resamples if len(images) >= _MIN_IMAGES else 0)
    for index, seed in enumerate(seeds):
        # Each half is followed by its complement, which steadies the intervals.
        order = np.random.default_rng(seeds[index - index % 2]).permutation(images)
        half = np.isin(y, np.array_split(order, 2)[index % 2])
        tasks.append(partial(_rank_half, _quick(net, len(images) / 2, seed), rows, y, half))
    shared: Execution = {"n_jobs": net.n_jobs, "verbose": net.verbose, "memory": net.memory}
    ranks = np.reshape(run_tasks(tasks, description="Resampling", **shared), (-1, 2, X.shape[1]))
    index = pd.MultiIndex.from_product(
        [ORDERINGS, range(len(ranks))], names=["ordering", "resample"]
    )
    return pd.DataFrame(ranks.swapaxes(0, 1).reshape(len(index), X.shape[1]), index, X.columns)


def _quick(net: ContrastiveStatSelector, n_images: float, seed: int) -> ContrastiveStatSelector:
    quick = clone(net).set_params(n_runs=1, random_state=seed, n_jobs=1, memory=None, verbose=0)
    default = ContrastiveStatSelector().get_params()
    schedule = ("batch_size", "max_epochs", "learning_rate", "learning_rate_schedule")
    if all(getattr(net, name) == default[name] for name in schedule):  # Else it is the user's.
        n_epochs = max(round(_QUICK_STEPS / math.ceil(n_images / _QUICK_BATCH_SIZE)), 1)
        quick.set_params(
            batch_size=_QUICK_BATCH_SIZE, max_epochs=n_epochs, learning_rate=_QUICK_RATE
        )
    return quick


def _rank_half(
    net: ContrastiveStatSelector, X: np.ndarray, y: np.ndarray, half: np.ndarray
) -> np.ndarray:
    ranker = ShapRanker(net, random_state=net.random_state).fit(X[half], y[half])
    return np.array([ranker.estimator_.ranking_, ranker.ranking_])


def find_intervals(ranks: pd.DataFrame, halves: pd.DataFrame, n_statistics: int) -> pd.DataFrame:
    """Return 90% intervals that hold the ranks. Without halves, any rank is possible."""
    bounds = {}
    for ordering in ORDERINGS:
        own = ranks[f"{ordering}_rank"]
        ends = np.array([[1.0], [n_statistics]])
        if len(halves):
            # Weibull's positions make the share right on average, however few the halves.
            ends = np.quantile(halves.loc[ordering, own.index], _TAILS, 0, method="weibull")
        bounds[f"{ordering}_rank_low"] = np.minimum(own, ends[0])
        bounds[f"{ordering}_rank_high"] = np.maximum(own, ends[1])
    return pd.DataFrame(bounds)


def find_mean_intervals(
    means: pd.DataFrame, halves: pd.DataFrame, n_statistics: int
) -> pd.DataFrame:
    """Return intervals of mean ranks, which also hold the halves' spread around each mean.

    Averaging takes out the noise of quick training, but not its bias.
    """
    plain = find_intervals(means, halves, n_statistics)
    moved = halves - halves.groupby("ordering").transform("mean")
    moved = moved.add(means.set_axis(ORDERINGS, axis=1).T, level="ordering")
    both = pd.concat([plain, find_intervals(means, moved, n_statistics)]).groupby(level=0)
    extremes = {name: "min" if name.endswith("low") else "max" for name in plain}
    return both.agg(extremes).clip(1, n_statistics)
