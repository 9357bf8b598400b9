"""Shapley values of classifiers and regressors."""

import pickle
from itertools import permutations

import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from sktexstats import ContrastiveStatSelector, ShapRanker
from sktexstats.datasets import make_planted_table

X = np.random.default_rng(0).normal(size=(90, 12)) * np.geomspace(1, 3, 12) + 2
AMOUNT = np.exp(0.3 * X[:, 0] - 0.1 * X[:, 1])
TWO, THREE = X[:, 0] > 2, np.digitize(X[:, 0], [1.5, 2.5])


def assert_adds_up(ranker, output):
    explanation = ranker.get_explanation()
    assert explanation.base_values.shape == output.shape
    assert_allclose(explanation.base_values + explanation.values.sum(1), output, atol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "y", "method"),
    [
        (PLSRegression(), AMOUNT, "predict"),
        (PLSRegression(), np.c_[AMOUNT, X[:, 0]], "predict"),
        (linear_model.SGDRegressor(eta0=1e-3, max_iter=9999), AMOUNT, "predict"),
        (linear_model.PoissonRegressor(), AMOUNT, "predict"),
        (linear_model.RidgeClassifier(), TWO, "decision_function"),
        (linear_model.RidgeClassifier(), THREE, "decision_function"),
        (linear_model.LogisticRegression(), TWO, "decision_function"),
        (ensemble.RandomForestClassifier(5, max_features=None), TWO, "predict_proba"),
        (ensemble.GradientBoostingClassifier(n_estimators=5), TWO, "decision_function"),
        (ensemble.GradientBoostingClassifier(n_estimators=5), THREE, "predict_proba"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5), AMOUNT, "predict"),
        (SVC(kernel="linear"), THREE, "decision_function"),
        (make_pipeline(StandardScaler(), KNeighborsRegressor()), AMOUNT, "predict"),
    ],
)
def test_values_add_up_and_can_be_plotted(estimator, y, method):
    ranker = ShapRanker(estimator, random_state=0).fit(X, y)
    output = getattr(ranker.estimator_, method)(X)
    assert_adds_up(ranker, output)
    assert ranker.ranking_[0] == 1
    row = ranker.get_explanation()[0]
    ax = shap.plots.waterfall(row if output.ndim == 1 else row[:, 0], show=False)
    assert any("x0" in label.get_text() for label in ax.get_yticklabels())


def test_a_very_deep_forest():
    rng = np.random.default_rng(0)
    X = rng.random((800, 100)) * (rng.random((800, 100)) < 0.04)
    forest = ensemble.RandomForestClassifier(3, random_state=0).fit(X, rng.random(800) < 0.5)
    chances = forest.predict_proba(X[:60])
    unchecked = shap.TreeExplainer(forest)(X[:60], check_additivity=False)
    assert np.abs(unchecked.base_values + unchecked.values.sum(1) - chances).max() > 0.01
    ranker = ShapRanker(forest, prefit=True, random_state=0).fit(X[:60])
    assert_adds_up(ranker, chances)
    assert ranker.feature_importances_.max() < 1


def test_sampled_values_equal_all_orders():
    rows, model = X[:20, :4], SVR().fit(X[:, :4], AMOUNT)
    expected = np.zeros(rows.shape)
    for order in permutations(range(4)):
        filled = np.tile(rows.mean(0), (20, 1))
        for column in order:
            before, filled[:, column] = model.predict(filled), rows[:, column]
            expected[:, column] += (model.predict(filled) - before) / 24
    assert_allclose(
        ShapRanker(model, prefit=True, random_state=0).fit(rows).shap_values_, expected, atol=0.01
    )


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(unit):
    ranker = ShapRanker(make_pipeline(StandardScaler(), SVR()), random_state=0)
    expected = ranker.fit(X, AMOUNT).shap_values_
    assert_allclose(ranker.fit(X * [unit, *[1] * 11], AMOUNT).shap_values_, expected, atol=1e-3)
    assert ranker.ranking_[0] == 1


def test_explaining_needs_no_refit():
    classes = X[:, -1] > 2
    pipeline = make_pipeline(PCA(10), linear_model.LogisticRegression())
    ranker = ShapRanker(pipeline, n_features_to_select=7).fit(X, classes)
    assert ranker.transform(X).shape == (90, 7)
    with pytest.raises(ValueError, match="copy of the estimator on the 7 selected"):
        ranker.score(X, classes)
    fitted = ranker.estimator_
    for explainer in (ShapRanker(fitted, prefit=True), clone(ShapRanker(FrozenEstimator(fitted)))):
        for rows in (slice(1), classes):
            explainer.fit(X[rows], classes[rows])
            assert_adds_up(explainer, fitted.predict_proba(X[rows]))
            assert explainer.feature_importances_.min() > 0
        assert explainer.fit(X).ranking_[-1] == 1


def test_score_follows_the_selection_after_pickling():
    ranker = pickle.loads(pickle.dumps(ShapRanker(linear_model.Ridge()).fit(X, AMOUNT)))
    for count in (1, 2):
        expected = linear_model.Ridge().fit(X[:, :count], AMOUNT).score(X[:, :count], AMOUNT)
        assert ranker.set_params(n_features_to_select=count).score(X, AMOUNT) == pytest.approx(
            expected
        )


@pytest.mark.parametrize("hidden", [(), (4,)])
def test_a_frozen_nets_values_add_up_for_one_image(hidden):
    X, y = make_planted_table(random_state=0)
    net = ContrastiveStatSelector(hidden_layer_sizes=hidden, normalize=False, max_epochs=5).fit(
        X, y
    )
    for n_rows in (1, 5):
        ranker = ShapRanker(FrozenEstimator(net)).fit(X[:n_rows], y[:n_rows])
        assert_adds_up(ranker, np.square(net.embed(X[:n_rows]).mean(0)).sum(keepdims=True))
