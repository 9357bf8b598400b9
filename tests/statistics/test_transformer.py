import pickle

import numpy as np
import pytest
import torch
from helpers import SETS, assert_close
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from sktexstats import (
    GazePooling,
    GridPooling,
    SteerableStatsTransformer,
    extract_crop_statistics,
    extract_image_statistics,
    make_crops,
)
from sktexstats._utils.cache import constants
from sktexstats.statistics import TextureStatistics


def test_the_comparison_notices_a_change_in_any_column(photos, statistics):
    transformer = SteerableStatsTransformer(statistics, n_scales=3, neighborhood_width=3)
    values = transformer.transform(photos[2:, :128, :128])[0]
    for column in np.flatnonzero(np.abs(values) > (0 if statistics == "brown" else 1e-3)):
        changed = values.copy()
        changed[column] *= 1.2
        with pytest.raises(AssertionError):
            assert_close(changed, values, transformer)


def test_mixed_sizes_keep_their_order_at_any_batch_size(photos, statistics):
    shapes = [(64, 64), (65, 65), (200, 200), (64, 64), (321, 481), (65, 65)]
    images = [photos[i % 3, :h, :w] for i, (h, w) in enumerate(shapes)]
    transformer = SteerableStatsTransformer(statistics)
    values = transformer.transform(images)
    assert np.isfinite(values).all()
    assert_close(values, [transformer.transform([image])[0] for image in images], transformer)
    assert_close(values, clone(transformer).set_params(batch_size=1).transform(images), transformer)


@given(st.sampled_from(SETS), st.integers(64, 150), st.integers(64, 150), st.sampled_from("fd"))
def test_a_mask_of_ones_is_no_mask(statistics, height, width, dtype):
    image = np.random.default_rng(height).random((height, width)).astype(dtype)
    transformer = SteerableStatsTransformer(statistics)
    values = transformer.transform_regions(image, np.ones(image.shape, bool))
    assert values.dtype == dtype
    assert_close(values, transformer.transform([image]), transformer)


def test_estimator_interface(photos):
    transformer = SteerableStatsTransformer().set_params(n_scales=3, n_orientations=6)
    images = photos[:, :64, :64]
    values = make_pipeline(transformer).transform(images)
    assert values.shape[1] == len(transformer.get_feature_names_out()) == 195
    assert_array_equal(pickle.loads(pickle.dumps(clone(transformer))).transform(images), values)
    assert not [name for name in vars(transformer.fit(images)) if name.endswith("_")]


@pytest.mark.parametrize(
    "parameters",
    [
        {"statistics": "other"},
        {"n_scales": 0},
        {"n_orientations": 2.5},
        {"neighborhood_width": 0},
        {"batch_size": "big"},
        {"pooling": 64},
        {"color": "rgb"},
        {"boundary": "mirror"},
        {"nan_policy": "drop"},
        {"include": "nothing"},
        {"device": "tpu"},
        {"device": "cuda:99"},
    ],
)
def test_bad_parameters_are_named(photos, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        SteerableStatsTransformer(**parameters).fit(photos)


def test_each_half_is_nearest_to_its_own_texture(photos, statistics):
    first, second = photos[0, :256], photos[2, :256]
    labels = np.tile(np.arange(512) // 256, (256, 1))
    transformer = SteerableStatsTransformer(statistics)
    halves = transformer.transform_regions(np.where(labels, second, first), labels=labels)
    wholes = transformer.transform([first[:, :256], second[:, 256:]])
    nearest = np.abs(halves[:, None] - wholes).argmin(axis=1)
    assert (nearest[0] == 0).mean() > 0.75
    assert (nearest[1] == 1).mean() > 0.75


def test_mask_forms_agree(photos):
    image, labels = photos[1, :100, :130], np.tile(np.arange(130) // 50 * 3 - 1, (100, 1))
    transformer = SteerableStatsTransformer("herrera_esposito")
    regions = transformer.transform_regions
    masks = np.stack([labels == label for label in (-1, 2, 5)])
    expected = regions(image, labels)
    for form in (masks, list(masks), 7 * masks, 1e-60 * masks, torch.tensor(masks)):
        assert_close(regions(image, form), expected, transformer)
    assert_close(regions(image, masks[1]), expected[1:2], transformer)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.zeros((64, 64)), "mask 1 is empty"),
        (np.ones((64, 65)), r"mask 1 has the shape \(64, 65\)"),
        (np.eye(64), "'mask 1' is too small .* 64 pixels.* 256"),
        (-np.ones((64, 64)), "mask 1 must hold"),
        (np.full((64, 64), np.nan), "mask 1 must hold"),
    ],
)
def test_bad_masks_are_named(photos, mask, message):
    with pytest.raises(ValueError, match=message):
        SteerableStatsTransformer().transform_regions(
            photos[0, :64, :64], [np.ones((64, 64)), mask]
        )


