"""Selecting for a prediction task: classes as y, groups, elimination and explain."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from sktexstats import ContrastiveStatSelector, ForwardStatSelector, ShapRanker, retrieval_score
from sktexstats.selection import LiftedStructureLoss


@pytest.fixture(scope="module")
def sourced():
    """Four classes of two sources each. Six columns tell the source, and one faintly the class."""
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(8), 25)
    y = sources // 2
    of_source = rng.normal(size=(4, 1, 6)) * [[1], [-1]]
    X = np.c_[y + 0.45 * rng.normal(size=200), of_source.reshape(8, 6)[sources]]
    return X + 0.01 * rng.normal(size=X.shape), y, sources


@pytest.mark.parametrize(
    "selector",
    [
        ForwardStatSelector(1, random_state=0),
        ContrastiveStatSelector(1, max_epochs=150, dropout=0, normalize=False, random_state=0),
    ],
)
def test_groups_keep_a_source_from_vouching_for_itself(sourced, selector):
    X, y, sources = sourced
    assert selector.fit(X, y, groups=sources).ranking_[0] == 1
    assert selector.score(X, y, groups=sources) > 0.3
    with pytest.raises(ValueError, match="two different groups"):
        selector.fit(X, sources, groups=sources)
    with pytest.raises(ValueError, match="inconsistent"):
        selector.fit(X, y, groups=sources[1:])


def test_without_groups_the_source_wins(sourced):
    X, y, _ = sourced
    assert ForwardStatSelector(1, random_state=0).fit(X, y).ranking_[0] != 1


@pytest.mark.parametrize("seed", range(3))
def test_the_score_ignores_a_querys_own_source(seed):
    rng = np.random.default_rng(seed)
    X, y, sources = rng.normal(size=(40, 2)), rng.integers(5, size=40), rng.integers(4, size=40)
    scores = []
    for row in range(40):
        others = np.flatnonzero(sources != sources[row])
        hits = y[others[np.argsort(np.linalg.norm(X[others] - X[row], axis=1))]] == y[row]
        if count := hits.sum():
            scores.append((hits * hits.cumsum() / np.arange(1, len(hits) + 1))[:count].mean())
    assert retrieval_score(X, y, groups=sources) == pytest.approx(np.mean(scores))


def test_the_loss_pairs_no_rows_of_one_source():
    points = torch.randn(12, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    classes, sources = torch.arange(12) % 2, torch.arange(12) // 4
    points.requires_grad_()
    distances = (points[:, None] - points).square().sum(-1).add(torch.eye(12)).sqrt()
    same, apart = classes[:, None] == classes, sources[:, None] != sources
    near, far = distances.exp() * (same & apart), (1 - distances).exp() * (~same & apart)
    expected = (near.sum(1).log() + far.sum(1).log()).relu().mean()
    found = LiftedStructureLoss(normalize=False)(points, torch.stack([classes, sources], 1))
    assert found.item() == pytest.approx(expected.item())
    assert_allclose(*(torch.autograd.grad(x, points)[0] for x in (found, expected)), atol=1e-9)


@pytest.mark.parametrize(("hidden", "tolerance"), [((), 1e-5), ((4,), 0.15)])
def test_a_nets_game_pairs_only_different_sources(hidden, tolerance):
    rng = np.random.default_rng(0)
    y, sources = np.repeat(np.arange(3), 40), np.arange(120) // 4
    X = rng.normal(size=(3, 3))[y] + rng.normal(size=(30, 3))[sources]
    net = ContrastiveStatSelector(hidden_layer_sizes=hidden, max_epochs=20, normalize=False)
    ranker = ShapRanker(net, random_state=0).fit(X, y, groups=sources)
    is_pair = (y[:, None] == y) & (sources[:, None] != sources)

    def worth(present):
        embedding = ranker.embed(np.where(np.isin(range(3), present), X, ranker.mean_))
        return (embedding @ embedding.T)[is_pair].mean()

    expected = np.zeros(3)
    for order in itertools.permutations(range(3)):
        expected[list(order)] += np.diff([worth(order[:n]) for n in range(4)]) / math.factorial(3)
    assert_allclose(ranker.shap_values_[0], expected, atol=tolerance * abs(expected).max())


@pytest.fixture(scope="module")
def with_copies():
    """The target has two causes. The stronger comes twice, and the weaker five times."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(400, 2))
    X = np.c_[causes[:, [0, 0, 1, 1, 1, 1, 1]], rng.normal(size=(400, 5))]
    return X + 0.01 * rng.normal(size=X.shape), causes @ [6, 5]


