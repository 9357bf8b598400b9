"""Files in many layouts, against the pictures that were put into them."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, ImageSequence

from sktexstats import extract_image_statistics, load_image, make_crops

CASES = Path(__file__).parents[1] / "data" / "cases"
RIGHT = dict(np.load(CASES / "right.npz"))
rng = np.random.default_rng(0)
RGB = rng.integers(256, size=(20, 30, 3), dtype=np.uint8)
DEEP = rng.integers(4096, size=(20, 30, 3), dtype=np.uint16)


def assert_picture(found, colors, is_missing=False, **tolerances):
    """Compare an RGB image with colours of shape (h, w, 1 or 3), where they are not missing."""
    is_missing = np.broadcast_to(is_missing, found.shape)
    assert_array_equal(np.ma.getmaskarray(found), is_missing)
    expected = np.broadcast_to(colors, found.shape)
    assert_allclose(np.asarray(found)[~is_missing], expected[~is_missing], **tolerances)


def cut_out(rng, alpha, opaque):
    """Make three quarters of an alpha band opaque, in place."""
    alpha[rng.permutation(alpha.size).reshape(alpha.shape) < 0.75 * alpha.size] = opaque


@pytest.mark.parametrize("name", RIGHT)
def test_real_files_give_their_picture_under_any_name(name, tmp_path):
    (tmp_path / "misnamed.bmp").write_bytes((CASES / name).read_bytes())
    for file in (CASES / name, tmp_path / "misnamed.bmp"):
        assert_allclose(load_image(file), RIGHT[name], rtol=1e-6)


@pytest.mark.parametrize("name", ["dim_rgb16.tif", "camera_rgb16.png", "rotated_uncompressed.tif"])
def test_a_file_that_pillow_has_opened_is_read_whole(name, tmp_path):
    with Image.open(CASES / name) as picture:
        crop = make_crops([picture], size=60, flip=False)[0][0]
        stored = extract_image_statistics([picture], memory=tmp_path)
    assert stored.loc[0, "pixel_mean"] == pytest.approx(RIGHT[name].mean(), rel=1e-5)
    assert_allclose(crop, RIGHT[name][:60, :60], rtol=1e-6)


def test_signed_and_wide_integers_are_unscaled(tmp_path):
    for name in ("signed8.tif", "signed16.tif"):
        assert_array_equal(load_image(CASES / name), tifffile.imread(CASES / name))
    for dtype in ("i4", "u4"):
        stored = (2**30 + DEEP[..., 0].astype(dtype)).astype(dtype)
        tifffile.imwrite(tmp_path / "a.tif", stored)
        assert_array_equal(load_image(tmp_path / "a.tif"), stored)


@pytest.mark.parametrize(("name", "axis"), [("rgb_infrared.tif", 2), ("five_bands.tif", 0)])
def test_undeclared_bands_are_no_alpha(name, axis):
    for color in (False, True):
        with pytest.raises(ValueError, match=f'{name}.*color="bands"'):
            load_image(CASES / name, color=color)
    stored = np.moveaxis(tifffile.imread(CASES / name), axis, 2)
    assert_allclose(load_image(CASES / name, color="bands"), stored / 65535, rtol=1e-6)


def test_pages_need_a_frame():
    with pytest.raises(ValueError, match=r"three_pages.tif holds 3 .*frame="):
        load_image(CASES / "three_pages.tif")
    for frame in range(3):
        stored = tifffile.imread(CASES / "three_pages.tif", key=frame)
        assert_allclose(load_image(CASES / "three_pages.tif", frame=frame), stored / 255, 1e-6)
    with pytest.raises(ValueError, match="no frame=3"):
        load_image(CASES / "three_pages.tif", frame=3)


@pytest.mark.parametrize(
    "layout", [{}, {"imagej": True}, {"truncate": True}, {"ome": True}, {"volumetric": True}]
)
def test_stacks_in_any_layout(tmp_path, layout):
    stack = DEEP.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack", **layout)
    with pytest.raises(ValueError, match="holds 3 .*frame="):
        load_image(tmp_path / "a.tif")
    assert_allclose(load_image(tmp_path / "a.tif", frame=2), stack[2] / 65535, 1e-6)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "mpo"])
def test_animations_need_a_frame(tmp_path, suffix):
    first, second = (Image.new("RGB", (30, 20), (grey,) * 3) for grey in (51, 204))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=[second])
    with pytest.raises(ValueError, match="frame="):
        load_image(tmp_path / f"a.{suffix}")
    assert_allclose(load_image(tmp_path / f"a.{suffix}", frame=1), 0.8, atol=0.01)


def test_thumbnails_and_reduced_copies_are_no_pages(tmp_path):
    for name, first, nested in (("after", 0, 0), ("before", 1, 0), ("nested", 0, 1), ("raw", 1, 1)):
        with tifffile.TiffWriter(tmp_path / f"{name}.tif") as tiff:
            tiff.write(RGB[:: 1 + first, :: 1 + first], subfiletype=first, subifds=nested)
            tiff.write(RGB[:: 2 - first, :: 2 - first], subfiletype=1 - first)
        assert_allclose(load_image(tmp_path / f"{name}.tif", color=True), RGB / 255, 1e-6)
    picture = Image.fromarray(RGB)
    picture.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[picture.reduce(2)])
    picture.save(tmp_path / "plain.jpg")
    assert_array_equal(load_image(tmp_path / "phone.jpg"), load_image(tmp_path / "plain.jpg"))


@settings(max_examples=300)
@given(
    st.integers(0, 99),
    st.sampled_from(["u1", "u2", "f2", "f4", "f8", "i1", "i2", "i4", "u4"]),
    st.sampled_from(["minisblack", "miniswhite", "rgb", "separated"]),
    st.sampled_from([None, "assocalpha", "unassalpha"]),
    st.sampled_from([None, "zlib", "lzw", "packbits", "zstd", "lzma"]),
    st.fixed_dictionaries(
        {"byteorder": st.sampled_from("<>"), "bigtiff": st.booleans()},
        optional={"tile": st.just((16, 16)), "rowsperstrip": st.integers(1, 9)},
    ),
    st.booleans(),
    st.integers(1, 8),
)
def test_random_tiff_layouts(
    tmp_path_factory, seed, dtype, kind, alpha, compression, layout, planar, turn
):
    rng, is_unsigned = np.random.default_rng(seed), dtype in ("u1", "u2")
    kind = kind if is_unsigned or kind == "rgb" else "minisblack"
    alpha = alpha if dtype[0] == "f" or is_unsigned else None
    n_colors = {"rgb": 3, "separated": 4}.get(kind, 1)
    shape = *rng.integers(5, 40, 2), n_colors + bool(alpha)
    if dtype[0] == "f":
        stored = rng.random(shape).astype(dtype)
    else:
        stored = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    if alpha:
        cut_out(rng, stored[..., -1], np.iinfo(dtype).max if is_unsigned else 1)
    file, planar = tmp_path_factory.getbasetemp() / "random.tif", planar and shape[2] > 1
    tifffile.imwrite(
        file,
        np.moveaxis(stored, 2, 0) if planar else stored.squeeze(),
        photometric=kind,
        planarconfig="separate" if planar else "contig" if shape[2] > 1 else None,
        extrasamples=alpha and [alpha],
        compression=compression,
        predictor=compression == "zlib" and is_unsigned,
        extratags=[(274, "H", 1, turn)],
        **layout,
    )

    values = stored / (np.iinfo(dtype).max if is_unsigned else 1.0) + np.float64(0)
    colors, opacity = values[..., :n_colors], values[..., n_colors:] if alpha else 1.0
    colors = 1 - colors if kind in ("miniswhite", "separated") else colors
    colors = colors[..., :3] * colors[..., 3:] if kind == "separated" else colors
    is_missing = np.broadcast_to(opacity != 1, (*shape[:2], 1))
    # Pillow says where each pixel goes.
    places = Image.fromarray(np.arange(shape[0] * shape[1], dtype="i4").reshape(shape[:2]))
    places.getexif()[274] = turn
    places = np.unravel_index(np.asarray(ImageOps.exif_transpose(places)), shape[:2])
    found = load_image(file, color=True)
    assert_picture(found, colors[places], is_missing[places], rtol=1e-7, atol=3e-7)


def png_bytes(samples, depth, color_type, interlaced, chunks):
    """Write a PNG from its specification."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    body = b""
    for y, x, down, right in [*passes, (1, 0, 2, 1)] if interlaced else [(0, 0, 1, 1)]:
        for row in samples[y::down, x::right]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            body += b"\0" + np.packbits(bits.ravel()).tobytes()
    header = struct.pack(">2I5B", *samples.shape[1::-1], depth, color_type, 0, 0, interlaced)
    chunks = {b"IHDR": header, **chunks, b"IDAT": zlib.compress(body), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))
        for tag, data in chunks.items()
    )


