"""The neighbours loss, and the net that it trains."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.preprocessing import scale

import sktexstats as sk
from sktexstats.selection import NeighborLoss


@pytest.mark.parametrize("with_sources", [False, True])
@pytest.mark.parametrize("spread", [0.1, 1, 30])
def test_the_loss_and_its_gradient_are_those_of_a_softmax(spread, with_sources):
    generator = torch.Generator().manual_seed(0)
    points = (spread * torch.randn(13, 3, generator=generator).double()).requires_grad_()
    classes = torch.tensor([0] * 5 + [1] * 4 + [2] * 3 + [3])
    sources = torch.arange(13) // (2 if with_sources else 1)
    apart = sources[:, None] != sources
    logits = -4 * (points[:, None] - points).square().sum(-1).log1p()
    chances = logits.masked_fill(~apart, -torch.inf).log_softmax(1)
    siblings = (classes[:, None] == classes) & apart
    expected = -torch.stack(
        [c[s].mean() for c, s in zip(chances, siblings, strict=True) if s.any()]
    ).mean()
    found = NeighborLoss()(points, torch.stack([classes, sources], 1) if with_sources else classes)
    assert found.item() == pytest.approx(expected.item())
    assert_allclose(*(torch.autograd.grad(x, points)[0] for x in (found, expected)), atol=1e-9)


def test_an_outlier_leaves_the_loss_finite():
    points = torch.tensor([[0.0], [1], [2], [1e7]], requires_grad=True)
    loss = NeighborLoss()(points, torch.tensor([0, 0, 1, 1]))
    assert torch.autograd.grad(loss, points)[0].isfinite().all()
    assert loss.isfinite()


@pytest.fixture(scope="module")
def fitted():
    X, y = sk.extract_crop_statistics(
        sk.datasets.make_textures(120, random_state=0), random_state=0
    )
    net = sk.ContrastiveStatSelector(10, loss="neighbors", random_state=0)
    return net.fit(X[y < 60], y[y < 60]), X[y >= 60], y[y >= 60]


def test_the_embedding_retrieves_new_images_better_than_its_input(fitted):
    net, X, y = fitted
    assert sk.embedding_scorer(net, X, y) > 1.2 * sk.retrieval_score(scale(X.astype(float)), y)
    assert len(net.loss_curve_) == 400
    assert net.net_.module_.dropout == 0
    assert net.feature_importances_[X.columns.get_loc("end_stop 4 0")] == 0


def test_its_shapley_values_add_up_and_it_survives_a_pickle(fitted):
    net, X, y = fitted
    stored = pickle.loads(pickle.dumps(net))
    assert isinstance(stored.net_.criterion_, NeighborLoss)
    means = stored.embed(X).reshape(60, 5, -1).mean(1)
    gain = np.square(means).sum(1).mean() - np.square(net.intercept_).sum()
    assert sk.ShapRanker(net, prefit=True).fit(X, y).shap_values_.sum() == pytest.approx(gain, 1e-4)


def test_auto_is_the_papers_setting_for_the_papers_loss():
    X, y = sk.datasets.make_planted_table(20, random_state=0)
    settings = {"dropout": 0.5, "normalize": True, "learning_rate": 2e-3}
    auto, spelled = (
        sk.ContrastiveStatSelector(max_epochs=5, random_state=0, **one).fit(X, y)
        for one in ({}, settings)
    )
    assert (auto.components_ == spelled.components_).all()
    with pytest.raises(ValueError, match="loss"):
        sk.ContrastiveStatSelector(loss="neighbours").fit(X, y)


def test_forward_selections_default_size_is_bounded():
    X, y = sk.datasets.make_planted_table(8, n_noise=200, random_state=0)
    assert sk.ForwardStatSelector().fit_transform(X, y).shape[1] == 50
    old = sk.ForwardStatSelector(X.shape[1] // 3).fit(X, y).set_params(n_features_to_select=None)
    loaded = sk.ForwardStatSelector.__new__(sk.ForwardStatSelector)
    loaded.__setstate__({**old.__getstate__(), "_sktexstats_format": 1})
    assert loaded.transform(X).shape[1] == X.shape[1] // 3


def test_a_shortlist_keeps_the_useful_columns_of_a_wide_table(monkeypatch):
    monkeypatch.setattr("sktexstats.selection._forward._SHORTLIST", 20)
    X, y = sk.datasets.make_planted_table(60, n_informative=16, n_noise=100, random_state=0)
    names = sk.ForwardStatSelector(16, random_state=0).fit(X, y).get_feature_names_out()
    assert sum(name.startswith("informative") for name in names) >= 15
