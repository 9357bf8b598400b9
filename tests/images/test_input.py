from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import assert_close
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

from sktexstats import (
    HeegerBergenSynthesizer,
    StatisticsSynthesizer,
    SteerableStatsTransformer,
    extract_crop_statistics,
    extract_image_statistics,
    load_image,
    make_crops,
    phase_scramble,
)

rng = np.random.default_rng(0)
GREY = rng.integers(256, size=(70, 90), dtype=np.uint8)
RGB = rng.integers(256, size=(70, 90, 3), dtype=np.uint8)


def measure(images):
    return SteerableStatsTransformer().transform(images)


def saved(picture, file, **options):
    picture.save(file, **options)
    return load_image(file)


def test_one_picture_gives_one_row_in_every_form(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "é.png")
    forms = [
        GREY.astype(np.uint16) * 257,
        (GREY.astype(np.uint16) * 257).astype(">u2"),
        GREY / np.float32(255),
        GREY / 255,
        GREY[..., None],
        np.stack([GREY] * 3, -1),
        torch.tensor(GREY)[None],
        torch.tensor(GREY / 255, requires_grad=True),
        Image.fromarray(GREY),
        tmp_path / "é.png",
        str(tmp_path / "é.png"),
    ]
    assert_close(measure(forms), measure([GREY] * len(forms)), SteerableStatsTransformer())
    assert_array_equal(measure([GREY > 99]), measure([np.uint8(GREY > 99) * 255]))


def test_collections(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    stack, paths = np.stack([GREY, GREY]), [str(tmp_path / "a.png")] * 2
    for images in (
        stack[:, None],
        stack[..., None],
        torch.tensor(stack),
        torch.tensor(stack)[:, None].expand(2, 3, 70, 90),
        iter(stack),
        np.array(paths),
        pd.Series(paths, index=[7, 3]),
        pd.DataFrame({"path": paths}),
    ):
        assert_array_equal(SteerableStatsTransformer().fit_transform(images), measure(stack))


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_files_keep_their_range(tmp_path, suffix):
    pixels = rng.integers(2**16, size=(8, 9), dtype=np.uint16)
    assert_allclose(saved(Image.fromarray(pixels), tmp_path / f"a.{suffix}"), pixels / 65535, 1e-6)


def test_float_tiff_is_not_clipped(tmp_path):
    pixels = rng.normal(0, 50, (8, 9)).astype(np.float32)
    assert_array_equal(saved(Image.fromarray(pixels), tmp_path / "a.tif"), pixels)


def test_colour_is_unrounded_luma(tmp_path):
    luma = saved(Image.fromarray(RGB), tmp_path / "a.png")
    assert luma.dtype == np.float32
    assert_allclose(luma, RGB @ [0.299, 0.587, 0.114] / 255, atol=1e-6)
    assert_allclose(load_image(tmp_path / "a.png", color=True), RGB / 255, atol=1e-7)


@pytest.mark.parametrize("mode", ["P", "LA", "RGBA", "CMYK", "1"])
def test_modes_equal_their_rgb_copy(tmp_path, mode):
    picture = Image.fromarray(RGB).convert(mode)
    expected = saved(picture.convert("RGB"), tmp_path / "rgb.png")
    assert_allclose(saved(picture, tmp_path / "a.tif"), expected, atol=1e-6)


def test_pixels_that_are_not_opaque_are_missing(tmp_path):
    alpha = np.uint8(np.where(GREY > 100, 255, GREY * (GREY > 50)))
    found = saved(Image.fromarray(np.dstack([RGB, alpha])), tmp_path / "a.png")
    assert_array_equal(found.mask, alpha < 255)
    assert_allclose(found.compressed(), RGB[alpha == 255] @ [0.299, 0.587, 0.114] / 255, atol=1e-6)
    palette = Image.fromarray(RGB).convert("P")
    index = palette.getpixel((0, 0))
    for name in ("p.png", "p.gif"):
        found = saved(palette, tmp_path / name, transparency=index)
        assert_array_equal(found.mask, np.asarray(palette) == index)


def test_exif_orientation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = saved(Image.fromarray(RGB), tmp_path / "plain.jpg")
    assert_array_equal(
        saved(Image.fromarray(RGB), tmp_path / "a.jpg", exif=exif), np.rot90(stored, -1)
    )


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ([GREY, GREY.astype(np.int64)], "Image 1 .* uint8, uint16 or float"),
        (GREY, r"pass \[image\]"),
        (RGB, r"pass \[image\]"),
        (Image.fromarray(GREY), r"Pass \[image\]"),
        ("folder", "load_image_folder"),
        ([], "at least one image"),
        (None, "Expected a sequence"),
        ([GREY, np.full((70, 90), np.nan)], "Image 1 contains NaN"),
        ([np.full((70, 90), np.inf)], "Image 0 contains NaN or infinity"),
        ([GREY, GREY[:40]], "Image 1 is 40×90 .* 64×64. Lower n_scales"),
        (np.zeros((2, 5, 70, 90)), r"Image 0 has the shape \(5, 70, 90\)"),
        ([np.broadcast_to(np.uint8(0), (20_000, 20_000))], "Image 0 .* limit is 67,108,864"),
        ([np.float32(GREY) * 1e20], "Image 0 overflow"),
    ],
)
def test_bad_input_is_named(images, message):
    with pytest.raises(ValueError, match=message):
        measure(images)


def test_bad_files_are_named(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:1500])
    (tmp_path / "text.png").write_text("no image")
    (tmp_path / "huge.pgm").write_bytes(b"P5 9000 9000 255 ")
    (tmp_path / "bomb.pgm").write_bytes(b"P5 90000 90000 255 ")
    for name in ("cut.jpg", "text.png", "huge.pgm", "bomb.pgm"):
        with pytest.raises(ValueError, match=name):
            measure([tmp_path / "whole.jpg", tmp_path / name])
    with pytest.raises(FileNotFoundError, match="missing.png"):
        load_image(tmp_path / "missing.png")


