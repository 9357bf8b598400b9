"""Files as GDAL, ImageJ, microscopes and slide scanners write them."""

import io
import pickle
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

from sktexstats import SteerableStatsTransformer, extract_image_statistics, load_image, make_crops
from sktexstats.images import _raster
from sktexstats.statistics import _tiling

CASES = Path(__file__).parents[1] / "data" / "cases"
MASKED = ["jpeg_with_mask", "internal_mask", "sidecar", "nodata_values", "alpha_collar"]
rng = np.random.default_rng(0)
DEEP = rng.integers(1, 4096, size=(2, 3, 20, 30), dtype=np.uint16)
MEAN = SteerableStatsTransformer(n_scales=1, include="pixel_mean")


def loaded(file):
    with Image.open(file) as picture:
        picture.load()
    return picture


def corner(picture, **options):
    return make_crops([picture], size=19, flip=False, **options)[0][0]


@pytest.mark.parametrize("name", MASKED)
def test_a_mask_holds_however_the_file_is_passed(name):
    file = CASES / f"{name}.tif"
    for color in (False, True, "bands"):
        mask = np.atleast_3d(load_image(file, color=color).mask)
        assert mask[:, :90].all()
        assert mask[:, 90:].mean() < 0.001
    with Image.open(file) as opened:
        forms = [file, opened, loaded(file), pickle.loads(pickle.dumps(loaded(file)))]
        assert_allclose(MEAN.transform(forms), 0.454, atol=0.002)
    values = MEAN.transform_map(file, 32, 32).values
    assert np.isnan(values[:, :2]).all()
    assert np.isfinite(values[:, 2:]).all()


@pytest.mark.parametrize("name", [*MASKED, "imagej_signed", "imagej_color_lut"])
def test_a_file_over_the_size_limit_is_mapped_from_disk(name, monkeypatch):
    file = CASES / f"{name}.tif"
    expected = MEAN.transform_map(load_image(file)).values
    monkeypatch.setattr(_raster, "MAX_PIXELS", 127**2)
    monkeypatch.setattr(_raster, "_MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(_tiling, "_WHOLE_BYTES", 0)
    monkeypatch.setattr(_tiling, "_TILE_BYTES", 10**5)
    monkeypatch.setattr(_tiling, "_MARGIN", 4)
    monkeypatch.setattr(_tiling, "_BLOCK_VALUES", 1)
    monkeypatch.setattr("sktexstats.images._pixels.check_pixel_count", lambda *_: None)
    assert_allclose(MEAN.transform_map(file).values, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("layout", [{}, {"compression": "zlib", "tile": (256, 256)}])
def test_a_large_file_is_never_held_whole(tmp_path, layout, monkeypatch):
    stored = np.tile(DEEP[0, 0], (100, 100)).astype("f4")
    stored[:, :100] = -9999
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(42113, "s", 0, "-9999")], **layout)
    monkeypatch.setattr(_raster, "_MOST_BYTES_IN_MEMORY", 2**20)
    monkeypatch.setattr(_tiling, "_WHOLE_BYTES", 0)
    monkeypatch.setattr(_tiling, "_TILE_BYTES", 2**22)
    monkeypatch.setattr(_tiling, "_BLOCK_VALUES", 2**18)
    tracemalloc.start()
    values = MEAN.transform_map(tmp_path / "a.tif", 60, 60).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < stored.nbytes / 2
    assert np.isnan(values[:, 0]).all()
    assert_allclose(values[:, 2:], DEEP[0, 0].mean(), rtol=1e-5)


def test_a_changed_sidecar_is_measured_again(tmp_path):
    for name in ("sidecar.tif", "sidecar.tif.msk"):
        shutil.copyfile(CASES / name, tmp_path / name)
    files, memory = [tmp_path / "sidecar.tif"], tmp_path / "memory"
    assert_allclose(extract_image_statistics(files, MEAN, memory=memory), 0.454, atol=0.002)
    tifffile.imwrite(tmp_path / "sidecar.tif.msk", np.full((256, 256), 255, np.uint8))
    assert_allclose(extract_image_statistics(files, MEAN, memory=memory), 0.295, atol=0.002)
    tifffile.imwrite(tmp_path / "sidecar.tif.msk", np.full((25, 25), 255, np.uint8))
    with pytest.raises(ValueError, match="mask of another size"):
        load_image(files[0])


