"""Shapley values of a contrastive net's inputs."""

import copy
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length, validate_data

from sktexstats._utils import plain_torch, run_tasks

from ._base import BaseStatSelector, rank_descending, standardize
from ._net import ROWS_PER_LABEL, Layers, apply_layers
from ._sampling import sample_values
from ._siblings import Classes, Siblings, find_siblings

# A net with hidden layers is explained on at most this many images.
MAX_EXPLAINED_IMAGES = 400

_numpy_random_lock = threading.Lock()


class NetGame:
    """How a `ShapRanker` explains a net: a row of values for each run."""

    def __init__(self, ranker: Any) -> None:
        self.ranker = ranker

    @staticmethod
    def snapshot(estimator: BaseEstimator) -> Any:
        return copy.copy(estimator)  # A net's fit replaces all that it holds.

    def train(
        self, net: Any, X: ArrayLike, y: Any, sources: Any, fit_params: dict[str, Any]
    ) -> Any:
        return net.fit(X, y, sources)

    def explain(
        self,
        X: ArrayLike,
        values: np.ndarray,
        y: ArrayLike | None,
        sources: ArrayLike | None,
        fit_params: dict[str, Any],
        seed: int,
    ) -> np.ndarray:
        """Set the ranker's values, and return each run's importances."""
        ranker, net = self.ranker, self.ranker.estimator_
        validate_data(net, X, reset=False, skip_check_array=True)
        siblings = find_siblings(y, sources, contrasting=False)
        check_consistent_length(values, siblings.codes)
        ranker.mean_, ranker.scale_ = net.mean_, net.scale_
        ranker._remember_classes(values, y, siblings)
        if len(net._layers[0]) == 1:
            means, shares = _weighted_means(values, siblings)
            means, shares = (means - net.mean_) / net.scale_, shares[:, None]
            runs = [(shares * _exact_values(layers, means)).sum(0) for layers in net._layers]
        else:
            rows = standardize(values, net.mean_, net.scale_)
            runs = run_tasks(
                [partial(_sampled_values, layers, rows, siblings, seed) for layers in net._layers],
                n_jobs=ranker.n_jobs,
                verbose=ranker.verbose,
                description="Explaining",
            )
        ranker.shap_values_ = np.stack(runs)
        return np.abs(ranker.shap_values_)

    def rank(self) -> np.ndarray:
        return rank_descending(self.ranker.feature_importances_)

    def prepare(self) -> None:
        """A net needs nothing more from the training rows."""

    def explain_rows(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, None]:
        """Play the game with each row as an image of its own, and average over the runs."""
        net = self.ranker.estimator_
        rows, runs = (values - net.mean_) / net.scale_, net._layers
        base = np.full(len(rows), self.describe_values()[0].mean())
        if len(runs[0]) == 1:
            return np.mean([_exact_values(layers, rows) for layers in runs], axis=0), base, None

        def worth(X: np.ndarray) -> np.ndarray:
            squares = [np.square(apply_layers(layers, X)).sum(1, keepdims=True) for layers in runs]
            return np.array(squares, np.float64).mean(axis=0)

        found, _ = sample_values(worth, rows, np.zeros_like(rows[:1]), 0, same_orders=True)
        return found[..., 0], base, None

    def describe_values(self) -> tuple[np.ndarray, None, None]:
        """Return each run's base value. A run has no row of data, and one output."""
        mean_row = np.zeros((1, self.ranker.n_features_in_))
        runs = self.ranker.estimator_._layers
        base = np.array([np.square(apply_layers(layers, mean_row)).sum() for layers in runs])
        return base, None, None

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        sources: ArrayLike | None,
    ) -> float:
        return BaseStatSelector.score(self.ranker, X, y, sample_weight, sources)


def _weighted_means(X: np.ndarray, siblings: Siblings) -> tuple[np.ndarray, np.ndarray]:
    """Return rows whose squared embeddings, under these weights, add up to the game's worth."""
    if not isinstance(siblings, Classes):
        return siblings.means(X), np.full(len(siblings), 1 / len(siblings))
    # All of a class's pairs, less those within each of its sources.
    pairs, own_pairs = siblings.sizes**2.0, siblings.parts.sizes**2.0
    classes = siblings.part_classes.codes
    n_pairs = pairs - np.bincount(classes, own_pairs)
    scales = (n_pairs > 0) / n_pairs.clip(1) / np.count_nonzero(n_pairs)
    means = np.vstack([siblings.means(X), siblings.parts.means(X)])
    return means, np.r_[pairs * scales, -own_pairs * scales[classes]]


def _exact_values(layers: Layers, rows: np.ndarray) -> np.ndarray:
    """Return each row's values. For a linear net the game is quadratic."""
    ((weights, bias),) = layers
    # In torch, whose threads are awake after training; numpy's would compete with them.
    matrix, means = torch.from_numpy(weights.astype(float)), torch.from_numpy(rows.astype(float))
    embedded = means @ matrix.T + torch.from_numpy(2.0 * bias)
    return ((embedded @ matrix) * means).numpy()


@plain_torch()
def _sampled_values(layers: Layers, X: np.ndarray, siblings: Siblings, seed: int) -> np.ndarray:
    """Estimate the same game for a net with hidden layers."""
    import shap  # Takes seconds, and linear nets do without it.

    rng = np.random.default_rng(seed)
    images = rng.permutation(len(siblings))[:MAX_EXPLAINED_IMAGES]
    if is_classes := isinstance(siblings, Classes):  # Each comes as often as its rows allow.
        paired = rng.permutation(np.flatnonzero(siblings.part_classes.sizes > 1))
        n_draws = len(paired) * math.ceil(len(X) / len(paired) / ROWS_PER_LABEL)
        images = np.resize(paired, min(n_draws, MAX_EXPLAINED_IMAGES))
    rows, exists = siblings.draw(images, 2 * ROWS_PER_LABEL, rng)
    crops = torch.from_numpy(X[rows[exists]])
    owners = torch.from_numpy(np.nonzero(exists)[0])
    shares = 1 / torch.bincount(owners)[:, None].float()
    first, *middle, last = ([torch.tensor(array) for array in layer] for layer in layers)
    linear = torch.nn.functional.linear

    @torch.inference_mode()
    def worth(coalition: torch.Tensor) -> float:
        hidden = linear(crops, first[0] * coalition, first[1]).relu_()
        for layer in middle:
            hidden = linear(hidden, *layer).relu_()
        # The last layer is linear, so crops can be averaged before it.
        sums = hidden.new_zeros(len(images), hidden.shape[1]).index_add_(0, owners, hidden)
        worths = linear(sums * shares, *last).square().sum(1, keepdim=True)
        if is_classes:  # Each row is of another source, so only its pair with itself must go.
            squares = linear(hidden, *last).square().sum(1, keepdim=True)
            own = torch.zeros_like(worths).index_add_(0, owners, squares)
            worths = (worths - own * shares**2) / (1 - shares)
        return worths.mean().item()

    def worths(coalitions: np.ndarray) -> np.ndarray:
        return np.array([worth(row) for row in torch.tensor(coalitions, dtype=torch.float32)])

    present = X.any(axis=0).astype(float)
    with _seeded_numpy(seed):
        explainer = shap.KernelExplainer(worths, np.zeros((1, X.shape[1])))
        n_coalitions = max(2048, 12 * X.shape[1])
        return explainer.shap_values(present, nsamples=n_coalitions, l1_reg=False, silent=True)


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """Lend numpy's global generator, the only one that shap uses, and put it back."""
    with _numpy_random_lock:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
