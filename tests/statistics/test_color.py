"""Colour and bands, against the authors' values and against grey measurements."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import assert_close
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import sktexstats as sk
from sktexstats import GridPooling, SteerableStatsTransformer, studies
from sktexstats.pyramid import SteerablePyramid
from sktexstats.statistics import TextureStatistics

REFERENCE = dict(np.load(Path(__file__).parents[1] / "data" / "brown_color.npz"))
MIX = np.array([[0.2889, 0.65135, 0.0592], [-0.7376, 0.5844, 0.152], [0.2648, 0.52255, -0.7852]])


@pytest.mark.parametrize("name", [key[6:] for key in REFERENCE if key.startswith("image_")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_brown_equals_the_authors(name, dtype):
    image = (REFERENCE[f"image_{name}"] / 255).astype(dtype)
    (values,) = SteerableStatsTransformer(color=True).transform([image])
    assert_allclose(values, REFERENCE[f"stats_{name}"], rtol=1e-4, atol=2e-8)


def test_each_channel_has_the_grey_table(colored, oriented):
    image, grey = colored[:70, :99].astype(float), SteerableStatsTransformer(oriented)
    mask = np.random.default_rng(0).random((70, 99))
    channels = np.moveaxis(image @ MIX.T, 2, 0)
    in_color = SteerableStatsTransformer(oriented, color=True)
    expected = grey.transform(channels)
    (values,) = in_color.transform([image])
    assert len(values) == expected.size + 3 * 37
    assert_close(values[: expected.size].reshape(3, -1), expected, grey, 1e-7)
    expected = np.concatenate([grey.transform_regions(channel, mask) for channel in channels])
    assert_close(
        in_color.transform_regions(image, mask)[0, : expected.size].reshape(3, -1),
        expected,
        grey,
        1e-7,
    )
    as_bands = SteerableStatsTransformer(oriented, color="bands").fit_transform([image @ MIX.T])
    assert_close(as_bands, [values], in_color, 1e-7)


@pytest.mark.parametrize("name", ["brown_normalized", "portilla_simoncelli"])
def test_cross_terms_are_pearsons_whatever_the_bands_units(colored, photos, name):
    image = np.dstack([colored[:64, :96], photos[0, :64, :96], photos[1, :64, :96]])
    transformer = SteerableStatsTransformer(name, color="bands").set_output(transform="pandas")
    row = transformer.fit_transform([image * np.float32([1, 1e-9, 1, 1e6, 1])]).loc[0]
    assert len(row) == 5 * (150 if name == "brown_normalized" else 710) + 10 * 37
    bands = SteerablePyramid()(torch.tensor(image.transpose(2, 0, 1)).double()).bands[1][:, 2]
    for group, planes in (("color_magnitude", bands.abs()), ("color_phase", bands.real)):
        expected = np.corrcoef(planes.flatten(1))
        for a, b in ((0, 1), (1, 3), (2, 4)):
            assert row[f"{group} 2 2 (band_{a}, band_{b})"] == pytest.approx(
                expected[a, b], abs=1e-5
            )


def test_a_grey_picture_in_three_channels(photos, statistics):
    transformer = SteerableStatsTransformer(statistics, color=True)
    image = photos[0, :64, :64]
    values = transformer.transform([image, np.dstack([image] * 3), np.zeros((64, 64, 3), "f4")])
    assert np.isfinite(values).all()
    assert_array_equal(values[0], values[1])
    assert values[
        0, transformer.get_feature_names_out() == "pixel_mean red_green"
    ] == pytest.approx(MIX[1].sum() * image.mean())


def test_bands_are_counted_in_fit(colored):
    transformer, image = SteerableStatsTransformer(color="bands"), colored[:64, :64]
    with pytest.raises(NotFittedError):
        transformer.transform([image])
    assert transformer.fit([image[..., :2]]).n_bands_ == 2
    with pytest.raises(ValueError, match="Image 0 has 3 band.* earlier images have 2"):
        transformer.transform([image])
    assert transformer.fit_transform([image[..., 0]]).shape == (1, 150)
    with pytest.raises(ValueError, match="up to 16 bands"):
        transformer.fit([np.zeros((64, 64, 17))])
    with pytest.raises(ValueError, match=r"\(\.\.\., 3, h, w\)"):
        TextureStatistics(color=True)(torch.zeros(2, 64, 64))


@pytest.mark.parametrize("pooling", [None, GridPooling(12)])
@pytest.mark.parametrize("boundary", ["wrap", "zero", "reflect"])
def test_gradients_equal_finite_differences(statistics, pooling, boundary):
    images = torch.tensor(np.random.default_rng(0).random((2, 3, 17, 20)), requires_grad=True)
    module = TextureStatistics(
        statistics, n_scales=2, color=True, boundary=boundary, pooling=pooling
    )
    assert torch.autograd.gradcheck(module, images, fast_mode=True)


def test_crops_in_colour(colored):
    images = [colored[:100, :90], colored[200:300, :100]]
    crops, _ = sk.make_crops(images, size=64, color=True, random_state=0)
    transformer = SteerableStatsTransformer(color=True)
    for settings in (
        {"color": True},
        {"transformer": transformer},
        {"transformer": make_pipeline(transformer)},
    ):
        X, _ = sk.extract_crop_statistics(images, size=64, random_state=0, **settings)
        assert_close(X, transformer.transform(crops), transformer)


def test_a_ranking_finds_the_channel_that_tells_images_apart():
    rng = np.random.default_rng(0)
    channels = 0.03 * rng.normal(size=(16, 128, 128, 3))
    channels[..., 2] *= rng.uniform(0.3, 3, (16, 1, 1))
    result = studies.ranking_study(
        channels @ np.linalg.inv(MIX).T,
        color=True,
        transformer=SteerableStatsTransformer("brown_normalized"),
        selector=sk.ContrastiveStatSelector(max_epochs=200),
        size=64,
        n_runs=1,
        check_scale=False,
        random_state=0,
    )
    assert (result.ranking["channel"][:10] == "blue_yellow").all()


@pytest.mark.parametrize("color", [True, "bands"])
def test_synthesis_matches_the_channels_and_their_relations(colored, color):
    target = colored[:96, :96]
    synthesizer = sk.StatisticsSynthesizer(
        color=color, boundary="reflect", tol=0.02, random_state=0
    )
    result = studies.ablation_study(
        [target], statistics="brown_normalized", groups=[], synthesizer=synthesizer, random_state=0
    )
    image = result.images["Image 0"]["all"]
    assert result.errors.filter(like="color_").to_numpy().max() < 0.1
    assert_allclose(image.mean((0, 1)), target.mean((0, 1)), atol=0.02)
    assert_allclose(*(np.corrcoef(x.reshape(-1, 3).T) for x in (image, target)), atol=0.1)
    assert abs(np.corrcoef(image[..., 0].ravel(), target[..., 0].ravel())[0, 1]) < 0.2