def test_sidecars_of_other_formats(tmp_path):
    Image.fromarray(np.uint8(DEEP[0, 0] // 16)).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.aux.xml").write_text("<PAMDataset><Histograms/></PAMDataset>")
    tifffile.imwrite(tmp_path / "a.jpg.msk", np.uint8(255 * (DEEP[0, 1] > 999)))
    for form in (tmp_path / "a.jpg", loaded(tmp_path / "a.jpg")):
        assert_array_equal(corner(form).mask, DEEP[0, 1, :19, :19] <= 999)
    (tmp_path / "a.jpg.aux.xml").write_text("<PAMDataset><NoDataValue>0</NoDataValue></PAMDataset>")
    with pytest.raises(ValueError, match="no-data value in a.jpg.aux.xml"):
        load_image(tmp_path / "a.jpg")


def test_each_page_has_its_own_mask_and_its_own_place(tmp_path):
    pictures = DEEP[0, 0], DEEP[0, 1, :, :25], DEEP[0, 2]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for picture in pictures:
            tiff.write(picture, metadata=None)
            tiff.write(picture > 999, photometric="mask", subfiletype=4, metadata=None)
    for frame, picture in enumerate(pictures):
        assert_array_equal(load_image(tmp_path / "a.tif", frame=frame).mask, picture <= 999)


def test_infrared_that_is_declared_as_alpha():
    file = CASES / "infrared_as_alpha.tif"
    for form in (file, loaded(file), tifffile.imread(file)):
        with pytest.raises(ValueError, match='color="bands"'):
            MEAN.transform([form])
    found = load_image(file, color="bands")
    assert not np.ma.isMaskedArray(found)
    assert_allclose(found, tifffile.imread(file) / 255, 1e-6)


def test_infrared_within_a_wide_black_collar_is_no_alpha():
    scene = np.pad(tifffile.imread(CASES / "infrared_as_alpha.tif"), [(0, 0), (600, 0), (0, 0)])
    with pytest.raises(ValueError, match='color="bands"'):
        MEAN.transform([Image.fromarray(scene)])


def test_unsigned_no_data_needs_all_bands_and_signed_needs_one(tmp_path):
    assert not np.ma.is_masked(load_image(CASES / "nodata_zero_dark_blue.tif"))
    stored = np.moveaxis(DEEP[0], 0, -1).copy()
    stored[0, 0], stored[1, 1, 2] = 0, 0
    for dtype, count in (("u2", 1), ("i2", 2), ("f4", 2)):
        tag = 42113, "s", 0, "0"
        tifffile.imwrite(
            tmp_path / "a.tif", stored.astype(dtype), photometric="rgb", extratags=[tag]
        )
        assert load_image(tmp_path / "a.tif").mask.sum() == count


@pytest.mark.parametrize(
    ("name", "value"), [("inverted_lut", 5 / 65535), ("color_lut", 5 / 255), ("signed", -275)]
)
def test_imagej_gives_its_measurements(name, value):
    file = CASES / f"imagej_{name}.tif"
    for form in (file, loaded(file)):
        assert_allclose(corner(form, color=True)[0, 5], [value] * 3, 1e-6)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_imagejs_inverted_table_at_any_depth(tmp_path, dtype):
    stored = (DEEP[0, 0] // 16).astype(dtype)
    options = {"photometric": "miniswhite", "description": "ImageJ=1.53t\n", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    white = {"u1": 255, "u2": 65535, "f4": 1}[dtype]
    assert_allclose(load_image(tmp_path / "a.tif"), stored / white, 1e-6)


def test_imagejs_rough_table_is_not_applied_and_its_curves_are_refused(tmp_path):
    stored, table = np.uint8(DEEP[0, 0] // 16), rng.integers(2**16, size=(3, 256), dtype="u2")
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, colormap=table)
    assert_allclose(load_image(tmp_path / "a.tif"), stored / 255, 1e-6)
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata={"cf": 4, "c0": 1, "c1": 2})
    with pytest.raises(ValueError, match="calibration that is not a straight line"):
        load_image(tmp_path / "a.tif")


@pytest.mark.parametrize("folder", ["ome_set", "ome_alone"])
@pytest.mark.parametrize("options", [{}, {"frame": 0}, {"color": "bands"}])
def test_one_part_of_an_ome_set_is_refused(folder, options):
    with pytest.raises(ValueError, match="m1.ome.tif is one part of an OME set"):
        load_image(CASES / folder / "m1.ome.tif", **options)


@pytest.mark.parametrize(
    ("name", "axis"),
    [("pyramid_and_thumbnail.ome.tif", 0), ("channels_first.tif", 0), ("channels_last.tif", 2)],
)
def test_one_picture_with_its_bands(name, axis):
    expected = np.moveaxis(tifffile.imread(CASES / name), axis, 2) / 65535
    assert_allclose(load_image(CASES / name, color="bands"), expected, 1e-6)
    with pytest.raises(ValueError, match='color="bands"'):
        load_image(CASES / name)


def test_one_channel_of_a_single_picture():
    expected = tifffile.imread(CASES / "channels_first.tif")[2] / 65535
    assert_allclose(load_image(CASES / "channels_first.tif", frame=2), expected, 1e-6)


@pytest.mark.parametrize("kind", ["ome", "aperio"])
def test_a_slides_label_is_no_picture(tmp_path, kind):
    slide = np.uint8(np.tile(np.moveaxis(DEEP[0], 0, -1) // 16, (4, 4, 1)))
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=kind == "ome") as tiff:
        for name, picture in ("slide", slide), ("thumbnail", slide[::5, ::5]), ("label", slide[:9]):
            described = {"metadata": None, "description": f"Aperio Image Library v1\n{name} "}
            options = {"metadata": {"Name": name}} if kind == "ome" else described
            tiff.write(picture, tile=(16, 16) if name == "slide" else None, **options)
    assert_allclose(load_image(tmp_path / "a.tif", color=True), slide / 255, 1e-6)


def test_a_hyperstacks_frame_has_all_its_channels():
    file = CASES / "imagej_hyperstack.tif"
    expected = np.moveaxis(tifffile.imread(file)[1], 0, -1) / 65535
    assert_allclose(load_image(file, frame=1, color="bands"), expected, 1e-6)
    with pytest.raises(ValueError, match="holds 2 pictures"):
        load_image(file, color="bands")
    with pytest.raises(ValueError, match='3 channels.*color="bands"'):
        load_image(file, frame=1)


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX", "TCYX", "CTYX"])
@pytest.mark.parametrize("layout", [{"ome": True}, {"compression": "zlib"}, {"truncate": True}])
def test_channels_and_frames_in_any_order(tmp_path, axes, layout):
    stored = DEEP if axes[1] == "C" else DEEP.swapaxes(0, 1)
    options = {"photometric": "minisblack", "metadata": {"axes": axes}, **layout}
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    for frame in range(2):
        found = load_image(tmp_path / "a.tif", frame=frame, color="bands")
        assert_allclose(found, np.moveaxis(DEEP[frame], 0, -1) / 65535, 1e-6)


def test_pillows_frames_of_a_hyperstack_are_its_pages():
    with Image.open(CASES / "imagej_hyperstack.tif") as picture:
        found = MEAN.transform(ImageSequence.Iterator(picture))
    stored = tifffile.imread(CASES / "imagej_hyperstack.tif")
    assert_allclose(found.ravel(), stored.mean((2, 3)).ravel() / 65535, 1e-5)


@pytest.mark.parametrize("name", ["camera_rgb16.png", "dim_rgb16.tif"])
def test_a_deep_image_that_pillow_has_loaded(name, tmp_path):
    expected = load_image(CASES / name, color=True)[:19, :19]
    streamed = Image.open(io.BytesIO((CASES / name).read_bytes()))
    streamed.load()
    for picture in (loaded(CASES / name), streamed):
        assert_array_equal(corner(picture, color=True), expected)
        picture.putpixel((0, 0), (1, 2, 3))
        with pytest.raises(ValueError, match="changed in Pillow.*Pass its path"):
            corner(picture)
        assert_allclose(corner(picture.copy(), color=True)[0, 0] * 255, [1, 2, 3], 1e-6)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_changes_to_a_plain_pillow_image_are_kept(name, tmp_path):
    Image.new("L", (30, 20)).save(tmp_path / name)
    with Image.open(tmp_path / name) as picture:
        picture.paste(255, (0, 0, 1, 1))
        assert corner(picture)[0, 0] == 1


def test_a_loaded_image_whose_file_is_gone(tmp_path):
    shutil.copyfile(CASES / "camera_rgb16.png", tmp_path / "a.png")
    Image.new("L", (30, 20), 51).save(tmp_path / "a.gif")
    deep, grey = loaded(tmp_path / "a.png"), loaded(tmp_path / "a.gif")
    for file in tmp_path.iterdir():
        file.unlink()
    assert_allclose(corner(grey), 0.2)
    with pytest.raises(ValueError, match="Image 0 has lost its file.*copy"):
        corner(deep)


def test_a_page_of_half_the_size_is_a_picture_unless_it_is_tiled(tmp_path):
    first, second = np.tile(DEEP[0, 0], (2, 2)), DEEP[0, 1]
    for name, tile in (("pages.tif", None), ("pyramid.tif", (16, 16))):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(first, tile=tile, metadata=None)
            tiff.write(second, tile=tile, metadata=None)
    assert_allclose(load_image(tmp_path / "pyramid.tif"), first / 65535, 1e-6)
    assert_allclose(load_image(tmp_path / "pages.tif", frame=1), second / 65535, 1e-6)
