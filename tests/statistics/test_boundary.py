import numpy as np
import pytest
from helpers import assert_close
from numpy.testing import assert_allclose, assert_array_equal

from sktexstats import SteerableStatsTransformer


def test_auto_is_the_sets_own_rule(photos, statistics):
    own = {"brown": "zero", "invariant": "reflect"}.get(statistics, "wrap")
    found = [
        SteerableStatsTransformer(statistics, boundary=b).transform(photos[:1, :70, :99])
        for b in ("auto", own)
    ]
    assert_array_equal(*found)


def test_a_wrapping_image_can_be_rolled(photos, statistics):
    image, transformer = (
        photos[2, :128, :160].astype(float),
        SteerableStatsTransformer(statistics, boundary="wrap"),
    )
    plain, rolled = transformer.transform([image, np.roll(image, (48, 32), (0, 1))])
    assert_allclose(rolled, plain, rtol=1e-8, atol=1e-14)


@pytest.mark.parametrize("name", ["brown", "brown_normalized"])
@pytest.mark.parametrize("slopes", [(1, 0), (0, 1), (0.5, -0.5)])
def test_a_ramp_of_light_is_no_texture(name, slopes):
    noise, ramp = (
        np.random.default_rng(0).normal(0.5, 0.01, (128, 128)),
        np.linspace(-0.1, 0.1, 128),
    )
    names = [f"magnitude_variance {level} {k}" for level in (1, 2, 3) for k in range(4)]
    transformer = SteerableStatsTransformer(name, boundary="reflect", include=names)
    images = [noise, noise + slopes[0] * ramp[:, None] + slopes[1] * ramp]
    plain, lit = transformer.transform(images)
    assert_allclose(lit, plain, rtol=0.2)
    plain, lit = transformer.set_params(boundary="wrap").transform(images)
    assert (lit / plain).max() > 50


@pytest.mark.parametrize(
    ("boundary", "mode", "pad"), [("zero", "constant", 32), ("reflect", "symmetric", 128)]
)
def test_equals_a_region_of_an_image_padded_by_hand(photos, boundary, mode, pad):
    image = photos[2, :128, :128].astype(float)
    names = [f"magnitude_mean {level} {k}" for level in (1, 2, 3) for k in range(4)]
    transformer = SteerableStatsTransformer("herrera_esposito", include=names)
    expected = transformer.transform_regions(np.pad(image, pad, mode), np.pad(image >= 0, pad))
    found = transformer.set_params(boundary=boundary).transform([image])
    assert_allclose(found, expected, rtol=1e-9 if boundary == "zero" else 0.01)


def test_lags_do_not_cross_an_edge_that_does_not_wrap(photos):
    image = photos[2, :96, :128].astype(float)
    fy, fx = np.meshgrid(*(2 * np.fft.fftfreq(n + 64) for n in image.shape), indexing="ij")
    gains = np.cos(np.pi / 2 * np.log2(np.clip(4 * np.hypot(fy, fx), 1, 2))) ** 2
    plane = np.fft.ifft2(np.fft.fft2(image, fy.shape) * gains).real[:96:2, :128:2]
    plane -= plane.mean()
    transformer = SteerableStatsTransformer(
        "portilla_simoncelli", boundary="zero", include="lowpass_autocorrelation 2 (2, -3)"
    )
    here, there = plane[:-2, 3:], plane[2:, :-3]
    expected = 2 * (here * there).sum() / (here**2 + there**2).sum()
    assert transformer.transform([image]).item() == pytest.approx(expected)


@pytest.mark.parametrize("boundary", ["wrap", "zero", "reflect"])
def test_a_mask_of_ones_is_no_mask(photos, statistics, boundary):
    image, transformer = (
        photos[1, :77, :90].astype(float),
        SteerableStatsTransformer(statistics, boundary=boundary),
    )
    assert_close(
        transformer.transform_regions(image, image >= 0),
        transformer.transform([image]),
        transformer,
        1e-7,
    )