PNG_LAYOUTS = [
    *((0, depth) for depth in (1, 2, 4, 8, 16)),
    *((3, depth) for depth in (1, 2, 4, 8)),
    *((color_type, depth) for color_type in (2, 4, 6) for depth in (8, 16)),
]


@settings(max_examples=200)
@given(st.integers(0, 99), st.sampled_from(PNG_LAYOUTS), *[st.booleans()] * 4)
def test_random_png_layouts(tmp_path_factory, seed, layout, interlaced, keyed, turned, gamma):
    rng, (color_type, depth) = np.random.default_rng(seed), layout
    stored = rng.integers(
        2**depth, size=(*rng.integers(8, 30, 2), [1, 0, 3, 1, 2, 0, 4][color_type])
    )
    if color_type > 3:
        cut_out(rng, stored[..., -1], 2**depth - 1)
    colors, alpha = stored / (2**depth - 1), np.ones((*stored.shape[:2], 1))
    chunks = {b"gAMA": struct.pack(">I", 100_000)} if gamma else {}
    if color_type == 3:
        palette = rng.integers(256, size=(2**depth, 4), dtype=np.uint8)
        palette[0, 3], palette[1:, 3] = 0, np.where(np.arange(1, 2**depth) % 9, 255, 128)
        chunks[b"PLTE"], colors = palette[:, :3].tobytes(), palette[stored[..., 0], :3] / 255
        if keyed:
            chunks[b"tRNS"], alpha = palette[:, 3].tobytes(), palette[stored, 3] / 255
    elif color_type > 3:
        colors, alpha = colors[..., :-1], colors[..., -1:]
    elif keyed:
        chunks[b"tRNS"] = stored[0, 0].astype(">u2").tobytes()
        alpha = (stored != stored[0, 0]).any(axis=2, keepdims=True)
    if turned:
        exif = Image.Exif()
        exif[274] = 6
        chunks[b"eXIf"] = exif.tobytes()[6:]
    file = tmp_path_factory.getbasetemp() / "random.png"
    file.write_bytes(png_bytes(stored, depth, color_type, interlaced, chunks))
    expected = (np.rot90(array, -turned) for array in (colors, alpha != 1))
    assert_picture(load_image(file, color=True), *expected, atol=3e-7)


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
@pytest.mark.parametrize("kind", ["minisblack", "miniswhite"])
def test_packed_samples_span_their_own_range(tmp_path, bits, kind):
    stored = rng.integers(2**bits, size=(9, 13)).astype({1: "?", 2: "u1", 4: "u1"}.get(bits, "u2"))
    tifffile.imwrite(tmp_path / "a.tif", stored, bitspersample=bits, photometric=kind)
    expected = stored / (2**bits - 1)
    assert_allclose(
        load_image(tmp_path / "a.tif"), abs((kind == "miniswhite") - expected), atol=1e-7
    )


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *((f"a.{suffix}", "RGB", {}) for suffix in ("jpg", "jp2", "bmp", "tga", "webp", "avif")),
        *((f"a.{suffix}", "RGB", {}) for suffix in ("ppm", "pcx", "sgi", "dds", "qoi")),
        *((f"a.{suffix}", "L", {}) for suffix in ("jpg", "jp2", "bmp", "gif", "pgm")),
        ("a.jpg", "CMYK", {}),
        ("a.pbm", "1", {}),
        ("a.gif", "P", {}),
        ("a.tif", "RGB", {"compression": "jpeg"}),
        ("a.tif", "YCbCr", {"compression": "jpeg"}),
        ("a.tif", "YCbCr", {"compression": "tiff_lzw"}),
        ("a.tif", "1", {"compression": "group4"}),
        ("a.tif", "1", {"compression": "group3"}),
        ("a.tif", "RGBX", {}),
        ("a.tif", "PA", {}),
        ("a.tif", "LAB", {}),
    ],
)
def test_what_pillow_reads_whole_stays_the_same(tmp_path, name, mode, options):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name, **options)
    with Image.open(tmp_path / name) as picture:
        expected = np.asarray(picture.convert("RGB")) / 255
    assert_allclose(load_image(tmp_path / name, color=True), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("content", "white"),
    [
        (b"P6 30 20 4095\n" + DEEP.astype(">u2").tobytes(), 4095),
        (b"P6 30 20 65535\n" + DEEP.astype(">u2").tobytes(), 65535),
        (b"P3 30 20 4095\n" + " ".join(map(str, DEEP.ravel())).encode(), 4095),
        (imagecodecs.jpeg2k_encode(DEEP, 0, reversible=True), 65535),
        (imagecodecs.jpeg2k_encode(DEEP, 0, reversible=True, bitspersample=12), 4095),
        (imagecodecs.avif_encode(DEEP, 100, bitspersample=12), 4095),
    ],
    ids=range(6),
)
def test_other_deep_formats(tmp_path, content, white):
    (tmp_path / "a").write_bytes(content)
    assert_allclose(load_image(tmp_path / "a", color=True), DEEP / white, rtol=1e-6)


