from itertools import product
from math import comb

import numpy as np
import pytest
import shap
import torch
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sktexstats import ContrastiveStatSelector, ShapRanker
from sktexstats.datasets import make_planted_table


def enumerate_values(net, X, y):
    count = X.shape[1]

    def worth(coalition):
        embedding = net.module_(torch.tensor(X * coalition).float()).detach().double().numpy()
        return np.mean([(embedding[y == i] @ embedding[y == i].T).mean() for i in np.unique(y)])

    worths = {coalition: worth(coalition) for coalition in product((0, 1), repeat=count)}
    values = np.zeros(count)
    for (coalition, without), j in product(worths.items(), range(count)):
        if not coalition[j]:
            gain = worths[(*coalition[:j], 1, *coalition[j + 1 :])] - without
            values[j] += gain / (count * comb(count - 1, sum(coalition)))
    return values


@pytest.mark.parametrize("hidden", [(), (8, 6)])
def test_equals_enumeration(hidden):
    X, y = make_planted_table(15, n_informative=3, n_noise=3, random_state=0)
    uneven = np.random.default_rng(0).permutation(len(y))[:50]
    X, y = 3 * X.iloc[uneven] + 1, y[uneven]
    net = ContrastiveStatSelector(hidden_layer_sizes=hidden, max_epochs=20, n_runs=2)
    ranker = ShapRanker(net, random_state=0).fit(X, y)
    standardized = StandardScaler().fit_transform(X)
    expected = [enumerate_values(net, standardized, y) for net in ranker.estimator_.nets_]
    assert_allclose(ranker.shap_values_, expected, atol=1e-5)
    assert_allclose(ranker.feature_importances_, np.abs(expected).mean(0), atol=1e-5)


def test_hidden_layers_find_planted_columns_among_many():
    X, y = make_planted_table(100, n_noise=255, random_state=0)
    net = ContrastiveStatSelector(hidden_layer_sizes=(32,), max_epochs=300, random_state=0)
    ranker = ShapRanker(net, n_features_to_select=5).fit(X, y)
    assert all(name.startswith("informative") for name in ranker.get_feature_names_out())
    assert (ranker.feature_importances_ > 0).all()


def test_prefit_groups_and_plots():
    X, y = make_planted_table(random_state=0)
    net = ContrastiveStatSelector(max_epochs=60, n_runs=2, random_state=0).fit(X, y)
    ranker = ShapRanker(net, prefit=True).fit(X, y)
    assert_allclose(ranker.embed(X), net.embed(X))
    groups = {name: name.split()[0] for name in sorted(X.columns)}
    importances = ranker.get_group_importances(groups)
    signed = ranker.shap_values_[:, X.columns.str.startswith("noise")].sum(1)
    assert importances.index.tolist() == ["informative", "noise"]
    assert importances["noise"] == pytest.approx(np.abs(signed).mean())
    labels = shap.plots.bar(ranker.get_explanation(), show=False).get_yticklabels()
    assert labels[0].get_text().startswith("informative")
    with pytest.raises(ValueError, match="all 20 columns"):
        ranker.get_group_importances(["a", "b"])


def test_linear_regression_has_its_closed_form():
    X = np.random.default_rng(0).normal(size=(500, 4))
    weights = np.array([3, 0, -2, 0.5])
    ranker = ShapRanker(LinearRegression(), n_features_to_select=2).fit(X, X @ weights)
    assert_allclose(ranker.shap_values_, (X - X.mean(0)) * weights, atol=1e-9)
    assert ranker.ranking_.tolist() == [1, 4, 2, 3]
    refitted = LinearRegression().fit(X[:, [0, 2]], X @ weights)
    assert ranker.score(X, X @ weights) == pytest.approx(refitted.score(X[:, [0, 2]], X @ weights))


@pytest.mark.parametrize(
    ("classifier", "n_noise"),
    [
        (RandomForestClassifier(20), 6),
        (LogisticRegression(), 6),
        (SVC(kernel="linear"), 6),
        (make_pipeline(StandardScaler(), LogisticRegression()), 260),
    ],
)
def test_classifiers(classifier, n_noise):
    X, _ = make_planted_table(40, n_informative=2, n_noise=n_noise, random_state=0)
    classes = np.where(X["informative 0"] > 0.3, "a", np.where(X["informative 1"] > 0, "b", "c"))
    ranker = ShapRanker(classifier, n_features_to_select=2, random_state=0).fit(X, classes)
    assert ranker.shap_values_.shape == ranker.get_explanation().shape == (*X.shape, 3)
    assert sorted(ranker.get_feature_names_out()) == ["informative 0", "informative 1"]
    assert ranker.score(X, classes) > 0.9
    assert not hasattr(ranker, "embed")
