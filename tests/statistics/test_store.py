"""Stored work is reused only where nothing that it depends on has changed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.preprocessing import FunctionTransformer

from sktexstats import (
    StatisticsSynthesizer,
    SteerableStatsTransformer,
    extract_crop_statistics,
    extract_image_statistics,
    studies,
)
from sktexstats.statistics import TextureStatistics

GAIN = 1


def brighten(image):
    return GAIN * image


@pytest.fixture
def extract(tmp_path, monkeypatch):
    """Returns the crops' means, and whether any statistic was computed."""
    calls, forward = [], TextureStatistics.forward
    monkeypatch.setattr(TextureStatistics, "forward", lambda *a: calls.append(1) or forward(*a))

    def means(images, **settings):
        calls.clear()
        X, _ = extract_crop_statistics(images, memory=tmp_path, **{"random_state": 0, **settings})
        return X["pixel_mean"].to_numpy(), bool(calls)

    return means


def test_settings_and_files(texture_folder, extract):
    files = sorted(texture_folder.rglob("*.png"))
    assert [extract(files)[1], extract(files)[1]] == [True, False]
    assert extract(files, random_state=1)[1]
    assert extract(files, transformer=SteerableStatsTransformer(n_scales=3))[1]
    Image.new("L", (256, 256), 255).save(files[0])
    assert extract(files)[0][0] == 1


def test_a_users_preprocessing_is_run_again(textures, extract, monkeypatch):
    plain, _ = extract(textures[:3], preprocess=brighten)
    assert not extract(textures[:3], preprocess=brighten)[1]
    monkeypatch.setitem(brighten.__globals__, "GAIN", 2)
    assert_allclose(extract(textures[:3], preprocess=brighten)[0], 2 * plain)
    for gain in (3, 4):
        found, _ = extract(textures[:3], preprocess=lambda image, gain=gain: gain * image)
        assert_allclose(found, gain * plain, rtol=1e-6)


def test_a_users_transformer_is_run_again(textures, extract):
    for gain in (1, 2):
        transformer = FunctionTransformer(
            lambda crops, gain=gain: np.full((len(crops), 1), gain),
            feature_names_out=lambda *_: ["pixel_mean"],
        )
        assert (extract(textures[:3], transformer=transformer)[0] == gain).all()


def test_masks_and_pixels_of_arrays(textures, extract):
    image = np.ma.array(textures[0], mask=textures[0] > 0.6, copy=True)
    dark = extract([image])[0]
    image.mask = ~image.mask
    assert (extract([image])[0] > dark + 0.05).all()


def test_a_starting_images_file(photos, tmp_path):
    synthesizer = StatisticsSynthesizer(initial_image=str(tmp_path / "a.png"), max_iter=0)
    for pixels in np.uint8(255 * photos[:2, :64, :64]):
        Image.fromarray(pixels).save(tmp_path / "a.png")
        result = studies.ablation_study(
            photos[2:, :64, :64],
            groups=[],
            synthesizer=synthesizer,
            memory=tmp_path,
            random_state=0,
        )
        assert_allclose(result.images["Image 0"]["all"], pixels / 255, atol=1e-6)


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("can't allocate memory")])
def test_running_out_of_memory_loses_one_row_and_is_not_stored(
    photos, tmp_path, monkeypatch, error
):
    images, forward = [photos[0, :64], photos[1], photos[2, :64]], TextureStatistics.forward

    def cramped(module, batch):
        if batch.shape[-2] > 64:
            raise error
        return forward(module, batch)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="memory for Image 1"):
        patch.setattr(TextureStatistics, "forward", cramped)
        table = extract_image_statistics(images, on_error="skip", memory=tmp_path)
    assert table.index.tolist() == [0, 2]
    assert len(extract_image_statistics(images, on_error="skip", memory=tmp_path)) == 3
