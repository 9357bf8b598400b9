"""``converged`` and ``stalled`` mean what they say."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from sktexstats import GridPooling, StatisticsSynthesizer, SteerableStatsTransformer


def relative_errors(image, target, statistics, by="group", **settings):
    meter = SteerableStatsTransformer(statistics, **settings).set_output(transform="pandas")
    found, wanted = meter.fit_transform([image, target]).to_numpy(float)
    squares = pd.DataFrame({"gap": (found - wanted) ** 2, "size": wanted**2})
    sums = squares.groupby(meter.get_feature_info()[by].to_numpy()).sum()
    return np.sqrt(sums["gap"] / sums["size"])


@pytest.mark.parametrize("name", ["portilla_simoncelli", "brown_normalized"])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (100, 30000), (1e-6, 0), (255, -128)])
def test_converged_holds_for_every_group_in_any_units(photos, name, gain, offset):
    target = photos[2, :128, :128]
    synthesizer = StatisticsSynthesizer(name, tol=0.03, random_state=0)
    result = synthesizer.synthesize(np.float32(gain) * target + np.float32(offset))
    errors = relative_errors((result.image - offset) / gain, target, name)
    assert result.converged
    assert errors.max() < 0.033
    assert errors.max() == pytest.approx(result.error, rel=0.3)


def test_converged_holds_for_every_window(photos):
    target = photos[2, :128, :128] * np.linspace(0.2, 1, 128, dtype="f4")
    settings = {"pooling": GridPooling(64), "include": "magnitude_mean"}
    result = StatisticsSynthesizer("brown_normalized", tol=0.03, random_state=0, **settings)
    image = result.synthesize(target).image
    assert relative_errors(image, target, "brown_normalized", "region", **settings).max() < 0.033


@pytest.mark.parametrize("name", ["pixel_min", "pixel_max"])
def test_a_bound_is_matched(photos, name):
    target = 0.01 + 0.98 * (photos[0, :64, :64] > 0.5).astype("f4")
    result = StatisticsSynthesizer(include=name, random_state=0).synthesize(target)
    extreme = np.min if name == "pixel_min" else np.max
    assert result.converged
    assert_allclose(extreme(result.image), extreme(target), atol=0.02)


def test_warns_when_it_stops_early(photos):
    with pytest.warns(ConvergenceWarning, match="stopped at .* after 2 steps.*Raise max_iter"):
        result = StatisticsSynthesizer(max_iter=2).synthesize(photos[0, :64, :64])
    assert (result.converged, result.stalled) == (False, False)


def test_says_that_it_stalled_on_an_impossible_row():
    # No distribution has a kurtosis below its squared skew plus one.
    row = pd.Series(
        {"pixel_mean": 0.5, "pixel_variance": 0.01, "pixel_skew": 3, "pixel_kurtosis": 2}
    )
    with pytest.warns(ConvergenceWarning, match="stalled at") as caught:
        result = StatisticsSynthesizer(output_shape=64, random_state=0).synthesize(row)
    assert "max_iter" not in str(caught[0].message)
    assert (result.converged, result.stalled) == (False, True)
    assert result.n_iter < 100