def test_what_cannot_be_read_right_is_refused(tmp_path):
    cards = ["SIMPLE  = T", "BITPIX  = 16", "NAXIS   = 2", "NAXIS1  = 30", "NAXIS2  = 20", "END"]
    header = "".join(card.ljust(80) for card in cards).ljust(2880).encode()
    (tmp_path / "a.fits").write_bytes(header + DEEP[..., 0].astype(">i2").tobytes())
    Image.fromarray(RGB).save(tmp_path / "a.sgi", bpc=2)
    tifffile.imwrite(tmp_path / "mosaic.tif", DEEP[..., 0], photometric="cfa")
    tifffile.imwrite(tmp_path / "complex.tif", DEEP[..., 0].astype("c8"))
    tifffile.imwrite(tmp_path / "cut.tif", DEEP)
    (tmp_path / "cut.tif").write_bytes((tmp_path / "cut.tif").read_bytes()[:2000])
    (tmp_path / "cut.png").write_bytes(imagecodecs.png_encode(DEEP)[:1000])
    reasons = {"a.fits": "FITS", "a.sgi": "SGI", "mosaic.tif": "CFA", "complex.tif": "complex"}
    for name, reason in {**reasons, "cut.tif": "cut short", "cut.png": "cannot be read"}.items():
        with pytest.raises(ValueError, match=f"{name} .*{reason}"):
            load_image(tmp_path / name)


