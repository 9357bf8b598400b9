"""Maps: a window equals a mask, and tiles equal the whole."""

import pickle

import numpy as np
import pytest
import tifffile
from helpers import SETS, assert_close
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sktexstats import GridPooling, SteerableStatsTransformer
from sktexstats._core import _maps
from sktexstats.images import _raster
from sktexstats.statistics import _tiling


def as_masks(transformer, image, texture_map):
    """Measure the corner windows and some others as masks. Return their values in both."""
    shape, side, stride = texture_map.values.shape[:2], texture_map.window, texture_map.stride
    places = np.random.default_rng(0).integers(shape, size=(12, 2))
    places[:2] = (0, 0), np.subtract(shape, 1)
    masks = np.zeros((len(places), *image.shape[:2]), bool)
    for mask, (top, left) in zip(masks, places * stride, strict=True):
        mask[top : top + side, left : left + side] = True
    if transformer.boundary == "auto":
        transformer.set_params(boundary="reflect")
    expected = transformer.transform_regions(image, masks, on_small="skip")
    return texture_map.values[*places.T], expected


@given(
    st.sampled_from(SETS),
    st.sampled_from(["auto", "wrap", "zero"]),
    st.sampled_from([False, True, "bands"]),
    st.tuples(st.integers(64, 130), st.integers(64, 130)),
    st.integers(16, 64),
    st.integers(3, 40),
)
def test_a_window_equals_its_mask(colored, name, boundary, color, shape, window, stride):
    image = colored[: shape[0], : shape[1]].astype(float)
    transformer = SteerableStatsTransformer(name, boundary=boundary, color=color).fit([image])
    texture_map = transformer.transform_map(image, window, stride)
    assert texture_map.values.shape[:2] == tuple((side - window) // stride + 1 for side in shape)
    assert_close(*as_masks(transformer, image, texture_map), transformer, 1e-6)


def test_patches_of_windows_join_up(photos, statistics, monkeypatch):
    monkeypatch.setattr(_maps, "_PATCH_WINDOWS", (5, 9))
    image, transformer = photos[1, :150, :400], SteerableStatsTransformer(statistics)
    texture_map = transformer.transform_map(image)
    assert texture_map.values.dtype == np.float32
    assert_close(*as_masks(transformer, image, texture_map), transformer, 1e-3)


def test_a_faint_area_beside_a_bright_one_keeps_its_shape():
    image = np.random.default_rng(0).normal(0.9, 1e-4, (64, 192))
    image[:, :64] = 0
    transformer = SteerableStatsTransformer("portilla_simoncelli", include="order=pixel")
    texture_map = transformer.transform_map(image.astype(np.float32))
    assert_allclose(texture_map["pixel_kurtosis"][:, 8:], 3, atol=0.7)
    assert (texture_map["pixel_variance"][:, :5] == 0).all()


@pytest.mark.parametrize("name", ["brown", "invariant"])
def test_missing_pixels_are_left_out(photos, name):
    image = photos[0, :96, :128].astype(float)
    image[:40, :40] = image[70, 100] = np.nan
    transformer = SteerableStatsTransformer(name)
    with pytest.raises(ValueError, match="nan_policy='omit'"):
        transformer.transform_map(image)
    texture_map = transformer.set_params(nan_policy="omit").transform_map(image)
    assert np.isnan(texture_map.values[:2, :2]).all()
    assert np.isfinite(texture_map.values[2:, 2:]).all()
    assert_allclose(*as_masks(transformer, image, texture_map), rtol=1e-6, atol=1e-9)
    hidden = np.ma.array(np.nan_to_num(image, nan=-9999), mask=np.isnan(image))
    assert_array_equal(
        SteerableStatsTransformer(name).transform_map(hidden).values, texture_map.values
    )


@pytest.fixture
def in_tiles(monkeypatch):
    def shrink():
        monkeypatch.setattr(_tiling, "_WHOLE_BYTES", 0)
        monkeypatch.setattr(_tiling, "_TILE_BYTES", 10**7)
        monkeypatch.setattr(_tiling, "_BLOCK_VALUES", 1)

    return shrink


@pytest.mark.parametrize(
    ("name", "boundary", "color", "shape"),
    [
        ("brown", "zero", False, (400, 300)),
        ("brown_normalized", "wrap", False, (400, 300)),
        ("herrera_esposito", "auto", False, (110, 509)),
        ("invariant", "auto", True, (401, 303)),
    ],
)
def test_tiles_leave_no_seams_even_along_the_border(
    colored, in_tiles, name, boundary, color, shape
):
    image = colored[: shape[0], : shape[1]] + np.linspace(0, 1, shape[1], dtype="f")[:, None]
    transformer = SteerableStatsTransformer(name, n_scales=2, boundary=boundary, color=color)
    whole = transformer.transform_map(image, 32, 6).values
    in_tiles()
    errors = abs(transformer.transform_map(image, 32, 6).values - whole) / whole.std((0, 1))
    assert 0 < errors.mean(axis=2).max() < 0.02
    assert np.median(errors) < 0.005


def test_tiles_with_nothing_in_them(photos, in_tiles):
    image = photos[1, :400, :300] + np.float32(100)
    image[:210] = np.nan
    transformer = SteerableStatsTransformer("invariant", n_scales=2, nan_policy="omit")
    whole = transformer.transform_map(image, 32, 16).values
    in_tiles()
    tiled = transformer.transform_map(image, 32, 16).values
    assert_array_equal(np.isnan(tiled), np.isnan(whole))
    assert_allclose(tiled[15:], whole[15:], atol=0.03)
    with pytest.raises(ValueError, match="no pixel that is not missing"):
        transformer.transform_map(image[:200])


def test_files_and_mapped_arrays_over_the_size_limit(photos, in_tiles, monkeypatch, tmp_path):
    image = np.uint16(photos[2] * 65535)
    transformer = SteerableStatsTransformer(n_scales=1, include="magnitude_mean")
    in_tiles()
    expected = transformer.transform_map(image).values
    np.save(tmp_path / "large.npy", image)
    tifffile.imwrite(tmp_path / "large.tif", image)
    monkeypatch.setattr(_tiling, "_TILE_BYTES", 2 * 10**6)
    monkeypatch.setattr(_raster, "MAX_PIXELS", 400**2)
    for large in (np.load(tmp_path / "large.npy", mmap_mode="r"), tmp_path / "large.tif"):
        assert_allclose(transformer.transform_map(large).values, expected, rtol=0.01)
        with pytest.raises(ValueError, match="the limit is"):
            transformer.transform([large])


def test_the_result_knows_where_its_windows_are():
    image = np.add.outer(1000.0 * np.arange(70), np.arange(101))
    texture_map = SteerableStatsTransformer(include="pixel").transform_map(image, 21, 10)
    y, x = np.moveaxis(texture_map.centers, -1, 0)
    assert_allclose(texture_map["pixel_mean"], 1000 * y + x)
    frame = pickle.loads(pickle.dumps(texture_map)).to_frame().reset_index()
    assert_allclose(frame["pixel_mean"], 1000 * frame["y"] + frame["x"])
    assert list(texture_map.names) == ["pixel_mean", "pixel_moment2"]
    assert "5×9 windows of 21 px" in repr(texture_map)
    nearest = texture_map.to_image(frame[["y", "x"]])
    assert nearest.shape == (70, 101, 2)
    assert abs(nearest - np.moveaxis(np.indices((70, 101)), 0, -1))[5:56, 5:96].max() == 5
    assert set(texture_map.to_image(np.where(y > 20, "low", "high"))[-1]) == {"low"}
    with pytest.raises(ValueError, match="each of the 5×9 windows"):
        texture_map.to_image(np.zeros(44))
    with pytest.raises(KeyError, match="no statistic"):
        texture_map["pixel"]
    assert ("pixel_mean" in texture_map, 0 in texture_map) == (True, False)
    shuffled = texture_map.to_grid(texture_map.to_frame()["pixel_mean"].iloc[:0:-1])
    assert_array_equal(shuffled.ravel(), [np.nan, *texture_map["pixel_mean"].ravel()[1:]])


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"window": 15}, "n_scales=4 needs 16"),
        ({}, {"window": 81}, "does not fit"),
        ({}, {"stride": 0}, "stride"),
        ({}, {"window": 32.5}, "window"),
        ({"n_scales": 5}, {}, "Lower n_scales"),
        ({"pooling": GridPooling(32)}, {}, "pooling=None"),
    ],
)
def test_refusals(photos, settings, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SteerableStatsTransformer(**settings).transform_map(photos[0, :80, :100], **arguments)


def test_overflow_is_an_error(photos):
    with pytest.raises(ValueError, match="overflow"):
        SteerableStatsTransformer().transform_map(1e15 * photos[0, :64, :64])
