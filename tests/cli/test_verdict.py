"""The report of ``rank`` looks at the evidence before it concludes anything."""

import csv

import numpy as np
import pandas as pd
import pytest
from helpers import shorten_training
from PIL import Image

from sktexstats.cli import main
from sktexstats.datasets import make_textures

CONCLUSIONS = ["clear of all others", "Trust the groups", "Likely to be", "Smallest set"]


@pytest.fixture
def report(tmp_path, monkeypatch):
    shorten_training(monkeypatch, 100)

    def rank(images, *options):
        (tmp_path / "images").mkdir(exist_ok=True)
        for index, image in enumerate(images):
            picture = Image.fromarray(np.uint8(np.rint(255 * image.clip(0, 1))))
            picture.save(
                tmp_path / "images" / f"{index:02}.{'jpg' if index == 39 else 'png'}", quality=95
            )
        words = ["rank", tmp_path / "images", "-o", tmp_path, "--runs", 1, "--size", 64, *options]
        assert main([*map(str, words), "-q"]) == 0
        text = (tmp_path / "ranking.txt").read_text().replace(f"{tmp_path / 'images'}/", "")
        return " ".join(text.split())

    return rank


def test_copies_of_a_few_photographs(report, photos, tmp_path):
    text = report([photos[index % 3, :128, :128] for index in range(60)])
    assert "barely tell these images apart" in text
    assert "00.png = 03.png and 1" in text
    assert not any(conclusion in text for conclusion in CONCLUSIONS)
    assert pd.read_csv(tmp_path / "smallest_set.csv").empty


@pytest.mark.parametrize("side", [96, 128])
def test_samples_of_one_noise(report, side):
    text = report(np.random.default_rng(0).normal(0.5, 0.1, (60, side, side)))
    assert "barely tell these images apart" in text
    assert not any(word in text for word in [*CONCLUSIONS, "copies"])


@pytest.mark.parametrize("statistics", ["brown", "portilla_simoncelli", "invariant"])
def test_a_copy_that_is_mirrored_or_saved_again_is_named(report, photos, statistics):
    images = list(make_textures(40, size=128, random_state=0))
    images[0] = images[39] = photos[2, :128, :128]
    images[5] = images[4][:, ::-1]
    text = report(images, "--statistics", statistics, "--scales", 2)
    assert "copies of each other: 00.png = 39.jpg; 04.png = 05.png." in text
    assert "Likely to be in the best quarter" in text


@pytest.mark.parametrize("cause", ["contrast", "brightness"])
def test_leaders_that_follow_the_exposure(report, cause):
    noise = np.random.default_rng(0).normal(size=(40, 128, 128))
    amounts = np.linspace(0, 1, 40)[:, None, None]
    images = 0.5 + (0.02 + 0.1 * amounts) * noise
    text = report(images if cause == "contrast" else 0.2 + 0.6 * amounts + 0.03 * noise)
    assert f"leaders mostly measure {cause}" in text
    assert text.count("mostly measure") == 1
    assert "--statistics invariant" in text


@pytest.mark.parametrize("option", ["--color", "--bands"])
def test_grey_images_say_nothing_about_colour(report, option):
    images = make_textures(30, size=128, random_state=0)
    as_rgb = np.stack([images] * 3, axis=-1)
    assert "These images are grey" in report(as_rgb, option, "--scales", 1)
    as_rgb[::2, ..., 0] *= 0.9
    assert "are grey" not in report(as_rgb, option, "--scales", 1)


@pytest.mark.parametrize("name", ["a\r=1+1.png", "a\n=1+1.png", "a;=1+1.png", "a\t=1+1.png"])
def test_a_name_that_could_split_a_cell_is_quoted(texture_folder, tmp_path, name):
    (texture_folder / "a" / "0.png").rename(texture_folder / name)
    assert main(["stats", str(texture_folder), "-o", str(tmp_path / "x.csv"), "-q"]) == 0
    assert f'"{name}",'.encode() in (tmp_path / "x.csv").read_bytes()
    with (tmp_path / "x.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert (len(rows), [row[0] for row in rows].count(name)) == (11, 1)
    assert pd.read_csv(tmp_path / "x.csv")["pixel_mean"].dtype == float
