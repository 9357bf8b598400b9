import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sktexstats import TextureKFold, retrieval_score
from sktexstats.datasets import make_planted_table
from sktexstats.selection import _score


def brute_force(X, y, weights):
    precisions, kept = [], []
    for query, distances in enumerate(cdist(X, X)):
        others = np.delete(np.arange(len(y)), query)
        same = y[others] == y[query]
        if same.any():
            hits = same[np.lexsort((same, distances[others]))][: same.sum()]
            precisions.append((hits * hits.cumsum() / np.arange(1, len(hits) + 1)).mean())
            kept.append(weights[query])
    return np.average(precisions, weights=kept)


@given(st.integers(0, 999), st.integers(2, 30), st.booleans())
def test_equals_brute_force(seed, n_labels, with_ties):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(50, 2)) if with_ties else 1e4 + rng.normal(size=(50, 3)).astype("f4")
    y, weights = rng.integers(n_labels, size=50), rng.random(50)
    assert retrieval_score(X, y, sample_weight=weights) == pytest.approx(brute_force(X, y, weights))


def test_adjacent_siblings_gain_nothing_from_ties():
    assert retrieval_score(np.ones((50, 3)), np.arange(50) // 5) == 0


def test_large_sets_are_scored_in_blocks_of_whole_images(monkeypatch):
    X, y = make_planted_table(600, n_noise=0, random_state=0)
    of_one_block = np.mean([retrieval_score(X[y // 100 == b], y[y // 100 == b]) for b in range(6)])
    monkeypatch.setattr(_score, "BLOCK_ROWS", 500)
    assert retrieval_score(X, y) == pytest.approx(of_one_block, abs=0.02)
    shuffled = np.random.default_rng(0).permutation(len(y))
    assert retrieval_score(X.iloc[shuffled], y[shuffled]) == pytest.approx(retrieval_score(X, y))
    assert retrieval_score(np.c_[y % 2], y % 2) == 1


@given(st.lists(st.integers(0, 20), min_size=30, max_size=60).filter(lambda y: len(set(y)) > 3))
def test_folds_partition_the_images(labels):
    y = np.array(labels).astype(str)
    for splitter in (TextureKFold(3), TextureKFold(3, shuffle=True, random_state=0)):
        ways = [list(splitter.split(y, np.zeros(len(y)), y))]
        if np.median(np.unique_counts(y).counts) <= 5:
            ways.append(list(splitter.split(y, y)))
        for folds in ways:
            assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
            assert not any(set(y[train]) & set(y[test]) for train, test in folds)


def test_splitter_errors():
    with pytest.raises(ValueError, match="source image"):
        next(TextureKFold().split(np.zeros(9)))
    with pytest.raises(ValueError, match="n_splits=5 .* 3 images"):
        next(TextureKFold().split(np.zeros(9), np.arange(9) % 3))


@pytest.mark.parametrize(("n_labels", "n_rows"), [(3, 10), (10, 40), (11, 48), (47, 20), (200, 60)])
def test_classes_are_no_images(n_labels, n_rows):
    y = np.arange(n_labels).repeat(n_rows)
    with pytest.raises(ValueError, match="StratifiedGroupKFold.*groups=y"):
        next(TextureKFold(3).split(y, y))
    assert len(list(TextureKFold(3).split(y, y, groups=y))) == 3


@pytest.mark.parametrize(("n_images", "n_crops"), [(3, 5), (40, 9), (100, 16)])
def test_images_with_many_crops_are_no_classes(n_images, n_crops):
    y = np.arange(n_images).repeat(n_crops)
    assert len(list(TextureKFold(3).split(y, y))) == 3
