import numpy as np
import pyrtools
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import wasserstein_distance
from sklearn.pipeline import make_pipeline

from sktexstats import HeegerBergenSynthesizer, SteerableStatsTransformer
from sktexstats.pyramid import SteerablePyramid
from sktexstats.synthesis._heeger_bergen import heeger_bergen


def synthesize(images, **parameters):
    return HeegerBergenSynthesizer(**{"random_state": 0, **parameters}).transform(images)


@given(
    st.integers(64, 100), st.integers(64, 100), st.sampled_from([1, 2, 256]), st.sampled_from("fd")
)
def test_output_is_the_input_rearranged(height, width, n_levels, dtype):
    image = (np.random.default_rng(0).integers(n_levels, size=(height, width)) / 256).astype(dtype)
    (result,) = synthesize([image], n_iter=2)
    assert result.dtype == dtype
    assert_array_equal(np.sort(result, None), np.sort(image, None))
    assert n_levels == 1 or (result != image).mean() > 0.3


@pytest.mark.parametrize("index", range(3))
def test_band_histograms_converge(photos, index):
    target = photos[index, :256, :256]

    def gap(image):
        wanted, found = (
            pyrtools.pyramids.SteerablePyramidFreq(x, 4, 3).pyr_coeffs for x in (target, image)
        )
        return np.mean(
            [
                wasserstein_distance(wanted[k].ravel(), found[k].ravel()) / wanted[k].std()
                for k in wanted
            ]
        )

    shuffled = np.random.default_rng(0).permutation(target.ravel()).reshape(target.shape)
    start, first, last = (
        gap(shuffled),
        gap(synthesize([target], n_iter=1)[0]),
        gap(synthesize([target])[0]),
    )
    assert last < first < start
    assert last < min(0.2, start / 5)


def test_output_tiles_at_any_size(photos):
    (result,) = synthesize(photos[2:, :200, :200], output_shape=(131, 300))
    assert result.shape == (131, 300)
    for image in (result, result.T):
        assert np.abs(image[0] - image[-1]).mean() < 1.3 * np.abs(np.diff(image, axis=0)).mean()
    assert synthesize(photos[:1], output_shape=20).shape == (1, 20, 20)


def test_a_seam_leaves_no_streaks():
    ramp = np.linspace(0, 1, 128)[:, None] + 0.02 * np.random.default_rng(0).normal(size=(128, 128))
    (result,) = synthesize([ramp])
    vertical, horizontal = (np.diff(result, axis=axis).std() for axis in (0, 1))
    assert vertical < 1.15 * horizontal


def test_result_depends_on_seed_and_content_alone(photos):
    images = [photos[0, :128, :128], photos[1, :65, :90], photos[2, :128, :128]]
    expected = synthesize(images)
    assert isinstance(expected, list)
    for results in (synthesize(images[::-1], batch_size=1)[::-1], synthesize(images, n_jobs=2)):
        for result, wanted in zip(results, expected, strict=True):
            assert_array_equal(result, wanted)
    assert (synthesize(images[:1], random_state=1) != expected[0]).mean() > 0.5


def test_colour_keeps_its_covariance(photos):
    image = np.dstack([photos[1], 0.5 * (photos[1] + photos[2]), 1 - photos[2]])[:128, :128]
    (result,) = synthesize([image], color=True)
    assert_allclose(*(np.cov(x.reshape(-1, 3).T) for x in (result, image)), atol=2e-3)
    assert synthesize([image]).shape == (1, 128, 128)


def test_as_a_pipeline_step(photos):
    pipe = make_pipeline(HeegerBergenSynthesizer(random_state=0), SteerableStatsTransformer())
    table = pipe.set_output(transform="pandas").fit_transform(photos[:, :64, :64])
    assert_allclose(table["pixel_mean"], photos[:, :64, :64].mean((1, 2)), rtol=1e-5)


def test_meta_device():
    targets, noise = (torch.empty(2, 1, side, 80, device="meta") for side in (70, 90))
    result = heeger_bergen(targets, noise, pyramid=SteerablePyramid(is_complex=False), n_iter=1)
    assert result.shape == noise.shape


@pytest.mark.parametrize(
    "parameters", [{"n_iter": 0}, {"output_shape": (1, 2, 3)}, {"output_shape": 10**5}]
)
def test_bad_parameters_are_named(photos, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        synthesize(photos, **parameters)