@pytest.mark.parametrize(
    ("dtype", "value", "tag"),
    [
        ("i2", -9999, "-9999"),
        ("u2", 0, "0"),
        ("f4", np.nan, "nan"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
    ],
)
def test_declared_no_data_is_masked(tmp_path, dtype, value, tag):
    stored, hole = (DEEP[..., 0] + 1).astype(dtype), RGB[..., 0] < 60
    stored[hole] = value
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(42113, "s", 0, tag)])
    image = load_image(tmp_path / "a.tif")
    assert_array_equal(image.mask, hole)
    assert_allclose(image.compressed(), stored[~hole] / (65535 if dtype == "u2" else 1), 1e-6)


def test_a_mask_page_is_no_picture(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RGB)
        tiff.write(RGB[..., 0] > 60, photometric="mask", subfiletype=4)
    assert_array_equal(load_image(tmp_path / "a.tif").mask, RGB[..., 0] <= 60)


def test_lerc_is_refused_where_it_can_hide_pixels(tmp_path):
    stored = np.where(RGB[..., 0] < 60, np.nan, DEEP[..., 0]).astype("f4")
    tifffile.imwrite(tmp_path / "a.tif", stored, compression="lerc")
    with pytest.raises(ValueError, match="a.tif .* LERC.* another compression"):
        load_image(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "a.tif", DEEP[..., 0], compression="lerc")
    assert_allclose(load_image(tmp_path / "a.tif"), DEEP[..., 0] / 65535, 1e-6)


