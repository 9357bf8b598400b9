"""The statistics against the authors' values, plenoptic, and brute force."""

from pathlib import Path

import numpy as np
import pandas as pd
import plenoptic
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats

from sktexstats import SteerableStatsTransformer

DATA = Path(__file__).parents[1] / "data"
REFERENCE = dict(np.load(DATA / "brown.npz"))


def measure(statistics, image, **parameters):
    transformer = SteerableStatsTransformer(statistics, **parameters)
    return pd.Series(transformer.transform([image])[0], transformer.get_feature_names_out())


def filtered(image, level, orientation=None, power=1, sign=1):
    """A plane at full resolution, straight from the definitions, for four orientations."""
    fy, fx = np.meshgrid(*(2 * np.fft.fftfreq(n) for n in image.shape), indexing="ij")

    def lowpass(index):
        return np.cos(np.pi / 2 * np.log2(np.clip(2 * np.hypot(fy, fx) * 2**index, 1, 2)))

    response = lowpass(level - 1) ** power
    if orientation is not None:
        cosine = np.cos(sign * np.arctan2(fy, fx) - orientation * np.pi / 4)
        response = response * np.sqrt(1 - lowpass(level) ** 2) * 4 / 5**0.5 * cosine.clip(0) ** 3
    return np.fft.ifft2(np.fft.fft2(image) * response)


