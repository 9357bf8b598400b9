"""Masks and label images in the forms that users have, and missing pixels."""

from functools import partial

import numpy as np
import pytest
import tifffile
import torch
from helpers import assert_close
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn import config_context

from sktexstats import (
    GridPooling,
    HeegerBergenSynthesizer,
    StatisticsSynthesizer,
    SteerableStatsTransformer,
    extract_crop_statistics,
    load_image,
    make_crops,
)

y, x = np.indices((100, 120))
DISC, LABELS = np.hypot(y - 40, x - 50) < 30, x // 40
METER = SteerableStatsTransformer("herrera_esposito")


@pytest.fixture
def image(photos):
    return photos[2, :100, :120]


def test_a_mask_in_any_form_is_one_row(image, tmp_path):
    picture = Image.fromarray(DISC)
    files = {"1.png": "1", "grey.tif": "L", "rgb.png": "RGB", "rgba.png": "RGBA", "p.gif": "P"}
    for name, mode in files.items():
        picture.convert(mode).save(tmp_path / name)
    tifffile.imwrite(tmp_path / "min_is_white.tif", DISC)
    forms = [
        *(DISC[..., None], tmp_path / "min_is_white.tif"),
        *(np.uint8(255 * DISC), DISC.astype(int), np.uint16(65535 * DISC), 255.0 * DISC),
        *(torch.tensor(DISC).long(), np.ma.array(np.ones(DISC.shape), mask=~DISC), picture),
        Image.fromarray(np.uint8(DISC[..., None] * [200, 0, 0])),
        *(tmp_path / name for name in files),
        str(tmp_path / "1.png"),
    ]
    expected = METER.transform_regions(image, DISC)
    assert len(expected) == 1
    for form in forms:
        assert_array_equal(METER.transform_regions(image, form), expected)
        assert_array_equal(METER.transform_regions(image, [form]), expected)
    with pytest.raises(ValueError, match="mask 0 is empty"):
        METER.transform_regions(image, np.zeros(DISC.shape, np.uint8))


def test_a_soft_edge_weights_one_region(image, tmp_path):
    soft = np.uint8(np.rint(gaussian_filter(255.0 * DISC, 1.5)))
    assert_close(
        METER.transform_regions(image, soft), METER.transform_regions(image, soft / 255), METER
    )
    Image.fromarray(DISC).convert("L").save(tmp_path / "a.jpg")
    ((mean, *_),) = METER.transform_regions(image, tmp_path / "a.jpg")
    assert mean == pytest.approx(image[DISC].mean(), rel=0.01)


def test_labels_are_never_taken_for_weights(image, tmp_path):
    Image.fromarray(np.uint8(LABELS)).save(tmp_path / "a.png")
    spread = np.uint8(LABELS * 127.5)
    for form in (
        1.0 * LABELS,
        [LABELS],
        [spread],
        [tmp_path / "a.png"],
        load_image(tmp_path / "a.png"),
    ):
        with pytest.raises(ValueError, match="labels="):
            METER.transform_regions(image, form)
    expected = METER.transform_regions(image, [label == LABELS for label in range(3)])
    palette = Image.fromarray(np.uint8(LABELS)).convert("P")
    palette.putpalette([9, 9, 9, 5, 0, 0, 0, 0, 0])
    colors = Image.fromarray(np.uint8([[0, 0, 9], [0, 9, 0], [9, 0, 0]])[LABELS])
    for form in (LABELS, 0.5 * LABELS, spread, tmp_path / "a.png", palette, colors):
        assert_array_equal(METER.transform_regions(image, labels=form), expected)


def test_labels_index_the_rows_and_small_ones_can_be_skipped(image):
    labels = np.where(x + y < 5, 3, 10 * LABELS).astype(float)
    labels[-20:, -20:] = np.nan
    with pytest.raises(ValueError, match="'label 3.0' is too small"):
        METER.transform_regions(image, labels=labels)
    with config_context(transform_output="pandas"):
        table = METER.transform_regions(image, labels=labels, on_small="skip")
    assert table.columns.tolist() == METER.get_feature_names_out().tolist()
    assert table.isna().all(axis=1).to_dict() == {0: False, 3: True, 10: False, 20: False}
    assert table.loc[20, "pixel_mean"] == pytest.approx(image[labels == 20].mean())
    framed = SteerableStatsTransformer().set_output(transform="pandas")
    rows = framed.transform_regions(image, [DISC, x < 0], on_small="skip")
    assert rows["pixel_mean"].isna().to_dict() == {0: False, 1: True}