def test_a_tile_that_is_left_out_holds_no_data(tmp_path):
    tiles = [np.ones((16, 16), "f4"), None]
    tag = 42113, "s", 0, "-3.40282e+38"
    tifffile.imwrite(
        tmp_path / "a.tif", iter(tiles), shape=(16, 30), dtype="f4", tile=(16, 16), extratags=[tag]
    )
    assert_array_equal(load_image(tmp_path / "a.tif").mask, np.indices((16, 30))[1] >= 16)


def test_a_microscopes_files(tmp_path):
    table = np.outer([0, 0, 257], np.arange(256)).astype("u2")
    tifffile.imwrite(tmp_path / "a.tif", RGB[..., 0], imagej=True, colormap=table)
    assert_allclose(load_image(tmp_path / "a.tif"), RGB[..., 0] / 255, 1e-6)
    for kind in ("imagej", "ome"):
        layout = {kind: True, "metadata": {"axes": "CYX"}, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / "a.tif", DEEP.transpose(2, 0, 1), **layout)
        assert_allclose(load_image(tmp_path / "a.tif", color="bands"), DEEP / 65535, 1e-6)
        with pytest.raises(ValueError, match='3 channels.*color="bands".*frame='):
            load_image(tmp_path / "a.tif")


def test_jpeg_2000_must_declare_alpha(tmp_path):
    four = np.dstack([RGB, np.uint8(255 * (RGB[::-1, :, 0] > 60))])
    (tmp_path / "a.j2k").write_bytes(imagecodecs.jpeg2k_encode(four, 0, codecformat="j2k"))
    with pytest.raises(ValueError, match='color="bands"'):
        load_image(tmp_path / "a.j2k")
    Image.fromarray(four).save(tmp_path / "a.jp2")
    found = load_image(tmp_path / "a.jp2", color=True)
    assert_picture(found, RGB / 255, four[..., 3:] == 0, atol=1e-6)


def test_no_picture_of_several_is_dropped(tmp_path):
    (tmp_path / "a.pgm").write_bytes(2 * (b"P5 30 20 255\n" + RGB[..., 0].tobytes()))
    cards = [
        "SIMPLE  = T",
        "BITPIX  = 8",
        "NAXIS   = 3",
        "NAXIS1  = 30",
        "NAXIS2  = 20",
        "NAXIS3  = 3",
        "END",
    ]
    header = "".join(card.ljust(80) for card in cards).ljust(2880).encode()
    (tmp_path / "a.fits").write_bytes(header + RGB.tobytes())
    for name in ("a.pgm", "a.fits"):
        with pytest.raises(ValueError, match="Save each"):
            load_image(tmp_path / name)


def test_deep_frames_through_pillow(tmp_path):
    stack = np.stack([DEEP, DEEP[::-1]])
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="rgb")
    with Image.open(tmp_path / "a.tif") as picture:
        crops, _ = make_crops(ImageSequence.Iterator(picture), size=20, flip=False, color=True)
        assert_allclose(crops[::5], stack[:, :, :20] / 65535, 1e-6)
        picture.seek(0)
        picture.load()
        crops, _ = make_crops([picture], size=20, flip=False, color=True)
        assert_allclose(crops[0], DEEP[:, :20] / 65535, 1e-6)
