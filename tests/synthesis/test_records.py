"""A record describes the file beside it, and no other file is touched."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.exceptions import ConvergenceWarning

from sktexstats import StatisticsSynthesizer, load_image
from sktexstats.cli import main
from sktexstats.synthesis import remake, save_image

QUICK = {"tol": 1e9, "random_state": 0}


def error_of(file, target, **settings):
    """A synthesis that takes no step reports the error of its start."""
    still = StatisticsSynthesizer(initial_image=file, max_iter=0, tol=1e9, **settings)
    return still.synthesize(target).error


@pytest.fixture(scope="module")
def faint(photos):
    """An 8-bit target of a few grey levels, and its converged synthesis."""
    target = np.uint8(100 + 16 * photos[2, :128, :128])
    return target, StatisticsSynthesizer(random_state=0).synthesize(target)


def test_a_png_gets_the_bits_that_tol_needs(faint, tmp_path):
    target, result = faint
    record = json.loads(result.save(tmp_path / "a.png").read_text())
    assert record["converged"]
    assert record["error"] == pytest.approx(error_of(tmp_path / "a.png", target), rel=1e-3)
    assert record["error"] <= 0.03 < error_of(np.rint(result.image * 255) / 255, target)


@pytest.mark.parametrize("name", ["a.bmp", "a.jpg", "a.webp"])
def test_a_format_of_8_bits_has_its_own_error_in_the_record(faint, tmp_path, name):
    target, result = faint
    with pytest.warns(ConvergenceWarning, match=f"{name} has an error of"):
        record = json.loads(result.save(tmp_path / name).read_text())
    assert not record["converged"]
    assert record["error"] == max(record["group_errors"].values())
    # A start is clipped to the target's extremes, and a file is not.
    assert record["error"] == pytest.approx(error_of(tmp_path / name, target), rel=0.1)


def test_8_bits_stay_where_they_are_enough(photos, tmp_path):
    target = np.uint8(255 * photos[2, :128, :128])
    StatisticsSynthesizer(tol=0.3, random_state=0).synthesize(target).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.mode == "L"


def test_another_start_is_refused(photos, tmp_path):
    brick, grass, gravel = photos[:, :64, :64]
    result = StatisticsSynthesizer(initial_image=grass, **QUICK).synthesize(gravel)
    record = result.save(tmp_path / "a.tif")
    assert_array_equal(remake(record, gravel, initial_image=grass).image, result.image)
    with pytest.raises(ValueError, match="initial_image are not those"):
        remake(record, gravel, initial_image=brick)


def test_another_row_is_refused(photos, tmp_path):
    row = pd.Series({"pixel_mean": 0.3, "pixel_variance": 0.01})
    result = StatisticsSynthesizer(output_shape=64, **QUICK).synthesize(row)
    record = result.save(tmp_path / "a.png")
    assert_array_equal(remake(record, row).image, result.image)
    for other, message in ((row / 2, "not those"), (photos[0], "Pass no target")):
        with pytest.raises(ValueError, match=message):
            remake(record, other)


def test_another_sample_is_not_passed_off_as_the_same(photos, tmp_path):
    target = photos[2, :64, :64]
    record = StatisticsSynthesizer(**QUICK).synthesize(target).save(tmp_path / "a.png")
    record.write_text(record.read_text().replace('"random_state": 0', '"random_state": 1'))
    with pytest.warns(UserWarning, match="another sample"):
        remake(record, target)


@pytest.mark.parametrize("content", ['{"format": 1, "versions": 3}', "[1]", "my notes", ""])
def test_a_users_own_json_is_never_lost(photos, tmp_path, content, capsys):
    target, file, notes = photos[2, :64, :64], tmp_path / "n.png", tmp_path / "n.png.json"
    result = StatisticsSynthesizer(**QUICK).synthesize(target)
    result.save(file)
    save_image(target, file)
    assert not notes.exists()

    notes.write_text(content)
    save_image(target[::-1], file)
    with pytest.raises(ValueError, match="n.png.json is not the record of a synthesis"):
        result.save(file)
    save_image(target, tmp_path / "target.png")
    assert main(["synthesize", str(tmp_path / "target.png"), "-o", str(file), "-q"]) == 1
    assert "not the record" in capsys.readouterr().err
    assert notes.read_text() == content
    assert_array_equal(load_image(file), target[::-1])


def test_an_image_that_was_edited_before_saving_has_its_own_error(photos, tmp_path):
    result = StatisticsSynthesizer(tol=0.3, random_state=0).synthesize(photos[2, :64, :64])
    result.image[:32] = 0.5
    with pytest.warns(ConvergenceWarning, match="has an error of"):
        assert json.loads(result.save(tmp_path / "a.tif").read_text())["error"] > 0.3
