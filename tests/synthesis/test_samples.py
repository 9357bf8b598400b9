"""Distinct samples, their seeds, and their files."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from sktexstats import (
    GazePooling,
    HeegerBergenSynthesizer,
    StatisticsSynthesizer,
    load_image,
    phase_scramble,
)
from sktexstats._utils import devices
from sktexstats.synthesis import remake, save_image


def assert_distinct(images):
    for first, second in combinations(images, 2):
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.4


def test_samples_are_distinct_and_each_is_what_it_would_be_alone(photos):
    target = photos[1, :128, :128]
    synthesizer = StatisticsSynthesizer(tol=0.1, random_state=0)
    results = synthesizer.sample(target, 3)
    assert all(result.converged for result in results)
    assert_distinct([result.image for result in results])
    assert_allclose([r.image for r in results], synthesizer.transform([target] * 3), atol=0.02)


@pytest.mark.parametrize("seed", [None, 0])
def test_a_repeated_target_gives_further_samples(photos, seed):
    images = [photos[1, :64, :64], photos[2, :64, :64]] + [photos[1, :64, :64].copy()] * 2
    assert_distinct(StatisticsSynthesizer(tol=0.5, random_state=seed).transform(images))
    assert_distinct(HeegerBergenSynthesizer(n_iter=1, random_state=seed).transform(images))
    assert_distinct(phase_scramble(images, random_state=seed))


def test_repeats_are_told_apart_across_chunks(photos):
    made = HeegerBergenSynthesizer(n_iter=1, random_state=0).transform([photos[1, :64, :64]] * 25)
    assert len(np.unique(made, axis=0)) == 25


def test_a_seed_gives_one_image_whatever_the_device_has_room_for(photos, monkeypatch):
    synthesizer = StatisticsSynthesizer(tol=0.1, random_state=0)
    first = synthesizer.synthesize(photos[1, :128, :128]).image
    monkeypatch.setattr(devices, "_CPU_BATCH_PIXELS", 5000)
    assert_array_equal(synthesizer.synthesize(photos[1, :128, :128]).image, first)


@pytest.mark.parametrize("shape", [(64, 64), (65, 37), (1, 8)])
def test_phase_scramble_keeps_each_amplitude_and_the_cross_spectrum(colored, shape):
    image = colored[: shape[0], : shape[1]].astype(float)
    (noise,) = phase_scramble([image], color=True, random_state=0)
    before, after = (np.fft.fft2(x, axes=(0, 1)) for x in (image, noise))
    assert_allclose(after * after[..., :1].conj(), before * before[..., :1].conj(), atol=1e-7)
    assert_allclose(noise.mean((0, 1)), image.mean((0, 1)))
    assert not np.allclose(noise, image, atol=1e-3)


@pytest.mark.parametrize("unit", [1, 4000, 1e20])
def test_noise_in_range_keeps_the_spectrum_that_clipping_loses(photos, unit):
    image = (unit * (np.dstack(photos[[1, 2, 2], :65, :96]) * 1.8 - 0.4).clip(0, 1)).astype("f4")
    plain, fitted = (
        phase_scramble([image], color=True, in_range=flag, random_state=0)[0]
        for flag in (False, True)
    )
    assert fitted.dtype == image.dtype
    high = max(image.max(), 1)
    assert plain.min() < 0 <= fitted.min() <= fitted.max() <= high
    wanted, clipped, found = (
        np.abs(np.fft.fft2(x.astype(float) - image.mean((0, 1)), axes=(0, 1)))
        for x in (image, plain.clip(0, high), fitted)
    )
    assert np.linalg.norm(found - wanted) < 0.01 * np.linalg.norm(wanted)
    assert np.linalg.norm(clipped - wanted) > 0.05 * np.linalg.norm(wanted)
    assert_distinct([image - image.mean((0, 1)), fitted - image.mean((0, 1))])


def test_noise_in_range_at_no_contrast_and_at_full_contrast(photos):
    assert_array_equal(phase_scramble([np.ones((9, 9))], in_range=True), 1)
    with pytest.warns(ConvergenceWarning, match="Image 0 has too much contrast"):
        phase_scramble([photos[2, :64, :64] > 0.5], in_range=True, random_state=0)


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3)])
@pytest.mark.parametrize(("deep", "n_levels"), [(False, 255), (True, 65535)])
def test_a_saved_image_is_rounded_but_never_clipped(tmp_path, shape, deep, n_levels):
    image, file = np.random.default_rng(0).random(shape), tmp_path / "new/a.png"
    save_image(image, file, deep=deep)
    with pytest.raises(ValueError, match="beyond"):
        save_image(image + 1, file)
    found = load_image(file, color=len(shape) == 3)
    assert_allclose(found, np.rint(image * n_levels) / n_levels, atol=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"random_state": np.random.RandomState(0), "output_shape": np.array([64, 128])},
        {"pooling": GazePooling(np.array([10, 10]), 1.0), "include": pd.Index(["pixel"])},
        {"initial_image": "white", "statistics": "brown", "boundary": "reflect"},
    ],
)
def test_a_saved_sample_is_made_again(photos, tmp_path, parameters):
    target = photos[1, :64, :64]
    result = StatisticsSynthesizer(tol=0.3, **parameters).sample(target, 2)[1]
    record = result.save(tmp_path / "sample.tif")
    assert_array_equal(load_image(tmp_path / "sample.tif"), result.image)
    assert json.loads(record.read_text())["group_errors"] == result.group_errors.to_dict()
    assert_array_equal(remake(record, target).image, result.image)
    for other, message in ((None, "Pass the target"), (target[::-1], "not those")):
        with pytest.raises(ValueError, match=message):
            remake(record, other)


@pytest.mark.parametrize(
    ("gain", "offset", "name"),
    [(0.002, 0, "a.png"), (255, 0, "a.png"), (1, -0.5, "a.jpg"), (0.003, 0.5, "a.bmp")],
)
def test_a_format_that_cannot_hold_the_image_is_refused(photos, tmp_path, gain, offset, name):
    result = StatisticsSynthesizer(tol=0.5).synthesize(gain * photos[1, :64, :64] + offset)
    with pytest.raises(ValueError, match="TIFF"):
        result.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("n_bands", "name"), [(1, "a.tif"), (3, "a.png"), (4, "a.tif")])
def test_bands_and_depth_are_kept(tmp_path, n_bands, name):
    target = np.random.default_rng(0).random((64, 64, n_bands), np.float32)
    result = StatisticsSynthesizer(color="bands", tol=1e9).synthesize(target)
    result.save(tmp_path / name)
    assert_allclose(load_image(tmp_path / name, color="bands"), result.image, atol=1e-5)


def test_the_target_is_never_overwritten(photos, tmp_path):
    file = tmp_path / "a.webp"
    first = StatisticsSynthesizer(tol=1e9).synthesize(photos[1, :64, :64])
    first.save(file)
    with pytest.raises(ValueError, match="made from"):
        StatisticsSynthesizer(tol=1e9).synthesize(file).save(file)
    assert_allclose(load_image(file), first.image, atol=0.51 / 255)
