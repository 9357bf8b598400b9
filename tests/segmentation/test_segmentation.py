import numpy as np
import pytest
from helpers import assert_close
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from sktexstats import SteerableStatsTransformer
from sktexstats.datasets import make_textures
from sktexstats.segmentation import (
    AbsoluteDifference,
    ColumnSelector,
    LinearObserver,
    NetObserver,
    make_scene_pairs,
    make_texture_pairs,
    pair_angles,
)


@pytest.fixture(scope="module")
def pairs(textures):
    return make_texture_pairs(textures, random_state=0)


@pytest.mark.parametrize("count", [7, 42])
def test_texture_pairs_never_join_two_groups(count):
    images = make_textures(count, size=128, random_state=0)
    pairs = make_texture_pairs(images, size=64, random_state=0)
    assert (pairs.y.sum(), len(pairs.y)) == (6 * count, 11 * count)
    assert len(np.unique(np.sort(pairs.index), axis=0)) == len(pairs.y)
    sources = pairs.regions["image"].to_numpy()[pairs.index]
    assert_array_equal(pairs.y, sources[:, 0] == sources[:, 1])
    for image in range(count):
        assert len(set(pairs.groups[(sources == image).any(axis=1)])) == 1
    patch = ((images[1] - images[1].mean()) / images[1].std() * 0.2 + 0.5)[64:, :64]
    assert_allclose(pairs.get_patch(6, images), patch, atol=1e-6)
    transformer = SteerableStatsTransformer("herrera_esposito")
    assert_close(pairs.statistics.iloc[6], transformer.transform([patch])[0], transformer)


def test_small_and_flat_textures_are_skipped(textures):
    with pytest.warns(UserWarning, match="(?s)Skipped 2 of 4.*Image 0.*Image 1"):
        pairs = make_texture_pairs([textures[0, :200], np.ones((256, 256)), *textures[:2]])
    assert pairs.regions["image"].unique().tolist() == [2, 3]


def test_scene_pairs_follow_the_papers_rules(photos):
    labels = np.zeros((256, 256), np.uint16)
    labels[64:192, 64:192] = 1  # The centre
    labels[64:192, 192:240] = 2  # A neighbour too small to halve
    labels[192:208, 64:192] = 3  # A neighbour too small to use
    labels[:64, :64] = 4  # Touches the centre only at a corner
    image = photos[2, :256, :256]
    pairs = make_scene_pairs([image, image], [np.zeros_like(labels), labels])
    described = [f"{row.label} {row.part}" for row in pairs.regions.itertuples()]
    assert [(described[a], described[b]) for a, b in pairs.index] == [
        ("1 whole", "0 whole"),
        ("1 whole", "2 whole"),
        ("1 left", "1 right"),
        ("0 left", "0 right"),
    ]
    assert (pairs.y.tolist(), pairs.groups.tolist()) == ([0, 0, 1, 1], [1] * 4)
    left = pairs.statistics["pixel_mean"][described.index("1 left")]
    assert left == pytest.approx(image[64:192, 64:128].mean(), rel=1e-5)
    with pytest.raises(ValueError, match="Segmentation 0 must be"):
        make_scene_pairs([image], [labels[1:]])


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_pieces_form_a_search(pairs, output):
    pipe = make_pipeline(AbsoluteDifference(), ColumnSelector(), LinearObserver([0.01]))
    grid = {"columnselector__orders": ["pixel", ["spectral", "higher"]]}
    search = GridSearchCV(pipe.set_output(transform=output), grid, cv=GroupKFold(3))
    search.fit(pairs.X, pairs.y, groups=pairs.groups)
    assert search.best_score_ > 0.9
    names = search.best_estimator_[:-1].get_feature_names_out()
    first, second = (
        pairs.statistics.loc[pairs.index[:, side], names].to_numpy() for side in (0, 1)
    )
    assert_allclose(search.best_estimator_[:-1].transform(pairs.X), np.abs(first - second))


def test_column_selector(pairs):
    def count(*orders, **parameters):
        return ColumnSelector(*orders, **parameters).fit(pairs.statistics).get_support().sum()

    assert count() == 705
    assert count("spectral", include="phase_correlation") == 137 + 96
    assert count("higher", exclude=["magnitude_autocorrelation"]) == 552 - 384
    assert count(include=["spectral", "pixel_mean"], exclude="magnitude_mean") == 121
    assert count(exclude="higher") == count(include=["order=pixel", "spectral"]) == 153
    with pytest.raises(ValueError, match="orders must be one of 'pixel', 'spectral', 'higher'"):
        count("first")
    with pytest.raises(ValueError, match="unknown column"):
        count(statistics="brown")


@parametrize_with_checks([LinearObserver([0.1, 1], cv=2), NetObserver(alpha=0.01)])
def test_observers_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def test_linear_observer_balances_classes():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.05
    X = (2 * y + rng.normal(size=2000))[:, None] * 1e-6
    predicted = LinearObserver().fit(X, y, groups=np.arange(2000) // 10).predict(X)
    assert predicted[y].mean() == pytest.approx(1 - predicted[~y].mean(), abs=0.1)


def test_angles(pairs):
    spectral = scale(
        pairs.statistics.loc[:, pairs.feature_info["order"] == "spectral"].astype(float)
    )
    a, b = spectral[pairs.index[-1]]
    expected = np.degrees(np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b)))
    assert pair_angles(pairs)["spectral"].iloc[-1] == pytest.approx(expected)