@given(
    st.integers(64, 260),
    st.integers(64, 260),
    st.floats(0, 0.999),
    st.floats(0, 0.999),
    st.floats(0.2, 1),
    st.integers(16, 100),
    st.sampled_from([0, 0.25, 0.5, 0.75]),
)
def test_windows_sum_to_one_and_can_be_measured(height, width, y, x, scaling, size, overlap):
    for pooling in (GazePooling((int(y * height), x * width), scaling), GridPooling(size, overlap)):
        total = np.zeros((height, width))
        for window in pooling.windows((height, width)):
            total[window.box] += window.weights
            assert np.count_nonzero(window.weights) >= 256
        assert_allclose(total, 1, atol=1e-5)


def test_gaze_windows_are_smooth_grow_outward_and_are_stored_small():
    windows = GazePooling((256, 256)).windows((512, 512))
    areas = [w.weights.sum() for w in windows if w.name.endswith("angle 0")]
    assert (np.diff(areas[:3]) > 0).all()
    assert max(np.abs(np.diff(w.weights)).max() for w in windows) < 0.4
    assert sum(w.weights.size for w in windows) < 8 * 512**2 < len(windows) * 512**2 / 10


@pytest.mark.parametrize("pooling", [GridPooling(48), GazePooling((30, 70))])
def test_pooling_equals_its_windows_as_masks(photos, statistics, pooling):
    images = photos[:2, :100, :128]
    transformer = SteerableStatsTransformer(statistics, pooling=pooling)
    with pytest.raises(NotFittedError):
        transformer.transform(images)
    table = transformer.set_output(transform="pandas").fit_transform(images)
    info = transformer.get_feature_info()
    assert table.columns.is_unique
    assert table.columns.tolist() == info.index.tolist()
    for window in pooling.windows((100, 128))[::5]:
        mask = np.zeros((100, 128))
        mask[window.box] = window.weights
        plain = SteerableStatsTransformer(statistics)
        expected = plain.transform_regions(images[1], mask)[0]
        assert_close(table.loc[1, info["region"] == window.name], expected, plain)
    with pytest.raises(ValueError, match="Image 0 has the shape .* pooling was fitted"):
        transformer.transform(photos[:1, :128, :128])


def test_pooling_follows_set_params(photos):
    transformer = SteerableStatsTransformer(pooling=GridPooling(64))
    assert transformer.fit_transform(photos[:1, :128, :128]).shape == (1, 9 * 150)
    transformer.set_params(pooling__overlap=0)
    with pytest.raises(ValueError, match="pooling has changed since fit"):
        transformer.transform(photos[:1, :128, :128])
    assert transformer.fit_transform(photos[:1, :128, :128]).shape == (1, 4 * 150)


@pytest.mark.parametrize("pooling", [None, GridPooling(12)])
def test_gradients_equal_finite_differences(statistics, pooling):
    images = torch.tensor(np.random.default_rng(0).random((2, 17, 20)), requires_grad=True)
    module = TextureStatistics(statistics, n_scales=2, pooling=pooling)
    assert torch.autograd.gradcheck(module, images, fast_mode=True)


def test_float32_gradient_equals_float64(photos, statistics):
    gradients = []
    for dtype in (torch.float32, torch.float64):
        image = torch.tensor(photos[2, :96, :131], dtype=dtype, requires_grad=True)
        TextureStatistics(statistics)(image).square().sum().backward()
        gradients.append(image.grad)
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