def test_views_are_accepted_and_unchanged(tmp_path):
    stack = rng.random((2, 70, 90), np.float32)
    np.save(tmp_path / "a.npy", stack)
    assert_array_equal(measure(np.load(tmp_path / "a.npy", mmap_mode="r")), measure(stack))
    assert_array_equal(measure(stack[:, ::-1]), measure(stack[:, ::-1].copy()))
    assert_array_equal(stack, np.load(tmp_path / "a.npy"))


@given(st.integers(8, 30), st.integers(9, 30), st.sampled_from(["f4", "f8"]))
def test_crops_are_the_corners_and_the_centre(height, width, dtype):
    image = np.arange(height * width, dtype=dtype).reshape(height, width)
    crops, y = make_crops([image], size=8, flip=False)
    top, left = (height - 8) // 2, (width - 8) // 2
    corners = [image[:8, :8], image[:8, -8:], image[-8:, :8], image[-8:, -8:]]
    assert_array_equal(crops, [*corners, image[top : top + 8, left : left + 8]])
    assert crops.dtype == dtype
    assert y.tolist() == [0] * 5
    assert_array_equal(make_crops([image], size=8, layout="corners", flip=False)[0], corners)


def test_flips_are_even_and_seeded():
    images = np.tile(np.arange(100.0).reshape(10, 10), (400, 1, 1))
    crops, _ = make_crops(images, size=8, random_state=0)
    corners, counts = np.unique(crops[::5, 0, 0], return_counts=True)
    assert corners.tolist() == [0, 9, 90, 99]
    assert counts.min() > 70
    assert_array_equal(crops, make_crops(images, size=8, random_state=0)[0])


def test_small_images():
    images = [np.zeros(shape) for shape in ((8, 8), (9, 9), (7, 30), (8, 9))]
    with pytest.raises(ValueError, match="Image 0 is 8×8 .* on_small='skip'"):
        make_crops(images, size=8)
    with pytest.warns(UserWarning, match="Skipped 2 of 4") as caught:
        _, y = make_crops(images, size=8, on_small="skip")
    assert len(caught) == 1
    assert np.unique(y).tolist() == [1, 3]
    with pytest.raises(ValueError, match="None of the 4"):
        make_crops(images, on_small="skip")


@pytest.mark.parametrize("dtype", ["f4", "f8", "u2"])
@pytest.mark.parametrize("colors", [RGB, GREY[..., None]])
def test_a_last_channel_is_alpha_only_if_it_is_mostly_opaque_or_clear(colors, dtype):
    def with_last(last):
        return np.dstack([colors, np.broadcast_to(last, GREY.shape)]).astype(dtype)

    expected = measure([colors.astype(dtype)])
    for opaque in (255, 1):
        assert_array_equal(measure([with_last(opaque)]), expected)
    for last in (GREY, 0):
        with pytest.raises(ValueError, match='Image 0 .* color="bands".* alpha'):
            measure([with_last(last)])
    is_clear = np.broadcast_to(GREY[..., None] < 60, colors.shape)
    cut_out = with_last((GREY >= 60) * (65535 if dtype == "u2" else 1))
    assert_array_equal(measure([cut_out]), measure([np.ma.array(colors, dtype, mask=is_clear)]))
    rgba, expected = (
        np.dstack([colors, np.uint8(255 * (GREY >= 60))]),
        np.ma.array(colors, mask=is_clear),
    )
    assert_array_equal(measure([rgba, Image.fromarray(rgba)]), measure([expected] * 2))


@pytest.mark.parametrize(("color", "count"), [("bands", 5), ("bands", 2), (True, 3)])
def test_an_array_that_is_one_image_or_several_is_refused(color, count):
    array = rng.random((count, 70, 90), np.float32)
    transformer = SteerableStatsTransformer(color=color, include="pixel")
    for call in (
        transformer.fit_transform,
        partial(extract_image_statistics, color=color),
        partial(extract_crop_statistics, color=color, size=64),
        partial(make_crops, color=color, size=64),
        partial(phase_scramble, color=color),
        HeegerBergenSynthesizer(color=color).transform,
        StatisticsSynthesizer(color=color).transform,
    ):
        with pytest.raises(ValueError, match=rf"one image of {count} channels, or {count} grey"):
            call(array)
    assert len(transformer.fit_transform(list(array))) == count
    (row,) = transformer.fit_transform([array])
    assert transformer.transform_map(array).values.shape[2] == len(row)


def test_each_frame_of_a_reused_buffer_is_kept(tmp_path):
    frames = np.stack([GREY, GREY[::-1], 255 - GREY])
    first, *rest = map(Image.fromarray, frames)
    expected = measure(frames)

    def refill(buffer):
        for frame in frames:
            np.asarray(buffer)[:] = frame
            yield buffer

    class Camera:
        def __iter__(self):
            return refill(np.empty_like(GREY))

    for images in (refill(GREY.copy()), refill(torch.tensor(GREY)), Camera()):
        assert_array_equal(SteerableStatsTransformer().fit_transform(images), expected)
    for name in ("a.tif", "a.gif", "a.png"):
        first.save(tmp_path / name, save_all=True, append_images=rest)
        with Image.open(tmp_path / name) as picture:
            assert_array_equal(measure(ImageSequence.Iterator(picture)), expected)
            with pytest.raises(ValueError, match="more than once"):
                measure(list(ImageSequence.Iterator(picture)))