@pytest.mark.parametrize("color", [False, True])
def test_hidden_values_play_no_part(colored, statistics, color):
    image, hole = colored[:100, :120], DISC[..., None] & [True, False, False]
    transformer = SteerableStatsTransformer(statistics, color=color, nan_policy="omit")
    expected = transformer.transform([np.where(hole, np.nan, image)])
    transformer.set_params(nan_policy="raise")
    for value in (-9999, np.nan, np.inf):
        masked = np.ma.array(np.where(hole, np.float32(value), image), mask=hole)
        assert_array_equal(transformer.transform([masked]), expected)
    mixed = transformer.transform(np.ma.stack([image, masked]))
    assert_array_equal(mixed, [*transformer.transform([image]), *expected])
    assert_array_equal(transformer.transform_regions(masked, x >= 0), expected)
    assert_close(
        transformer.transform_regions(np.where(hole, np.nan, image), ~DISC), expected, transformer
    )
    with pytest.raises(ValueError, match="NaN inside mask 0"):
        transformer.transform_regions(np.where(hole, np.nan, image), x < 60)
    if not color:
        assert expected[0, 0] == pytest.approx((image @ [0.299, 0.587, 0.114])[~DISC].mean())


@pytest.mark.parametrize("block", [np.s_[:, :171], np.s_[108:404, 108:404], np.s_[216:, 216:]])
def test_energies_survive_a_missing_third(photos, statistics, block):
    hole = np.zeros((512, 512), bool)
    hole[block] = True
    energies = SteerableStatsTransformer(statistics).get_feature_info().query("kind == 'energy'")
    transformer = SteerableStatsTransformer(statistics, include=energies.index)
    for photo in photos:
        found = transformer.transform([np.ma.array(photo, mask=hole)])
        assert_allclose(found, transformer.transform_regions(photo, ~hole), rtol=0.1)


def test_fine_energies_survive_dead_pixels(photos):
    dead = np.random.default_rng(0).random((256, 256)) < 0.1
    transformer = SteerableStatsTransformer(include=["bandpass_variance", "magnitude_mean 1 0"])
    for photo in photos[:, :256, :256]:
        found = transformer.transform([np.ma.array(photo, mask=dead)])
        assert_allclose(found, transformer.transform_regions(photo, ~dead), rtol=0.04)


def test_windows_without_pixels_are_nan(image):
    transformer = SteerableStatsTransformer(include="pixel_mean", pooling=GridPooling(60, 0))
    (row,) = transformer.fit_transform([np.ma.array(image, mask=x < 60)])
    assert np.isnan(row).tolist() == [True, False, True, False]
    with pytest.raises(ValueError, match="Too much of Image 0 is missing"):
        METER.transform([np.ma.array(image, mask=x + y > 9)])


def test_crops_keep_their_gaps_and_synthesis_refuses_them(image):
    masked = np.ma.array(np.where(DISC, -9999, image), mask=DISC)
    crops, _ = make_crops([masked], size=80, random_state=0)
    X, _ = extract_crop_statistics([masked], size=80, random_state=0)
    assert_allclose(X["pixel_mean"], crops.mean(axis=(1, 2)), rtol=1e-5)
    assert X["pixel_mean"].min() > 0
    for synthesizer in (HeegerBergenSynthesizer(), StatisticsSynthesizer()):
        with pytest.raises(ValueError, match="Image 0 has missing pixels"):
            synthesizer.transform([masked])


@pytest.mark.parametrize("color", [False, True])
def test_gaps_stay_gaps_under_a_preprocess_that_drops_the_mask(colored, color):
    image = colored[:200, :240] if color else colored[:200, :240, 0].copy()
    hole = np.broadcast_to((np.indices((200, 240))[1] < 60).T, image.T.shape).T
    masked = np.ma.array(np.where(hole, -9999, image), mask=hole)
    blur = partial(gaussian_filter, sigma=1, axes=(0, 1))
    transformer = SteerableStatsTransformer(
        "invariant", color=color, include=["sparsity 1", "energy 1"]
    )
    extract = partial(extract_crop_statistics, transformer=transformer, flip=False)
    found = extract([masked], preprocess=blur)[0]
    assert_allclose(found, extract([np.ma.array(blur(image), mask=hole)])[0], atol=0.02)

    # A function that keeps the mask may move it, and one that loses it must keep the size.
    for move in (lambda x: x[:, ::-1], lambda x: x[::-1, 70:]):
        assert_array_equal(extract([masked], preprocess=move)[0], extract([move(masked)])[0])
    with pytest.raises(ValueError, match="Image 0 has missing pixels.*masked array"):
        extract([masked], preprocess=lambda x: np.asarray(x)[10:])
