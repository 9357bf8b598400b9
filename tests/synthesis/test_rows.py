"""Rows of statistics as targets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sktexstats import GridPooling, StatisticsSynthesizer, SteerableStatsTransformer


def measure(images, statistics="portilla_simoncelli", **settings):
    meter = SteerableStatsTransformer(statistics, **settings).set_output(transform="pandas")
    return meter.fit_transform(images)


def test_a_morph_has_the_mean_of_two_rows(photos):
    rows = measure(photos[1:, :256, :256])
    result = StatisticsSynthesizer(output_shape=256, random_state=0).synthesize(rows.mean())
    found = measure([result.image]).iloc[0]
    assert np.linalg.norm(found - rows.mean()) < 0.01 * np.linalg.norm(rows.mean())
    distances = np.linalg.norm(rows - found, axis=1)
    assert distances[0] == pytest.approx(distances[1], rel=0.05)


def test_a_pipeline_hands_on_its_rows(photos, statistics):
    images = photos[1:, :128, :128] * np.float32([[[1]], [[0.5]]])
    pipeline = make_pipeline(
        SteerableStatsTransformer(statistics),
        StatisticsSynthesizer(statistics, output_shape=128, tol=0.1, random_state=0),
    ).set_output(transform="pandas")
    made = pipeline.fit(images).transform(images)
    assert_allclose(made.mean((1, 2)), images.mean((1, 2)), rtol=0.05)
    assert_allclose(made.std((1, 2)), images.std((1, 2)), rtol=0.15)


@pytest.mark.parametrize(("mean", "variance"), [(0.3, 0.004), (1000, 400), (0, 1)])
def test_some_statistics_in_any_order_and_units(mean, variance):
    row = pd.Series({"pixel_skew": 0.8, "pixel_variance": variance, "pixel_mean": mean})
    image = StatisticsSynthesizer(output_shape=(64, 80), random_state=0).synthesize(row).image
    standard = (image.astype(float) - mean) / variance**0.5
    assert_allclose([(standard**power).mean() for power in (1, 2, 3)], [0, 1, 0.8], atol=0.1)


@pytest.mark.parametrize("color", [True, "bands"])
def test_in_colour(colored, color):
    target = colored[:64, :64, : 3 if color is True else 2]
    row = measure([target], "brown_normalized", color=color)
    synthesizer = StatisticsSynthesizer(
        "brown_normalized", color=color, output_shape=64, tol=0.2, random_state=0
    )
    image = synthesizer.synthesize(row).image
    assert_allclose(image.mean((0, 1)), target.mean((0, 1)), atol=0.02)
    assert_allclose(image.std((0, 1)), target.std((0, 1)), rtol=0.15)


def test_in_windows(photos):
    target = photos[2, :64, :128] * np.linspace(0.2, 1, 128, dtype="f4")
    settings = {"statistics": "brown_normalized", "pooling": GridPooling(64)}
    row = measure([target], **settings).iloc[0]
    synthesizer = StatisticsSynthesizer(output_shape=(64, 128), tol=0.1, random_state=0, **settings)
    found = measure([synthesizer.synthesize(row[::-1]).image], **settings).iloc[0]
    assert_allclose(found.filter(like="pixel_mean"), row.filter(like="pixel_mean"), atol=0.01)
    with pytest.raises(ValueError, match="windows of this pooling"):
        synthesizer.set_params(output_shape=64).synthesize(row)


@pytest.mark.parametrize(
    ("row", "parameters", "message"),
    [
        ({"pixel_mean": 0.5}, {"output_shape": None}, "Set output_shape"),
        ({"pixel_mean": np.nan}, {}, "finite number .* 'pixel_mean'"),
        ({"pixel_mean": 0.5, "path": "a.png"}, {}, "'path'.*index"),
        ({"pixel_moment2": 0.5}, {}, "belongs to statistics='brown'"),
        ({"pixel": 0.5}, {}, "not the whole name"),
        ({"pixel_mean": 0.5}, {"color": True}, "Set color"),
        ({"pixel_mean red_green": 0.5}, {}, "color=True"),
        ({"pixel_variance": -1.0}, {}, "negative"),
        ({"pixel_mean @ fovea": 0.5}, {}, "pooling"),
        ({"pixel_mean": 0.5}, {"exclude": "pixel"}, "none of the statistics"),
        ({0: 0.5}, {}, "Expected names"),
    ],
)
def test_errors(row, parameters, message):
    with pytest.raises(ValueError, match=message):
        StatisticsSynthesizer(**{"output_shape": 64, **parameters}).synthesize(pd.Series(row))


@pytest.mark.parametrize(
    ("mean", "contrast", "color"), [(0, 0.1, False), (0.01, 0.05, True), (1, 0.003, False)]
)
def test_a_row_that_cannot_lie_in_the_unit_range(colored, statistics, mean, contrast, color):
    image = colored[:96, :96] if color else colored[:96, :96, 0]
    target = mean + contrast * (image - image.mean((0, 1))) / image.std()
    settings = {"color": color, "n_scales": 2, "boundary": "wrap"}
    row = measure([target], statistics, **settings)
    synthesizer = StatisticsSynthesizer(statistics, output_shape=96, tol=0.2, random_state=0)
    found = synthesizer.set_params(**settings).synthesize(row).image
    assert_allclose(found.mean((0, 1)), mean, atol=0.1 * contrast)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("is_dark", [True, False])
def test_a_row_of_sparse_dots_stays_in_the_unit_range(statistics, is_dark):
    dots = np.random.default_rng(0).random((64, 64)) < 0.02
    row = measure([dots == is_dark], statistics, n_scales=2)
    settings = {"n_scales": 2, "output_shape": 64, "max_iter": 3, "random_state": 0}
    found = StatisticsSynthesizer(statistics, **settings).synthesize(row).image
    assert 0 <= found.min() < found.max() <= 1
