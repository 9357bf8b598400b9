"""Shapley values of a contrastive net's inputs, and of any predictor's."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch
from skorch import NeuralNet

from ._groups import Groups
from ._net import ROWS_PER_GROUP

# A net with hidden layers is explained on at most this many images.
MAX_EXPLAINED_IMAGES = 400

_numpy_random_lock = threading.Lock()


def linear_shapley_values(net: NeuralNet, image_means: np.ndarray) -> np.ndarray:
    """Return the exact values of a linear net, for which the game is quadratic."""
    layer = net.module_.layers[0]
    weights, bias = layer.weight.detach().double(), layer.bias.detach().double()
    means = torch.tensor(image_means)
    embedded = means @ weights.T + 2 * bias
    return ((embedded @ weights) * means).mean(0).numpy()


def sampled_shapley_values(net: NeuralNet, X: np.ndarray, groups: Groups, seed: int) -> np.ndarray:
    """Estimate the same game for a net with hidden layers."""
    import shap  # Takes seconds, and linear nets do without it.

    rng = np.random.default_rng(seed)
    images = rng.permutation(len(groups))[:MAX_EXPLAINED_IMAGES]
    rows, exists = groups.draw(images, 2 * ROWS_PER_GROUP, rng)
    crops = torch.from_numpy(X[rows[exists]])
    owners = torch.from_numpy(np.nonzero(exists)[0])
    shares = 1 / torch.bincount(owners)[:, None]
    first, *middle, last = net.module_.layers

    @torch.inference_mode()
    def worth(coalition: torch.Tensor) -> float:
        hidden = torch.addmm(first.bias, crops, (first.weight * coalition).T).relu_()
        for layer in middle:
            hidden = layer(hidden).relu_()
        # The last layer is linear, so crops can be averaged before it.
        sums = hidden.new_zeros(len(images), hidden.shape[1]).index_add_(0, owners, hidden)
        return last(sums * shares).square().sum(1).mean().item()

    def worths(coalitions: np.ndarray) -> np.ndarray:
        return np.array([worth(row) for row in torch.tensor(coalitions, dtype=torch.float32)])

    present = X.any(axis=0).astype(float)
    with _seeded_numpy(seed):
        explainer = shap.KernelExplainer(worths, np.zeros((1, X.shape[1])))
        n_coalitions = max(2048, 12 * X.shape[1])
        return explainer.shap_values(present, nsamples=n_coalitions, l1_reg=False, silent=True)


def predictor_shapley_values(
    predictor: Any, X: np.ndarray, names: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return shap's values and base values for each row of ``X``."""
    import shap

    X = X.astype(np.float64)
    # As for the net, an absent column is set to its mean.
    background = shap.maskers.Independent(X.mean(axis=0, keepdims=True))
    with _seeded_numpy(seed):
        if shap.TreeExplainer.supports_model_with_masker(predictor, None):
            explanation = shap.TreeExplainer(predictor)(X, check_additivity=False)
        elif _is_linear(predictor) and shap.LinearExplainer.supports_model_with_masker(
            predictor, background
        ):
            explanation = shap.LinearExplainer(predictor, background)(X)
        else:
            explainer = shap.PermutationExplainer(_output_of(predictor, names), background)
            explanation = explainer(X, max_evals=max(500, 2 * X.shape[1] + 1), silent=True)
    return explanation.values, explanation.base_values


def _is_linear(predictor: Any) -> bool:
    # A multi-class SVC has coef_ too, but a row for each pair of classes.
    coefficients = getattr(predictor, "coef_", None)
    return coefficients is not None and not hasattr(predictor, "support_vectors_")


def _output_of(predictor: Any, names: np.ndarray | None) -> Callable[[np.ndarray], np.ndarray]:
    methods = ("predict_proba", "decision_function", "predict")
    predict = getattr(predictor, next(name for name in methods if hasattr(predictor, name)))
    return predict if names is None else lambda X: predict(pd.DataFrame(X, columns=names))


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
