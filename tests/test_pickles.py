"""What users stored with a release opens in this one, and gives the same numbers."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import sktexstats

# The pickles hold scikit-learn's own estimators too, from the version of their day.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

DATA = Path(__file__).parent / "data"
FILES = sorted(DATA.glob("format*/*.pickle"))
# The public estimators of the last release. A newer one has no stored pickle yet.
RELEASED = {
    *("SteerableStatsTransformer", "GridPooling", "GazePooling", "TextureStatistics"),
    *("ContrastiveStatSelector", "ForwardStatSelector", "ShapRanker", "TextureKFold"),
    *("HeegerBergenSynthesizer", "StatisticsSynthesizer"),
    *("AbsoluteDifference", "ColumnSelector", "LinearObserver", "NetObserver"),
}
PACKAGES = [
    getattr(sktexstats, name) for name in ("statistics", "selection", "synthesis", "segmentation")
]
PUBLIC = {getattr(package, name) for package in PACKAGES for name in package.__all__}


class Inventory(pickle.Unpickler):
    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.found = set()
        self.loaded = self.load()

    def find_class(self, module, name):
        self.found.add(found := super().find_class(module, name))
        return found


def label(file):
    return f"{file.parent.name}-{file.stem}"


def load(file):
    inventory = Inventory(file.read_bytes())
    if {
        LogisticRegression,
        KNeighborsClassifier,
    } & inventory.found:  # scikit-learn reads none from a later version.
        pytest.importorskip("sklearn", "1.9")
    return inventory.loaded


@pytest.mark.parametrize("file", FILES, ids=label)
def test_an_old_pickle_gives_the_same_numbers_also_when_stored_again(file):
    old, results = load(file)
    for stored in (old, pickle.loads(pickle.dumps(old))):
        for method, (arguments, expected) in results.items():
            found = getattr(stored, method)
            found = found if arguments is None else found(*arguments)
            found = np.asarray(found.values if method in ("get_explanation", "explain") else found)
            if file.stem == "StatisticsSynthesizer":  # A seed gives another sample in each release.
                assert_allclose(
                    [found.mean(), found.std()], [expected.mean(), expected.std()], 0.02
                )
            elif expected.dtype == object:
                assert_array_equal(found, expected)
            else:
                is_raw = file.stem in ("brown", "GridPooling", "GazePooling", "TextureStatistics")
                assert_allclose(found, expected, rtol=1e-4, atol=1e-9 if is_raw else 2e-5)
    if isinstance(old, BaseEstimator):
        assert repr(clone(old)) == repr(old)


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_every_released_estimator_has_a_fixture(folder):
    found = [Inventory(file.read_bytes()).found for file in DATA.glob(f"{folder}/*.pickle")]
    assert {kind.__name__ for kind in set().union(*found)} >= RELEASED


@pytest.mark.parametrize("file", FILES, ids=label)
def test_a_pickle_holds_no_private_class_and_no_training_state(file):
    old, _ = pickle.loads(file.read_bytes())
    for found in Inventory(pickle.dumps(old)).found:
        library = found.__module__.partition(".")[0]
        assert found in PUBLIC or library not in ("sktexstats", "skorch", "torch"), found


def test_the_net_is_rebuilt_on_demand():
    X, y = sktexstats.datasets.make_planted_table(random_state=0)
    selector = sktexstats.ContrastiveStatSelector(hidden_layer_sizes=(4,), n_runs=2, max_epochs=300)
    content = pickle.dumps(selector.fit(X, y))
    assert len(content) < 12_000
    rows = np.array(X, np.float32)
    for net, rebuilt in zip(selector.nets_, pickle.loads(content).nets_, strict=True):
        assert_array_equal(rebuilt.forward(rows), net.module_(torch.tensor(rows)).detach())


def test_a_later_format_is_refused():
    state = sktexstats.GridPooling(8).__getstate__() | {"_sktexstats_format": 99}
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        sktexstats.GridPooling(8).__setstate__(state)


@pytest.mark.parametrize("file", [f for f in FILES if "Shap" in f.stem], ids=label)
def test_an_old_ranker_explains_new_rows(file):
    old, results = load(file)
    rows = results["transform"][0][0][:2]
    assert old.explain(rows).values.shape[:2] == rows.shape


def test_a_format_1_column_selector_keeps_its_groups():
    selector = object.__new__(sktexstats.segmentation.ColumnSelector)
    selector.__setstate__({"orders": "spectral", "groups": "phase_correlation"})
    assert clone(selector).fit_transform(np.zeros((1, 705))).shape == (1, 137 + 96)


def test_a_format_2_ranker_predicts_with_its_selected_columns():
    old, results = load(DATA / "format2" / "ShapRanker_rounds.pickle")
    (X, classes), expected = results["score"]
    for ranker in (pickle.loads(pickle.dumps(old)), old):
        assert np.mean(ranker.predict(X) == classes) == expected
        explanation = ranker.explain(X)
        assert_allclose(
            explanation.values.sum(1) + explanation.base_values,
            ranker.decision_function(X),
            atol=1e-5,
        )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["image", "started", "pooled", "row"])
def test_a_format_1_record_is_made_again(photos, name):
    _, grass, gravel = np.uint8(255 * photos[:, :64, :64])
    record = DATA / "format2" / f"{name}.png.json"
    target, start = None if name == "row" else gravel, grass if name == "started" else None
    result = sktexstats.synthesis.remake(record, target, initial_image=start)
    # The runs have at most five steps, in which round-off stays under one grey level.
    assert_allclose(result.image, sktexstats.load_image(record.with_suffix("")), atol=1 / 255)
    assert result.error == pytest.approx(json.loads(record.read_text())["error"], rel=0.01)
