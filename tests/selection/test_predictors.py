"""Shapley values of classifiers and regressors."""

import pickle
from itertools import permutations

import numpy as np
import pytest
import shap
import torch
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, ensemble, linear_model
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.svm import SVC, SVR
from skorch import NeuralNetClassifier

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


def test_score_follows_the_selection():
    ranker = ShapRanker(linear_model.Ridge()).fit(X, AMOUNT)
    for count in (1, 2):
        expected = linear_model.Ridge().fit(X[:, :count], AMOUNT).score(X[:, :count], AMOUNT)
        ranker.set_params(n_features_to_select=count)
        assert ranker.score(X, AMOUNT) == pytest.approx(expected)
    stored = pickle.loads(pickle.dumps(ranker))
    assert stored.score(X, AMOUNT) == pytest.approx(expected)
    with pytest.raises(ValueError, match="call fit again"):
        stored.set_params(n_features_to_select=3).score(X, AMOUNT)


@pytest.mark.parametrize("hidden", [(), (4,)])
def test_a_frozen_nets_values_add_up_for_one_image(hidden):
    X, y = make_planted_table(random_state=0)
    net = ContrastiveStatSelector(hidden_layer_sizes=hidden, normalize=False, max_epochs=5).fit(
        X, y
    )
    for n_rows in (1, 5):
        ranker = ShapRanker(FrozenEstimator(net)).fit(X[:n_rows], y[:n_rows])
        assert_adds_up(ranker, np.square(net.embed(X[:n_rows]).mean(0)).sum(keepdims=True))


@pytest.mark.parametrize("step", ["auto", None])
@pytest.mark.parametrize(
    ("model", "method"),
    [
        (linear_model.LogisticRegression(max_iter=999), "decision_function"),
        (ensemble.RandomForestClassifier(5, random_state=0), "predict_proba"),
        (make_pipeline(StandardScaler(), SVC()), "decision_function"),
    ],
)
def test_explain_and_predict_use_the_model_on_the_selected_columns(model, method, step):
    ranker = ShapRanker(model, n_features_to_select=3, step=step, random_state=0).fit(X, THREE)
    kept, new = ranker.get_support(), X[:20] + 0.3
    by_hand = clone(model).fit(X[:, kept], THREE)
    for one in (ranker, pickle.loads(pickle.dumps(ranker))):
        explanation, output = one.explain(new), getattr(by_hand, method)(new[:, kept])
        assert_allclose(explanation.values.sum(1) + explanation.base_values, output, atol=1e-6)
        assert not explanation.values[:, ~kept].any()
        assert_allclose(getattr(one, method)(new), output)
        assert_array_equal(one.predict(new), by_hand.predict(new[:, kept]))
        assert one.score(X, THREE) == by_hand.score(X[:, kept], THREE)


def test_only_a_ranker_that_selects_for_a_predictor_predicts():
    fitted = linear_model.Ridge().fit(X, AMOUNT)
    for model, count in ((linear_model.Ridge(), None), (FrozenEstimator(fitted), 2), (None, 2)):
        assert not hasattr(ShapRanker(model, n_features_to_select=count), "predict")
    ranker = ShapRanker(linear_model.LogisticRegression(), n_features_to_select=1)
    assert cross_val_score(ranker, X, TWO, scoring="roc_auc").min() > 0.99


@pytest.mark.parametrize("count", [None, 3])
def test_a_pickle_holds_no_training_rows(count):
    y, groups = AMOUNT + 0.123, np.arange(90) + 0.456
    ranker = ShapRanker(linear_model.Ridge(), n_features_to_select=count).fit(X, y, groups)
    content = pickle.dumps(ranker)
    assert not any(value.tobytes() in content for value in [*X.flat, *y, *groups])
    stored = pickle.loads(content)
    assert_array_equal(stored.explain(X).values, ranker.explain(X).values)
    assert_array_equal(stored.get_explanation().values, ranker.shap_values_)
    assert stored.score(X, y) == ranker.score(X, y)
    assert_array_equal(ranker.get_explanation().data, X)


