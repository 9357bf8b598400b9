import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import scale

from sktexstats import ContrastiveStatSelector, SteerableStatsTransformer, studies
from sktexstats.datasets import make_planted_table, make_scenes
from sktexstats.segmentation import LinearObserver, make_scene_pairs, make_texture_pairs
from sktexstats.studies._selection_curve import _by_f_value


def test_depletion_raises_first_order_statistics(textures):
    selector = ContrastiveStatSelector(max_epochs=300)
    with pytest.warns(UserWarning, match="Skipped 1 of 25") as caught:
        result = studies.depletion_study(
            [textures[0, :100], *textures], n_runs=2, selector=selector, random_state=0
        )
    assert (len(caught), result.skipped) == (1, ["Image 0"])
    assert result.summary.columns.tolist() == ["original", "depleted"]
    assert result.summary.shape == result.spread.shape == (6, 2)
    first = (SteerableStatsTransformer().get_feature_info()["order"] == "first").to_numpy()
    ranks = result.depleted.selector.run_rankings_[:, first]
    expected = [(ranks <= 15).sum(1).mean() / 0.15, np.median(ranks, axis=1).mean(), ranks.mean()]
    assert result.summary.loc["weight", "depleted"].tolist() == pytest.approx(expected)
    means = result.summary.xs("mean_rank", level="metric")
    assert (means["depleted"] < means["original"]).all()
    assert (
        result.most_important["shapley_rank"].max() < result.least_important["shapley_rank"].min()
    )


def test_ablation_hurts_the_group_that_is_left_out(photos):
    names = SteerableStatsTransformer().get_feature_names_out()
    ranks = pd.Series(range(150, 0, -1), names)
    result = studies.ablation_study(
        {"brick": photos[0, :96, :96]},
        groups="phase_correlation",
        ranking=ranks,
        k=2,
        random_state=0,
    )
    errors = result.errors.loc["brick"]
    assert errors.index.tolist() == ["all", "without phase_correlation", "best 2", "worst 2"]
    assert errors["phase_correlation"].iloc[1] > 10 * errors["phase_correlation"].iloc[0]
    assert errors.loc["worst 2", "pixel"] < 0.01 < errors.loc["best 2", "pixel"]


def test_selection_curve_and_smallest_set():
    X, y = make_planted_table(n_informative=4, n_noise=30, random_state=0)
    curve = studies.selection_curve(X, y, sizes=[1, 4], n_splits=1, random_state=0)
    scores = curve.set_index(["n_statistics", "method"])["score"]
    assert scores[4].drop("random").min() > max(
        scores[34, "all"], scores[4, "random"], scores[1].max()
    )
    X, y = make_planted_table(n_informative=4, n_noise=1, random_state=0)
    smallest = studies.smallest_matching_set(X, y, random_state=0)
    assert all(name.startswith("informative") for name in smallest.names)
    by_size = smallest.curve.groupby("n_statistics")["score"].mean()
    assert by_size[len(smallest.names) - 1] < 0.98 * by_size[5] <= by_size[len(smallest.names)]


def test_anova_order_equals_scikit_learns():
    X, y = make_planted_table(random_state=0)
    X, y = scale(X[3:].astype(float)), y[3:]
    assert _by_f_value(X, y).tolist() == np.argsort(-f_classif(X, y)[0]).tolist()


def test_segmentation_study_with_every_analysis(textures):
    scenes = make_scenes(12, random_state=0)
    other = make_texture_pairs(textures[:8], random_state=0)
    result = studies.segmentation_study(
        scenes.images,
        scenes.segmentations,
        analyses="all",
        transfer=other,
        n_splits=2,
        random_state=0,
    )
    assert result.summary.index[[0, 3, 6]].tolist() == [
        "pixel",
        "pixel+spectral",
        "pixel+spectral+higher",
    ]
    for table, length in (
        ("accuracy", 14),
        ("pca", 14),
        ("nonlinear", 14),
        ("families", 24),
        ("transfer", 14),
    ):
        assert len(getattr(result, table)) == length
        assert getattr(result, table)["accuracy"].mean() > 0.65
    assert set(result.transfer["train"]) == {"scenes", "textures"}
    assert result.dimensions["n_columns"].tolist() == [16, 137, 552]
    low, r, high = result.angle_correlation[["low", "r", "high"]]
    assert low < r == pytest.approx(result.angles["spectral"].corr(result.angles["higher"]))
    assert r < high
    assert (
        result.confusion["rescued"].sum()
        == (result.rescue["higher_correct"] > result.rescue["spectral_correct"]).sum()
    )
    assert result.rescue_tests["fisher_p"] == fisher_exact(result.confusion).pvalue


def test_observers_never_see_a_test_image(monkeypatch):
    scenes = make_scenes(10, random_state=0)
    pairs, seen = make_scene_pairs(scenes.images, scenes.segmentations), []
    fit, predict = LinearObserver.fit, LinearObserver.predict

    def spy_fit(self, X, y, groups=None):
        seen.append([len(X), np.isin(pairs.groups, groups).sum()])
        return fit(self, X, y, groups)

    monkeypatch.setattr(LinearObserver, "fit", spy_fit)
    monkeypatch.setattr(
        LinearObserver, "predict", lambda s, X: seen[-1].append(len(X)) or predict(s, X)
    )
    studies.segmentation_study(pairs, n_splits=1, random_state=0)
    assert seen == [[56, 56, 14]] * 7


def test_bad_requests_fail_before_the_work():
    with pytest.raises(ValueError, match="analyses must be one of"):
        studies.segmentation_study(["missing.png"], analyses=["other"])
    with pytest.raises(ValueError, match="second data set"):
        studies.segmentation_study(["missing.png"], analyses="transfer")
    with pytest.raises(ValueError, match="dropout"):
        studies.depletion_study(["missing.png"], selector=ContrastiveStatSelector(dropout=2))
