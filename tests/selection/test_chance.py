"""Random classes score at chance, through each way of validating that the guide describes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sktexstats import (
    ContrastiveStatSelector,
    ForwardStatSelector,
    ShapRanker,
    TextureKFold,
    embedding_scorer,
    retrieval_score,
)

N_CLASSES, N_IMAGES = 10, 120
CV = StratifiedGroupKFold(3)
# Chance is 0.1. Each image has one vote, so the standard error is 0.03.
CHANCE = pytest.approx(1 / N_CLASSES, abs=0.07)

rng = np.random.default_rng(0)
SOURCES = rng.permutation(np.arange(N_IMAGES).repeat(5))
REAL, RANDOM = (pd.Series(rng.permutation(N_IMAGES)[SOURCES] % N_CLASSES) for _ in range(2))
# Crops of one image are nearly equal, and the first three columns tell the real class.
X = pd.DataFrame(rng.normal(size=(N_IMAGES, 6))[SOURCES] + 0.02 * rng.normal(size=(600, 6)))
X[[0, 1, 2]] += 3 * rng.normal(size=(N_CLASSES, 3))[REAL]
X = X.add_prefix("x").set_axis(rng.permutation(600))

NET = ContrastiveStatSelector(3, max_epochs=30, random_state=0)
SELECTORS = [
    ForwardStatSelector(3, random_state=0),
    NET,
    ShapRanker(NET, n_features_to_select=3),
    ShapRanker(LogisticRegression(max_iter=999), n_features_to_select=3),
]
NEAREST = KNeighborsClassifier(1)
GRID = {"n_neighbors": [1]}


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
@pytest.mark.parametrize("ending", [[], [NEAREST]], ids=["alone", "classifier"])
def test_the_ordinary_call(selector, ending):
    model = make_pipeline(StandardScaler(), selector, *ending).set_output(transform="pandas")
    real, random = (cross_val_score(model, X, y, groups=SOURCES, cv=CV) for y in (REAL, RANDOM))
    assert random.mean() == CHANCE
    assert real.mean() > 0.4


def test_the_embeddings_scorer():
    options = {"groups": SOURCES, "cv": CV, "scoring": embedding_scorer}
    real, random = (cross_val_score(NET, X, y, **options).mean() for y in (REAL, RANDOM))
    assert random == CHANCE
    assert real > 0.4


def test_groups_for_fit_alone():
    options = {"groups": SOURCES, "cv": CV, "params": {"groups": SOURCES}}
    assert cross_val_score(SELECTORS[0], X, RANDOM, **options).mean() == CHANCE


def test_a_search_over_a_selector():
    search = GridSearchCV(SELECTORS[0], {"n_features_to_select": [2, 5]}, cv=CV)
    assert search.fit(X, RANDOM, groups=SOURCES).best_score_ == CHANCE


@pytest.mark.parametrize("scores_with_groups", [False, True])
def test_nested_searches_with_routing(scores_with_groups):
    with config_context(enable_metadata_routing=True):
        selector = ForwardStatSelector(random_state=0).set_fit_request(groups=True)
        selector.set_score_request(groups=scores_with_groups)
        search = GridSearchCV(selector, {"n_features_to_select": [2, 5]}, cv=GroupKFold(2))
        options = {"cv": CV, "params": {"groups": SOURCES}, "return_estimator": True}
        real, random = (cross_validate(search, X, y, **options) for y in (REAL, RANDOM))
    assert random["test_score"].mean() < 0.17
    assert np.mean([one.best_score_ for one in random["estimator"]]) < 0.17
    assert real["test_score"].mean() > 0.3


def test_classes_that_fit_has_not_seen_need_their_groups():
    seen = RANDOM.to_numpy() < 5
    selector = ForwardStatSelector(3, random_state=0).fit(X[seen], RANDOM[seen], SOURCES[seen])
    with pytest.raises(ValueError, match="not seen in fit.*groups"):
        selector.score(X[~seen], RANDOM[~seen])
    assert selector.score(X[~seen], RANDOM[~seen], groups=SOURCES[~seen]) < 0.15
    few_seen = RANDOM.to_numpy() > 3
    with pytest.raises(ValueError, match="not seen in fit.*StratifiedGroupKFold"):
        selector.fit(X[seen], RANDOM[seen]).score(X[few_seen], RANDOM[few_seen])


def test_images_keep_the_retrieval_score():
    selector = ForwardStatSelector(6, random_state=0)
    # New images are numbered from 0 again, as a second extraction numbers them.
    selector.fit(X[SOURCES < 60], SOURCES[SOURCES < 60])
    assert selector.score(X[SOURCES >= 60], SOURCES[SOURCES >= 60] - 60) == 1
    # Images with ten crops each are held out whole.
    twice, sources = pd.concat([X, X + 0.001]), np.tile(SOURCES, 2)
    assert cross_val_score(selector, twice, sources, groups=sources, cv=TextureKFold(3)).min() == 1
    assert retrieval_score(X, RANDOM, groups=SOURCES) < 0.05


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("depth", range(3))
def test_groups_reach_a_search_within_a_ranker(depth, routing):
    model = GridSearchCV(NEAREST, GRID, cv=CV)
    for _ in range(depth):
        model = make_pipeline(StandardScaler(), model)
    with config_context(enable_metadata_routing=routing):
        fitted = ShapRanker(model, random_state=0).fit(X.iloc[:, :2], RANDOM, SOURCES).estimator_
    for _ in range(depth):
        fitted = fitted[-1]
    assert fitted.best_score_ == CHANCE


def test_groups_reach_a_selector_and_an_elimination_within_a_ranker():
    model = make_pipeline(RFECV(LogisticRegression(max_iter=999), cv=CV), SELECTORS[0], NEAREST)
    model.set_params(rfecv__min_features_to_select=5)
    fitted = ShapRanker(model, n_features_to_select=6).fit(X, RANDOM, SOURCES).estimator_
    assert fitted[0].cv_results_["mean_test_score"].max() < 0.2
    assert fitted[1].scores_.max() < 0.2


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(NEAREST, GRID),
        make_pipeline(StandardScaler(), GridSearchCV(NEAREST, GRID, cv=KFold(3))),
        GridSearchCV(GridSearchCV(NEAREST, GRID, cv=CV), {}, cv=CV),
        CalibratedClassifierCV(NEAREST),
    ],
)
def test_splits_that_ignore_the_groups_are_refused(model):
    with pytest.raises(ValueError, match="rows whose group it has trained on.*GroupKFold"):
        ShapRanker(model).fit(X, RANDOM, SOURCES)