def pearson(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize("name", [key[6:] for key in REFERENCE if key.startswith("image_")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_brown_equals_the_authors(name, dtype):
    values = measure("brown", (REFERENCE[f"image_{name}"] / 255).astype(dtype))
    assert values.dtype == dtype
    assert_allclose(values, REFERENCE[f"stats_{name}"], rtol=1e-4, atol=2e-8)


@pytest.mark.parametrize("name", ["brown", "brown_normalized"])
def test_brown_columns(name):
    expected = pd.read_csv(DATA / "brown_columns.csv")[[name, "group", "order"]]
    info = SteerableStatsTransformer(name).get_feature_info().reset_index()
    assert info[["name", "group", "order"]].to_numpy().tolist() == expected.to_numpy().tolist()


def test_brown_normalized_equals_brute_force(photos):
    image = photos[1, :128, :160].astype(float)
    values = measure("brown_normalized", image)
    band, other = (filtered(image, 2, k, sign=-1)[::2, ::2] for k in (1, 3))
    parent, lowpass = filtered(image, 3, 1, sign=-1)[::2, ::2], filtered(image, 3).real[::4, ::4]
    magnitude, doubled = abs(band), 2 * parent.real * parent.imag / abs(parent)
    shifted = np.roll(magnitude, (1, 1), (0, 1))
    expected = {
        "pixel_variance": image.var(),
        "lowpass_variance 3": lowpass.var(),
        "lowpass_skew 3": stats.skew(lowpass, None),
        "lowpass_kurtosis 3": stats.kurtosis(lowpass, None, fisher=False),
        "magnitude_mean 2 1": magnitude.mean(),
        "magnitude_variance 2 1": magnitude.var(),
        "magnitude_correlation (2, 3) 1": pearson(magnitude, abs(parent)),
        "magnitude_correlation 2 (1, 3)": pearson(magnitude, abs(other)),
        "end_stop 2 1": np.square(magnitude - shifted).mean() / (2 * magnitude.var()),
        "phase_correlation 2 er (1, 3)": pearson(band.imag, other.imag),
        "phase_correlation (2, 3) ei*di 1": pearson(band.real, doubled),
        "phase_correlation (2, 3) er*di 1": pearson(band.imag, doubled),
    }
    assert_allclose(values[list(expected)], list(expected.values()), rtol=1e-6)


def test_normalized_ratios_ignore_brightness_and_contrast(photos):
    image = photos[0, :128, :128]
    plain, changed = (measure("brown_normalized", x) for x in (image, 0.1 * image + 0.7))
    ratios = plain.index.str.contains("correlation|skew|kurtosis|end_stop")
    assert ratios.sum() == 110
    assert_allclose(changed[ratios], plain[ratios], atol=2e-4)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((128, 128), (4, 4, 7)),
        ((256, 256), (4, 4, 7)),
        ((128, 192), (4, 4, 7)),
        ((128, 128), (3, 3, 5)),
        ((96, 128), (2, 6, 4)),
        ((64, 64), (1, 2, 9)),
        ((256, 256), (5, 5, 7)),
    ],
)
def test_portilla_simoncelli_equals_plenoptic(photos, shape, settings):
    images = photos[:, : shape[0], : shape[1]]
    expected = plenoptic.models.PortillaSimoncelli(shape, *settings)(torch.tensor(images)[:, None])
    parameters = dict(
        zip(("n_scales", "n_orientations", "neighborhood_width"), settings, strict=True)
    )
    values = SteerableStatsTransformer("portilla_simoncelli", **parameters).transform(images)
    assert_allclose(values, expected[:, 0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("side", [144, 176, 240])
def test_coarsest_autocorrelation_equals_a_sum(photos, side):
    image = photos[2, :side, :side].astype(float)
    lowpass = filtered(image - image.mean(), 5, power=2).real[::16, ::16]
    values = measure("portilla_simoncelli", image)
    for lag in ((-3, -3), (0, -1), (2, -3), (3, 2)):
        expected = (lowpass * np.roll(lowpass, lag, (0, 1))).sum() / np.square(lowpass).sum()
        assert values[f"lowpass_autocorrelation 5 {lag}"] == pytest.approx(expected, abs=1e-8)


def test_herrera_esposito(photos):
    info = SteerableStatsTransformer("herrera_esposito").get_feature_info()
    assert info["order"].value_counts().to_dict() == {"pixel": 16, "spectral": 137, "higher": 552}
    image = photos[2, :128, :128].astype(float)
    values, peer = measure("herrera_esposito", image), measure("portilla_simoncelli", image)
    shared = values.index.intersection(peer.index)
    assert len(shared) == 705 - 17
    assert_allclose(values[shared], peer[shared], atol=1e-12)
    band, residual = filtered(image, 3, 1)[::4, ::4], filtered(image - image.mean(), 5)[::16, ::16]
    assert values["magnitude_mean 3 1"] == pytest.approx(16 * abs(band).mean())
    assert values["magnitude_mean lowpass"] == pytest.approx(256 * abs(residual).mean())


@pytest.mark.parametrize("box", [np.s_[20:70, 30:100], np.s_[:50], np.s_[60:, 2:127]])
def test_weighted_regions_equal_brute_force(photos, box):
    image, mask = photos[2, :128, :128].astype(float), np.zeros((128, 128))
    mask[box] = np.random.default_rng(0).random(mask[box].shape)
    weights = mask.reshape(64, 2, 64, 2).sum((1, 3)) / mask.sum()

    def in_region(statistics):
        transformer = SteerableStatsTransformer(statistics)
        row = transformer.transform_regions(image, [mask])[0]
        return pd.Series(row, transformer.get_feature_names_out())

    def rooted(level, k):
        magnitude = abs(filtered(image, level, k)[::2, ::2])
        return (magnitude - (weights * magnitude).sum()) * np.sqrt(weights)

    values, band, parent = in_region("portilla_simoncelli"), rooted(2, 1), rooted(3, 2)
    variance = np.square(band).sum()
    expected = {
        "pixel_mean": np.average(image, weights=mask),
        "pixel_variance": np.cov(image.ravel(), aweights=mask.ravel()),
        "pixel_min": image[box].min(),
        "pixel_max": image[box].max(),
        "magnitude_std 2 1": 4 * variance**0.5,
        "magnitude_autocorrelation 2 1 (3, -3)": (band * np.roll(band, (3, -3), (0, 1))).sum()
        / variance,
        "scale_correlation (2, 3) (1, 2)": (band * parent).sum()
        / (variance * (parent**2).sum()) ** 0.5,
    }
    assert_allclose(values[list(expected)], list(expected.values()), rtol=1e-6)

    magnitude = abs(filtered(np.pad(image, 32), 2, 0, sign=-1)[32:-32:2, 32:-32:2])
    end_stop = np.sqrt(weights[4:] * weights[:-4]) * (magnitude[4:] - magnitude[:-4]) ** 2
    assert in_region("brown")["end_stop 2 0"] == pytest.approx(end_stop.sum())


def test_transposing_exchanges_orientations_and_lags(photos, oriented):
    image = photos[0, :99, :150]
    plain, turned = measure(oriented, image), measure(oriented, image.T)
    marginal = plain.index.str.contains("pixel|lowpass_(?:mom|var|skew|kurt|std)|pass_variance")
    assert_allclose(
        turned[marginal], plain[marginal], rtol=1e-3, atol=0 if oriented == "brown" else 1e-6
    )
    group = "magnitude_std" if oriented == "portilla_simoncelli" else "magnitude_mean"
    for level in range(1, 5):
        expected = [plain[f"{group} {level} {k}"] for k in (2, 1, 0, 3)]
        assert_allclose([turned[f"{group} {level} {k}"] for k in range(4)], expected, rtol=1e-4)
    if not oriented.startswith("brown"):
        expected = plain["magnitude_autocorrelation 2 0 (1, 0)"]
        assert turned["magnitude_autocorrelation 2 2 (0, -1)"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("side", [129, 143])
def test_brown_changes_smoothly_with_size_and_uses_every_pixel(photos, side):
    nearest = 16 * round(side / 16)
    image = photos[2, :side, :side].copy()
    values, neighbor = measure("brown", image), measure("brown", photos[2, :nearest, :nearest])
    steady = values.index.str.contains("pixel|lowpass|magnitude_mean")
    assert_allclose(values[steady], neighbor[steady], rtol=0.04)
    image[-1] = 1
    assert measure("brown", image)["magnitude_mean 1 2"] > 1.01 * values["magnitude_mean 1 2"]


@pytest.mark.parametrize("name", ["brown_normalized", "portilla_simoncelli"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_round_off_has_no_correlations(name, dtype):
    y, x = np.indices((128, 96))
    for image in (np.full(x.shape, 0.3), np.zeros(x.shape), (x + y) % 2 * 0.7):
        values = measure(name, image.astype(dtype))
        assert (values.filter(like="correlation") == 0).all()
    grating = measure(name, (0.5 + 0.4 * np.sin(2 * np.pi * x / 6)).astype(dtype))
    assert (grating.filter(regex="(magnitude|orientation|scale)_(auto)?correlation") == 0).all()


def test_large_images_stay_accurate_in_float32(photos):
    image = np.tile(photos[2], (3, 3))
    values = measure("brown_normalized", image)
    assert_allclose(values, measure("brown_normalized", photos[2].astype(float)), 1e-4, 2e-5)