def test_degenerate_images_have_finite_values_and_gradients(statistics):
    y, x = np.indices((64, 64))
    patterns = np.float32([0 * x, 0 * x + 0.3, (x + y) % 2, np.sin(x * np.pi / 4), x // 8 % 2])
    with torch.inference_mode():  # Constants cached here must still serve a gradient.
        TextureStatistics(statistics)(torch.tensor(patterns))
    images = torch.tensor(patterns, requires_grad=True)
    values = TextureStatistics(statistics)(images)
    values.sum().backward()
    assert values.isfinite().all()
    assert images.grad.isfinite().all()


@pytest.mark.parametrize("pooling", [None, GazePooling((40, 40))])
def test_meta_device(statistics, pooling):
    images = torch.empty(2, 100, 96, device="meta", requires_grad=True)
    TextureStatistics(statistics, pooling=pooling)(images).sum().backward()
    assert images.grad.shape == images.shape


def test_module_subset_survives_pickling(photos):
    image = torch.tensor(photos[0, :64, :64])
    module = TextureStatistics(include=["end_stop", "pixel_mean"], exclude="end_stop 1 1")
    module = pickle.loads(pickle.dumps(module))
    full = TextureStatistics()
    columns = full.get_feature_info().index.get_indexer(module.get_feature_info().index)
    assert len(columns) == 16
    assert_allclose(module(image), full(image)[columns], rtol=1e-5)


def test_streamed_crops_equal_stored_ones(textures):
    images = [*textures, *textures[:, :200], textures[0, :100], *textures[:4]]
    with pytest.warns(UserWarning, match="Skipped 1 of 53"):
        X, y = extract_crop_statistics(images, on_small="skip", random_state=0)
    with pytest.warns(UserWarning, match="Skipped 1 of 53"):
        crops, expected_y = make_crops(images, on_small="skip", random_state=0)
    assert_array_equal(y, expected_y)
    assert_close(X, SteerableStatsTransformer().transform(crops), SteerableStatsTransformer())


def test_an_image_whose_crops_overflow_is_named(textures):
    images = [textures[0], 1e20 * textures[1], textures[2]]
    with pytest.raises(ValueError, match="crops of Image 1"):
        extract_crop_statistics(images)
    with pytest.warns(UserWarning, match="crops of Image 1"):
        assert extract_crop_statistics(images, on_error="skip")[1].tolist() == [0] * 5 + [2] * 5


def test_unreadable_files_can_be_skipped(texture_folder):
    files = sorted(texture_folder.rglob("*.png"))
    files[1].write_bytes(b"")
    with pytest.raises(ValueError, match=files[1].name):
        extract_image_statistics(files)
    with pytest.warns(UserWarning, match=files[1].name):
        table = extract_image_statistics(files, on_error="skip")
    assert table.index.tolist() == [0, *range(2, 10)]
    transformer = SteerableStatsTransformer()
    assert_close(table.loc[2], transformer.transform(files[2:3])[0], transformer)


@pytest.mark.parametrize("fault", ["broken", "small", "other shape"])
def test_a_bad_first_file_is_skipped_under_pooling(texture_folder, fault):
    files = sorted(texture_folder.rglob("*.png"))
    if fault == "broken":
        files[0].write_bytes(b"")
    else:
        Image.new("L", (20, 20) if fault == "small" else (200, 300), 99).save(files[0])
    transformer = SteerableStatsTransformer(pooling=GridPooling(256))
    with pytest.warns(UserWarning, match=f"(?s)Skipped 1 of 10.*{files[0].name}"):
        table = extract_image_statistics(files, transformer, on_error="skip")
    assert table.index.tolist() == list(range(1, 10))


@pytest.mark.parametrize("scale", [1e-9, 3e-15, 1e-30, 1e7])
@pytest.mark.parametrize("name", SETS[1:])
def test_correlations_are_the_same_at_any_scale(photos, name, scale):
    image, transformer = photos[2, :96, :128], SteerableStatsTransformer(name)
    unitless = transformer.get_feature_info()["kind"].isin(["correlation", "shape"]).to_numpy()
    plain, scaled = transformer.transform([image, np.float32(scale) * image])
    assert_allclose(scaled[unitless], plain[unitless], rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("color", [False, True, "bands"])
def test_each_column_carries_its_power_of_the_unit(colored, oriented, color):
    """A wrong degree in a table would scale a column by a power of two, and not of three."""
    image = colored[:64, :80].astype(float)
    transformer = SteerableStatsTransformer(oriented, color=color)
    plain, scaled = transformer.fit_transform([image, 3 * image])
    powers = np.log(scaled[plain != 0] / plain[plain != 0]) / np.log(3)
    assert_allclose(powers, powers.round(), atol=1e-6)


@pytest.mark.parametrize("setting", ["autocast", "device", "dtype"])
@pytest.mark.parametrize("pooling", [None, GridPooling(50)])
def test_torchs_global_settings_change_nothing(colored, statistics, ambient, setting, pooling):
    def measure(side):
        images = torch.tensor(colored[:side, :101].transpose(2, 0, 1), device="cpu")
        module = TextureStatistics(statistics, color=True, boundary="reflect", pooling=pooling)
        values = module(images.requires_grad_())
        values.sum().backward()
        return values.detach(), images.grad

    side = 70 + len(setting)  # A size of its own, so that no constant is in the cache.
    with ambient(setting):
        found = measure(side)
    constants.clear()
    for result, expected in zip(found, measure(side), strict=True):
        assert_array_equal(result, expected)


def test_half_precision_is_measured_in_float32(photos):
    image = torch.tensor(photos[0, :64, :64]).bfloat16()
    assert_array_equal(TextureStatistics()(image), TextureStatistics()(image.float()))


def test_extraction_calls_a_subclasss_transform(textures):
    class Doubling(SteerableStatsTransformer):
        def transform(self, X):
            return 2 * super().transform(X)

    for extract in (
        extract_image_statistics,
        lambda *a: extract_crop_statistics(*a, flip=False)[0],
    ):
        assert_allclose(extract(textures[:2], Doubling()), 2 * extract(textures[:2]), rtol=1e-5)
