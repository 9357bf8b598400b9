"""Statistics, training and selection beside their peers."""

import time
from functools import partial
from itertools import chain, islice, repeat

import numpy as np
import shap
import torch
from pytorch_metric_learning.losses import GeneralizedLiftedStructureLoss
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.preprocessing import scale

import sktexstats as sk
from sktexstats.segmentation import make_scene_pairs

from .core import SETS
from .harness import Bench, seconds

PAPER_STEPS = 8200


def run(bench: Bench) -> None:
    for name in SETS:
        transform = sk.SteerableStatsTransformer(name, device=bench.device).transform
        transform(bench.crops[:40])
        bench.time(
            f"{name}, a crop in a batch", partial(transform, bench.crops), len(bench.crops), 7
        )
        one = partial(transform, bench.crops[:1])
        ours = lambda one=one: np.median([seconds(one) for _ in range(9)])  # noqa: E731
        bench.compare(f"{name}, one crop, against plenoptic", ours, partial(bench.yardstick, 1), 7)

    squares = sk.make_crops(bench.files[::40], size=256, layout="corners", on_small="skip")[0]
    deplete = sk.HeegerBergenSynthesizer(device=bench.device).transform
    bench.time("Heeger-Bergen, 256 px, in a batch", partial(deplete, squares), len(squares))
    scenes = bench.scenes
    regions = partial(make_scene_pairs, scenes.images, scenes.segmentations, device=bench.device)
    bench.time("All regions of the scenes", regions, repeats=1)
    _selection(bench)


def _selection(bench: Bench) -> None:
    # Ten noisy copies of the measured crops stand in for 4,000 images.
    X = scale(sk.extract_crop_statistics(bench.files[:400], device=bench.device)[0].to_numpy(float))
    noise = 0.1 * np.random.default_rng(0).normal(size=(20_000, 150))
    X, y = np.float32(np.resize(X, noise.shape) + noise), np.arange(20_000) // 5
    selector = sk.ContrastiveStatSelector(random_state=0, device=bench.device)
    selector.fit(X, y)
    fit, step = (
        partial(seconds, partial(selector.fit, X, y)),
        partial(_peer_step, X, y, bench.device),
    )
    bench.compare("A training step, against pytorch-metric-learning", lambda: fit() / 1000, step)
    bench.compare("A default fit, against 8,200 of its steps", fit, lambda: PAPER_STEPS * step())

    ranker = sk.ShapRanker(selector, prefit=True)
    exact = partial(seconds, partial(ranker.fit, X[:500], y[:500]))
    bench.compare(
        "Shapley values, against KernelExplainer", exact, partial(_peer_shapley, selector, X[:500])
    )

    forward = sk.ForwardStatSelector(15, random_state=0, device=bench.device)
    sequential = SequentialFeatureSelector(
        _Retrieval(), n_features_to_select=15, cv=sk.TextureKFold()
    )
    ours, peer = (
        partial(seconds, partial(s.fit, X[:5000], y[:5000])) for s in (forward, sequential)
    )
    bench.compare("Forward selection, against SequentialFeatureSelector", ours, peer, 1)


def _peer_step(X: np.ndarray, y: np.ndarray, device: str, n_steps: int = 120) -> float:
    images = torch.utils.data.TensorDataset(
        torch.tensor(X).view(-1, 5, 150), torch.tensor(y).view(-1, 5)
    )
    loader = torch.utils.data.DataLoader(images, batch_size=100, shuffle=True)
    net = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(150, 50)).to(device)
    optimizer, criterion = (
        torch.optim.Adam(net.parameters(), 1e-4),
        GeneralizedLiftedStructureLoss(),
    )
    start = time.perf_counter()
    for rows, labels in islice(chain.from_iterable(repeat(loader)), n_steps):
        optimizer.zero_grad()
        loss = criterion(net(rows.flatten(0, 1).to(device)), labels.flatten().to(device))
        loss.backward()
        optimizer.step()
        loss.item()
    return (time.perf_counter() - start) / n_steps


def _peer_shapley(selector: sk.ContrastiveStatSelector, X: np.ndarray) -> float:
    rows = np.float32((X - selector.mean_) / selector.scale_)

    def worths(coalitions: np.ndarray) -> np.ndarray:
        embeddings = (
            (rows * c) @ selector.components_.T + selector.intercept_
            for c in np.float32(coalitions)
        )
        return np.array([np.square(e.reshape(-1, 5, 50).mean(1)).sum(1).mean() for e in embeddings])

    explainer = shap.KernelExplainer(worths, np.zeros((1, 150)))
    return seconds(partial(explainer.shap_values, np.ones(150), l1_reg=False, silent=True))


class _Retrieval(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Retrieval":
        return self

    def score(self, X: np.ndarray, y: np.ndarray) -> float:
        return sk.retrieval_score(X, y)