@pytest.mark.parametrize("count", [None, 12, 4])
def test_a_float32_skorch_net(count):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(12, 2), torch.nn.Softmax(-1))
    net = NeuralNetClassifier(module, max_epochs=40, lr=0.3, train_split=None, verbose=0)
    rows = scale(X).astype(np.float32)
    ranker = ShapRanker(net, n_features_to_select=count, random_state=0).fit(rows, np.int64(TWO))
    assert_adds_up(ranker, ranker.estimator_.predict_proba(rows))
    assert ranker.ranking_[0] == 1
    if count == 4:  # The module has a fixed number of inputs.
        with pytest.raises(ValueError, match="on the 4 selected columns"):
            ranker.explain(rows[:2])
    else:
        assert ranker.explain(rows[:2].astype(float)).values.shape == (2, 12, 2)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (ensemble.HistGradientBoostingClassifier(max_iter=9), "decision_function"),
        (make_pipeline(SimpleImputer(), SVC()), "decision_function"),
        (LGBMClassifier(n_estimators=9, verbose=-1), "decision_function"),
    ],
)
@pytest.mark.filterwarnings("ignore:LightGBM binary", "ignore:X does not have valid feature")
def test_nan_for_a_model_that_accepts_it(model, method):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    rows[7] = np.nan  # As a map has for a window without data.
    ranker = ShapRanker(model, n_features_to_select=2, random_state=0).fit(rows, TWO)
    assert_adds_up(ranker, getattr(ranker.estimator_, method)(rows))
    assert ranker.ranking_[0] == 1
    assert ranker.transform(rows).shape == (90, 2)
    assert ranker.score(rows, TWO) > 0.9
    assert np.isfinite(ranker.explain(rows[6:8]).values).all()
    with pytest.raises(ValueError, match="NaN"):
        ShapRanker(SVC()).fit(rows, TWO)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_weight_counts_as_repeats_of_its_row(in_pipeline, routing):
    weights = np.random.default_rng(0).integers(4, size=90)
    model = make_pipeline(FunctionTransformer(), linear_model.Ridge())[
        slice(None) if in_pipeline else 1
    ]
    ranker = ShapRanker(model, n_features_to_select=3, random_state=0)
    repeated = clone(ranker).fit(X.repeat(weights, 0), AMOUNT.repeat(weights))
    with config_context(enable_metadata_routing=routing):
        if routing:
            make_pipeline(ranker.set_fit_request(sample_weight=True)).fit(
                X, AMOUNT, sample_weight=weights
            )
        else:
            ranker.fit(X, AMOUNT, sample_weight=weights)
    assert_allclose(ranker.feature_importances_, repeated.feature_importances_)
    assert_allclose(ranker.predict(X), repeated.predict(X))
    halves = np.arange(12) % 2
    assert_allclose(ranker.get_group_importances(halves), repeated.get_group_importances(halves))
    with pytest.raises(ValueError, match="net takes no sample_weight"):
        ShapRanker().fit(X, THREE, sample_weight=weights)


@pytest.mark.filterwarnings("ignore:X does not have valid feature")
def test_lightgbms_linear_trees():
    model = LGBMRegressor(linear_tree=True, n_estimators=9, verbose=-1)
    ranker = ShapRanker(model, random_state=0).fit(X, AMOUNT)
    assert_adds_up(ranker, ranker.estimator_.predict(X))
    assert ranker.ranking_[0] == 1


@pytest.mark.parametrize(
    ("y", "pairs"),
    [
        (THREE, ["0 vs 1", "0 vs 2", "1 vs 2"]),
        (np.arange(90) % 4, ["0 vs 1", "0 vs 2", "0 vs 3", "1 vs 2", "1 vs 3", "2 vs 3"]),
    ],
)
def test_outputs_are_named_for_what_they_are(y, pairs):
    pairwise, classes = SVC(decision_function_shape="ovo"), [str(c) for c in np.unique(y)]
    nested = GridSearchCV(make_pipeline(StandardScaler(), pairwise), {}, cv=2)
    for model, names in (
        (pairwise, pairs),
        (nested, pairs),
        (OneVsRestClassifier(pairwise), classes),
    ):
        ranker = ShapRanker(model, random_state=0).fit(X[:, :3], y)
        for explanation in (ranker.explain(X[:2, :3]), ranker.get_explanation()):
            assert list(explanation.output_names) == names


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SVR(), AMOUNT),
        (ContrastiveStatSelector(hidden_layer_sizes=(4,), max_epochs=5), np.arange(90) // 3),
    ],
)
def test_sampled_values_do_not_depend_on_the_batch(model, y, monkeypatch):
    monkeypatch.setattr("sktexstats.selection._sampling._BATCH_VALUES", 999)
    ranker = ShapRanker(model, random_state=0).fit(X, y)
    alone = [ranker.explain(X[[row]]).values[0] for row in (0, 29)]
    assert_allclose(ranker.explain(X[:30]).values[[0, 29]], alone, rtol=1e-4, atol=1e-5)


def test_a_model_that_predicts_only_once_it_is_fitted():
    stacking = ensemble.StackingRegressor([("ridge", linear_model.Ridge())])
    ranker = ShapRanker(stacking, n_features_to_select=2, step=None, random_state=0).fit(X, AMOUNT)
    assert np.corrcoef(ranker.predict(X), AMOUNT)[0, 1] > 0.9