def test_rounds_drop_near_copies(with_copies):
    once = ShapRanker(Ridge(), n_features_to_select=2, step=None).fit(*with_copies)
    rounds = ShapRanker(Ridge(), n_features_to_select=2).fit(*with_copies)
    assert once.get_support()[:2].all()
    assert rounds.score(*with_copies) > 0.99 > once.score(*with_copies)
    assert_array_equal(rounds.shap_values_, once.shap_values_)
    assert sorted(rounds.ranking_) == list(range(1, 13))
    assert_array_equal(ShapRanker(Ridge()).fit(*with_copies).ranking_, once.ranking_)


@pytest.mark.parametrize("step", ["auto", 3])
def test_a_linear_model_keeps_what_rfe_keeps(step):
    X, y = make_classification(200, 25, n_informative=6, n_redundant=9, n_classes=4, random_state=0)
    ranker = ShapRanker(LogisticRegression(), n_features_to_select=4, step=step).fit(scale(X), y)
    rfe = RFE(LogisticRegression(), n_features_to_select=4, step=1 if step == "auto" else step)
    assert_array_equal(ranker.get_support(), rfe.fit(scale(X), y).support_)


def test_rounds_end_where_the_model_needs_its_columns(with_copies):
    X = pd.DataFrame(with_copies[0]).add_prefix("x")
    by_name = make_column_transformer(("passthrough", ["x0", "x5", "x11"]))
    ranker = ShapRanker(make_pipeline(by_name, Ridge()), n_features_to_select=1)
    assert list(ranker.fit(X, with_copies[1]).get_feature_names_out()) == ["x0"]


@pytest.mark.parametrize("step", [0, 1.0, "fast"])
def test_a_bad_step(with_copies, step):
    with pytest.raises((ValueError, TypeError), match="step"):
        ShapRanker(Ridge(), step=step).fit(*with_copies)


def test_a_search_gets_the_groups(sourced):
    X, y, sources = sourced
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(2))
    ranker = ShapRanker(search, random_state=0).fit(X[::5], y[::5], groups=sources[::5])
    assert ranker.estimator_.best_score_ < 0.6


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (LogisticRegression(), "decision_function"),
        (RandomForestClassifier(10), "predict_proba"),
        (KNeighborsClassifier(), "predict_proba"),
    ],
)
def test_one_new_row_is_explained_against_the_fitted_background(model, method):
    X, y = make_classification(80, 5, n_informative=3, n_classes=3, random_state=0)
    X = pd.DataFrame(X + 3, columns=list("abcde"))
    ranker = ShapRanker(model, random_state=0).fit(X[1:], y[1:])
    new, known = ranker.explain(X[:1]), ranker.get_explanation()
    assert (new.values.shape, new.feature_names) == ((1, 5, 3), list("abcde"))
    assert_allclose(new[0, :, "2"].values, new.values[0, :, 2])
    assert_allclose(new.base_values[0], known.base_values[0])
    output = getattr(ranker.estimator_, method)(X[:1])
    assert_allclose(new.values.sum(1) + new.base_values, output, atol=1e-9)
    assert_allclose(ranker.explain(X[1:4]).values, known.values[:3], atol=0.1)
    with pytest.raises(ValueError, match="feature names"):
        ranker.explain(X[list("edcba")])


@pytest.mark.parametrize("hidden", [(), (4,)])
def test_a_net_explains_each_rows_embedding(sourced, hidden):
    X, _, sources = sourced
    net = ContrastiveStatSelector(hidden_layer_sizes=hidden, max_epochs=5, normalize=False)
    ranker = ShapRanker(net, random_state=0).fit(X, sources)
    rows = np.vstack([X[:2], X[0]])
    rows[2, 3] = ranker.mean_[3]
    explanation = ranker.explain(rows)
    totals = explanation.values.sum(1) + explanation.base_values
    assert_allclose(totals, np.square(ranker.embed(rows)).sum(1), rtol=1e-4)
    assert explanation.values[2, 3] == 0


@pytest.mark.parametrize("kind", [ForwardStatSelector, ShapRanker])
def test_routing_never_drops_a_searchs_groups_unless_asked(sourced, kind):
    X, y, sources = sourced
    selector = kind(LogisticRegression()) if kind is ShapRanker else kind(random_state=0)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(selector, {"n_features_to_select": [1]}, cv=GroupKFold(2))
        with pytest.raises(ValueError, match="groups.*set_fit_request"):
            search.fit(X, y, groups=sources)
        selector.set_fit_request(groups=False).set_score_request(groups=False)
        assert np.isfinite(search.fit(X, y, groups=np.arange(200) % 4).best_score_)
        selector.set_fit_request(groups=True)
        search.set_params(cv=[(np.arange(200), np.arange(200))])
        assert search.fit(X, y, groups=sources).best_estimator_.ranking_[0] == 1
