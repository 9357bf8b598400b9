import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytorch_metric_learning.distances import LpDistance
from pytorch_metric_learning.losses import GeneralizedLiftedStructureLoss
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sktexstats import (
    ContrastiveStatSelector,
    ForwardStatSelector,
    ShapRanker,
    SteerableStatsTransformer,
    TextureKFold,
    bootstrap_ranking,
    embedding_scorer,
    extract_crop_statistics,
    fewest_within_one_se,
    make_crops,
    retrieval_score,
)
from sktexstats.datasets import make_planted_table
from sktexstats.segmentation import LinearObserver, NetObserver
from sktexstats.selection import LiftedStructureLoss
from sktexstats.selection._net import StatTexNet
from sktexstats.selection._siblings import Siblings

X, y = make_planted_table(random_state=0)


def quick(count=None, **parameters):
    return ContrastiveStatSelector(count, **{"max_epochs": 30, "random_state": 0, **parameters})


SELECTORS = [
    ContrastiveStatSelector(loss="neighbors", max_epochs=3, batch_size=8, random_state=0),
    quick(max_epochs=3),
    ShapRanker(quick(max_epochs=3)),
    ForwardStatSelector(random_state=0),
]


@estimator_checks.parametrize_with_checks(
    [*SELECTORS, ShapRanker(LogisticRegression(max_iter=999), n_features_to_select=0.9)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("selector", SELECTORS, ids=lambda s: type(s).__name__)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_feature_name_checks(selector, check):
    getattr(estimator_checks, check)(type(selector).__name__, selector)


@pytest.mark.parametrize(("normalize", "scale"), [(True, 1), (False, 1), (False, 60)])
@pytest.mark.parametrize("n_labels", [2, 12, 40])
def test_loss_and_gradient_equal_pytorch_metric_learning(normalize, scale, n_labels):
    rng = np.random.default_rng(0)
    points = torch.tensor(scale * rng.normal(size=(60, 8)), requires_grad=True)
    labels = torch.tensor(rng.integers(n_labels, size=60))
    distance = LpDistance(normalize_embeddings=normalize)
    expected = GeneralizedLiftedStructureLoss(0.7, distance=distance)(points, labels)
    loss = LiftedStructureLoss(0.7, normalize)(points, labels)
    assert loss.item() == pytest.approx(expected.item())
    assert_allclose(*(torch.autograd.grad(v, points)[0] for v in (loss, expected)), atol=1e-9)


def test_loss_of_coinciding_rows_has_a_small_gradient():
    points = torch.tensor(np.random.default_rng(0).normal(size=(10, 4)).repeat(3, 0)).float()
    LiftedStructureLoss()(points.requires_grad_(), torch.arange(30) // 6).backward()
    assert points.grad.abs().max() < 1


@pytest.mark.parametrize("normalize", [True, False])
def test_a_training_step_runs_on_the_meta_device(normalize):
    net = StatTexNet((6, 5, 4), 0, seed=0).to("meta")
    labels = torch.empty(10, dtype=torch.int32, device="meta")
    LiftedStructureLoss(1, normalize)(net(torch.empty(10, 6, device="meta")), labels).backward()
    assert net.layers[0].weight.grad.shape == (5, 6)


def test_dropout_rate_and_scale():
    dropped = StatTexNet((2, 2), 0.3, seed=0)._drop(torch.ones(301, 299))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.max() == pytest.approx(1 / 0.7)


def test_large_groups_give_five_distinct_uniform_rows():
    groups = Siblings([0] * 8 + [1] * 2)
    rows, exists = groups.draw(np.tile([0, 1], 2000), 5, np.random.default_rng(0))
    assert (np.diff(np.sort(rows[::2])) > 0).all()
    assert_allclose(np.bincount(rows[exists]), [1250] * 8 + [2000] * 2, rtol=0.06)


@pytest.mark.parametrize("n_images", [50, 5000])
def test_defaults_find_planted_columns(n_images):
    X, y = make_planted_table(n_images, n_informative=10, n_noise=140, random_state=0)
    ranker = ShapRanker(random_state=0).fit(X, y)
    for selector in (ranker, ranker.estimator_):
        assert X.columns[selector.ranking_ <= 10].str.startswith("informative").all()
    steps = sum(len(epoch["batches"]) for epoch in ranker.estimator_.net_.history)
    assert steps == 1000


@pytest.mark.parametrize("layout", ["strings", "floats", "uneven", "classes"])
@pytest.mark.parametrize(
    "selector", [quick(5, max_epochs=200), ForwardStatSelector(5, random_state=0)]
)
def test_label_layouts(layout, selector):
    n_images, n_crops = (8, 60) if layout == "classes" else (80, 7)
    X, y = make_planted_table(n_images, n_crops=n_crops, random_state=0)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(y))[: 260 if layout == "uneven" else None]
    labels = {"strings": np.char.add("image ", y.astype(str)), "floats": y / 7}.get(layout, y)
    names = clone(selector).fit(X.iloc[rows], labels[rows]).get_feature_names_out()
    assert all(name.startswith("informative") for name in names)


@given(st.lists(st.integers(0, 6), min_size=2, max_size=25), st.sampled_from(["f4", "f8", "i8"]))
def test_any_labels_give_a_ranking_or_a_clear_error(labels, dtype):
    X = (10 * np.random.default_rng(0).normal(size=(len(labels), 4))).astype(dtype)
    for selector in map(clone, SELECTORS):
        if 1 < len(set(labels)) < len(labels):
            kept = selector.fit(X, labels).get_support()
            assert kept.sum() == 1
            expected = retrieval_score(X[:, kept], labels)
            if np.bincount(labels).max() > 5:  # These are classes.
                means = pd.Series(X[:, kept].ravel(), dtype=float).groupby(labels).mean()
                nearest = means.index[np.abs(X[:, kept] - means.to_numpy()).argmin(axis=1)]
                expected = balanced_accuracy_score(labels, nearest)
            assert selector.score(X, labels) == pytest.approx(expected)
        else:
            with pytest.raises(ValueError, match="source image"):
                selector.fit(X, labels)


@pytest.mark.parametrize("selector", SELECTORS, ids=lambda s: type(s).__name__)
def test_units_do_not_matter_and_constants_come_last(selector):
    raw = (X.astype(float) * np.logspace(-8, 8, 20) + np.logspace(-8, 8, 20)).assign(constant=0.1)
    fitted = clone(selector).fit(raw, y)
    assert_array_equal(
        fitted.ranking_, clone(selector).fit(StandardScaler().fit_transform(raw), y).ranking_
    )
    assert fitted.ranking_[-1] == fitted.ranking_.max()
    assert getattr(fitted, "feature_importances_", [0])[-1] == 0
    with pytest.raises(ValueError, match="source image"):
        clone(selector).fit(X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_features_to_select": 21},
        {"n_features_to_select": 1.5},
        {"dropout": 1},
        {"batch_size": 1},
        {"max_epochs": "long"},
        {"learning_rate": 0},
        {"learning_rate_schedule": "linear"},
        {"hidden_layer_sizes": (0,)},
        {"n_runs": 0},
        {"device": "cuda:99"},
        {"random_state": "a"},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ContrastiveStatSelector(**parameters).fit(X, y)


def test_fitted_attributes():
    selector = pickle.loads(pickle.dumps(quick(0.25, n_runs=3, n_components=7).fit(X, y)))
    weights = [net.module_.layers[0].weight.detach().abs().sum(0) for net in selector.nets_]
    assert_allclose(selector.feature_importances_, np.mean(weights, axis=0), rtol=1e-5)
    assert selector.run_rankings_.shape == (3, 20)
    assert selector.loss_curve_[-1] < selector.loss_curve_[0]
    standardized = StandardScaler().fit_transform(X)
    embedding = standardized @ selector.components_.T + selector.intercept_
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
    assert_allclose(selector.embed(X), embedding, atol=1e-5)
    assert selector.transform(X).shape == (300, 5)
    assert selector.score(X, y) == pytest.approx(
        retrieval_score(standardized[:, selector.get_support()], y)
    )


def test_recursive_elimination_finds_the_planted_columns():
    eliminator = RFE(quick(5, max_epochs=200), n_features_to_select=5, step=8).fit(X, y)
    planted = X.filter(like="informative")
    assert eliminator.get_feature_names_out().tolist() == planted.columns.tolist()
    expected = retrieval_score(StandardScaler().fit_transform(planted), y)
    assert eliminator.score(X, y) == pytest.approx(expected)


@pytest.mark.parametrize(
    "estimator", [*SELECTORS, ShapRanker(LogisticRegression()), LinearObserver(), NetObserver()]
)
def test_a_failed_refit_changes_nothing(estimator):
    fitted = clone(estimator).fit(X, y % 2)
    before = dict(vars(fitted))
    with pytest.raises(ValueError, match="class"):
        fitted.fit(X.iloc[:, :7].add_prefix("new "), np.zeros(len(y)))
    assert vars(fitted).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(fitted).items())


@pytest.mark.parametrize("setting", ["autocast", "device", "dtype"])
def test_torchs_global_settings_change_nothing(ambient, setting):
    def results():
        points = torch.tensor(X.to_numpy(), device="cpu", requires_grad=True)
        loss = LiftedStructureLoss()(points, torch.tensor(y, device="cpu"))
        loss.backward()
        deep = ShapRanker(quick(max_epochs=2, hidden_layer_sizes=(3,)), random_state=0)
        fitted = [clone(selector).fit(X, y) for selector in (*SELECTORS, deep)]
        return [loss.item(), points.grad, *(one.ranking_ for one in fitted), fitted[0].score(X, y)]

    with ambient(setting):
        found = results()
    for result, expected in zip(found, results(), strict=True):
        assert_array_equal(result, expected)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_one_seed_gives_one_result_and_leaves_global_state(backend):
    def state():
        generators = np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002
        return joblib.hash(generators), torch.get_num_threads()

    before, expected = state(), quick(n_runs=2).fit(X, y).feature_importances_
    with joblib.parallel_config(backend), torch.no_grad():
        assert_allclose(quick(n_runs=2, n_jobs=2).fit(X, y).feature_importances_, expected, 1e-4)
    ShapRanker(quick(hidden_layer_sizes=(4,))).fit(X, y)
    ForwardStatSelector(2).fit(X, y)
    assert state() == before


def test_an_interrupt_propagates(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(LiftedStructureLoss, "forward", interrupt)
    selector = quick()
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, y)
    with pytest.raises(NotFittedError):
        selector.get_support()


@pytest.mark.parametrize("routing", [False, True])
def test_searches(textures, routing):
    X, y = extract_crop_statistics(textures, random_state=0)
    pipe = make_pipeline(StandardScaler(), quick(20)).set_output(transform="pandas")
    with config_context(enable_metadata_routing=routing):
        grid = {"contrastivestatselector__dropout": [0.2, 0.5]}
        search = GridSearchCV(pipe, grid, cv=TextureKFold(), n_jobs=2, error_score="raise").fit(
            X, y
        )
        assert search.best_score_ > 0.5
        names = search.best_estimator_.get_feature_names_out()
        assert search.transform(X).columns.tolist() == names.tolist()
        assert set(names) < set(X.columns)

        grid = {"contrastivestatselector__n_components": [1, 16]}
        search = GridSearchCV(pipe, grid, cv=TextureKFold(2), scoring=embedding_scorer)
        assert search.fit(X, y).best_index_ == 1
        assert cross_val_score(search, X, y, cv=TextureKFold(2)).min() > 0.5


def test_search_from_crops(textures):
    crops, y = make_crops(textures[:12], size=64, random_state=0)
    pipe = make_pipeline(SteerableStatsTransformer(), StandardScaler(), quick(5))
    grid = {"steerablestatstransformer__n_scales": [2, 3]}
    search = GridSearchCV(pipe.set_output(transform="pandas"), grid, cv=TextureKFold(2), n_jobs=2)
    names = search.fit(crops, y).transform(crops).columns
    assert set(names) < set(search.best_estimator_[0].get_feature_names_out())


def test_forward_selection_passes_over_near_copies():
    rng = np.random.default_rng(0)
    best = make_planted_table(100, n_informative=1, n_noise=0, spread=0.1, random_state=1)[
        0
    ].to_numpy()
    others, y = make_planted_table(100, n_informative=3, n_noise=0, spread=0.2, random_state=2)
    X = np.hstack([best + 0.01 * rng.normal(size=(500, 30)), others, rng.normal(size=(500, 677))])
    selector = ForwardStatSelector(4, random_state=0).fit(X, y)
    assert selector.order_[0] < 30
    assert sorted(selector.order_[1:]) == [30, 31, 32]
    assert (np.diff(selector.scores_) > 0).all()
    assert selector.scores_[-1] == pytest.approx(selector.score(X, y), abs=1e-3)


def test_swaps_drop_a_column_that_later_ones_make_redundant():
    rng = np.random.default_rng(0)
    y = np.arange(200).repeat(5)
    a, b = rng.normal(size=(2, 200))[:, y]
    noise = rng.normal(size=(3, 1000))
    X = np.column_stack([a + 0.06 * noise[0], b + 0.06 * noise[1], a + 0.9 * b + 0.07 * noise[2]])
    assert 2 in ForwardStatSelector(2, max_swap_rounds=0, random_state=0).fit(X, y).order_
    assert sorted(ForwardStatSelector(2, random_state=0).fit(X, y).order_) == [0, 1]


def test_refit_rule():
    def results(sizes):
        return {
            "params": [{"step__n_features_to_select": size} for size in sizes],
            "mean_test_score": np.array([0.80, 0.70, 0.785, 0.79, np.nan]),
            "std_test_score": np.full(5, 0.04),
            **{f"split{split}_test_score": None for split in range(5)},
        }

    assert fewest_within_one_se(results([20, 2, 5, 5, 1])) == 3
    with pytest.raises(ValueError, match="all integers or all fractions"):
        fewest_within_one_se(results([20, 0.5, 5, 5, 1]))


def test_bootstrap_separates_planted_columns_from_noise():
    result = bootstrap_ranking(quick(5, max_epochs=120), X, y, n_resamples=6, random_state=0)
    best, rest = result.summary[:5], result.summary[5:]
    assert best.index.str.startswith("informative").all()
    assert (best["selection_frequency"] == 1).all()
    assert best["high"].max() < rest["low"].min()
    assert (rest["high"] > rest["low"]).all()


def test_fit_does_not_multiply_the_table():
    X, y = make_planted_table(8000, n_noise=145, random_state=0)
    X = np.ascontiguousarray(X)
    quick(max_epochs=1).fit(X[:20], y[:20])
    tracemalloc.start()
    quick(max_epochs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * X.nbytes
