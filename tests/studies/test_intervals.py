"""Intervals of ranks, and the crops behind a ranking."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sktexstats as sk
from sktexstats import plotting
from sktexstats.cli._evidence import Evidence, weigh_evidence
from sktexstats.cli._verdict import conclude
from sktexstats.studies import ranking_study
from sktexstats.studies._intervals import find_intervals, rank_halves

QUICK = {"selector": sk.ContrastiveStatSelector(max_epochs=8, batch_size=12), "n_runs": 1}
BOUNDS = [f"{by}_rank_{end}" for by in ("weight", "shapley") for end in ("low", "high")]


@pytest.fixture(scope="module")
def images(textures):
    return [textures[0, :100], *textures[:12]]


@pytest.fixture(scope="module")
def result(images):
    with pytest.warns(UserWarning, match="Skipped 1"):
        return ranking_study(images, random_state=0, **QUICK)


def test_intervals_cover_the_ranks_of_other_images():
    """Columns differ a little in how well they tell images apart, so their order is unsure."""
    rng, shares = np.random.default_rng(0), []
    y, net = np.repeat(np.arange(60), 5), sk.ContrastiveStatSelector(n_components=8, random_state=0)
    net.set_params(max_epochs=60, batch_size=30, learning_rate=0.03)
    tables = [
        pd.DataFrame(
            rng.normal(size=(60, 40))[y] * np.linspace(0.5, 2, 40) + rng.normal(size=(300, 40))
        )
        for _ in range(5)
    ]
    rankers = [sk.ShapRanker(net).fit(X, y) for X in tables]
    own, *others = (
        pd.DataFrame({"weight_rank": one.estimator_.ranking_, "shapley_rank": one.ranking_})
        for one in rankers
    )
    bounds = find_intervals(own, rank_halves(net, tables[0], y, 20), 40)
    for other in others:
        shares += [other[c].between(bounds[f"{c}_low"], bounds[f"{c}_high"]).mean() for c in own]
    assert 0.65 < np.mean(shares) < 0.95
    assert bounds["shapley_rank_low"][0] > bounds["shapley_rank_high"][39]


def test_intervals_are_added_and_change_nothing_else(images, result):
    plain = ranking_study(images[1:], n_resamples=0, random_state=0, **QUICK)
    assert list(result.ranking) == [*plain.ranking, *BOUNDS]
    same = ranking_study(images[1:], random_state=0, n_jobs=1, **QUICK)
    pd.testing.assert_frame_equal(same.ranking[plain.ranking.columns], plain.ranking)
    for table in (result.ranking, result.group_intervals):
        assert table["weight_rank"].between(*(table[bound] for bound in BOUNDS[:2])).all()
    assert result.resample_ranks.shape == (40, 150)
    with pytest.raises(ValueError, match="n_resamples"):
        _ = plain.group_intervals
    with pytest.raises(ValueError, match="n_resamples"):
        ranking_study(images, n_resamples=5)


def test_with_three_images_any_rank_is_possible(textures):
    result = ranking_study(textures[:3], **QUICK)
    assert (result.ranking[BOUNDS] == [1, 150, 1, 150]).all().all()
    assert (result.group_intervals[BOUNDS] == [1, 150, 1, 150]).all().all()
    assert "3 images are too few" in conclude(result, weigh_evidence(result, None), "abc")[0]


def test_the_crops_are_those_that_were_measured(images, result):
    crops = result.crops(images)
    found = sk.SteerableStatsTransformer().transform(crops[3::7])
    assert_allclose(found, result.X[3::7], rtol=1e-3, atol=1e-7)
    with pytest.raises(ValueError, match="13 images or more"):
        result.crops(images[1:])


def test_the_verdict_names_only_what_the_intervals_allow(result):
    ranking = result.ranking.copy()
    ranking[BOUNDS] = [1, 150, 1, 150]
    ranking.loc["pixel_mean", BOUNDS] = [1, 9, 2, 30]
    ranking.loc["pixel_moment2", BOUNDS] = [1, 9, 2, 60]
    ranking.loc["end_stop 4 0", BOUNDS] = 150  # It is the same for every crop.
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 150)), columns=result.X.columns)
    X["end_stop 4 0"], X.loc[7, ranking.index[1]] = 0, 20
    many = replace(result, ranking=ranking, X=X, y=np.arange(60))
    evidence, names = Evidence(0.5, 0.9, [], pd.DataFrame()), [f"{i}.png" for i in range(60)]
    best, worst, *_, leader, outlier, last = conclude(many, evidence, names)
    assert "leads by Shapley value" in leader
    assert f"7.png, holds most of the variance of: {ranking.index[1]}." in outlier
    assert best.endswith(": pixel_mean.")
    assert worst.endswith(": none.")
    assert "60 images are too few" in last


def test_the_intervals_are_drawn(result):
    ax = plotting.plot_rank_intervals(result, by="weight", n_best=5)
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    assert_allclose(ends, result.ranking.nsmallest(5, "weight_rank")[BOUNDS[:2]])
    ax = plotting.plot_group_ranks(result)
    assert_allclose([line.get_xdata() for line in ax.lines], result.group_intervals[BOUNDS[2:]])
