"""No input is overwritten, no output is measured, and no result is lost."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import shorten_training
from numpy.testing import assert_allclose
from PIL import Image

from sktexstats import load_image
from sktexstats.cli import main
from sktexstats.datasets import load_image_folder

pytestmark = pytest.mark.filterwarnings("default::UserWarning")
CASES = Path(__file__).parents[1] / "data" / "cases"


@pytest.fixture(autouse=True)
def in_the_folder(texture_folder, monkeypatch):
    shorten_training(monkeypatch, 20)
    monkeypatch.chdir(texture_folder)


def run(command):
    return main([*command.split(), "-q"])


def test_our_figures_are_never_inputs(capsys):
    assert run("rank . --runs 1") == run("rank . -o . --runs 1") == 0
    shutil.copy("ranking.png", "a/copy.png")
    assert run("rank . -o . --runs 1") == run("stats . -o stats.csv") == 0
    assert capsys.readouterr().out.count("10 of 10 images") == 4
    assert len(load_image_folder(".").filenames) == 10


@pytest.mark.parametrize(
    ("command", "name"),
    [("rank", "ranking.png"), ("depletion", "loss.png"), ("segmentation", "pca.png")],
)
@pytest.mark.parametrize("linked", [False, True])
def test_an_input_is_never_overwritten(command, name, linked, tmp_path, capsys):
    content, output = Path("a/0.png").read_bytes(), tmp_path if linked else Path()
    if linked:
        (output / name).symlink_to(Path("a/0.png").absolute())
    else:
        Path(name).write_bytes(content)
    assert run(f"{command} . -o {output}") == 1
    assert f"{name} is one of the images" in capsys.readouterr().err
    assert (output / name).read_bytes() == content
    assert not list(output.glob("*.csv"))


def test_standard_output_is_appended_to_in_any_encoding(tmp_path, capsys):
    Path("a/0.png").rename("a/纹理.png")
    assert run("stats . -o -") == 0
    table = capsys.readouterr().out
    assert pd.read_csv(io.StringIO(table))["path"].tolist().count("a/纹理.png") == 1

    def run_process(output):
        with (tmp_path / "log").open("a") as log:
            command = [sys.executable, "-m", "sktexstats", "stats", ".", "-q", "-o", output]
            subprocess.run(
                command, stdout=log, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True
            )

    (tmp_path / "log").write_text("earlier\n")
    run_process("/dev/stdout")
    assert (tmp_path / "log").read_text() == f"earlier\n{table}"
    run_process("纹理.csv")
    assert Path("纹理.csv").read_text() == table


def test_a_second_study_leaves_none_of_the_firsts_files(tmp_path):
    assert run(f"segmentation . -o {tmp_path}/out --splits 1 --analyses all --transfer .") == 0
    assert run(f"segmentation . -o {tmp_path}/fresh --splits 1") == 0
    (tmp_path / "out/pca.csv").write_text("my own analysis")
    assert run(f"segmentation . -o {tmp_path}/out --splits 1") == 0
    found, fresh = (
        {file.name for file in (tmp_path / name).iterdir()} for name in ("out", "fresh")
    )
    assert found == fresh | {"pca.csv"}


def test_a_study_that_fails_replaces_no_file(monkeypatch):
    assert run("rank . -o out --runs 1") == 0
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: open("/"))  # noqa: PTH123, SIM115
    assert run("rank . -o out --runs 1 --seed 1") == 1
    assert {file: file.read_bytes() for file in Path("out").iterdir() if file.is_file()} == before


def test_compression_is_checked_before_the_work(monkeypatch, capsys):
    assert run("stats . -o x.csv.zip") == run("stats . -o x.csv.gz") == 0
    with zipfile.ZipFile("x.csv.zip") as archive:
        assert archive.namelist() == ["x.csv"]
    assert pd.read_csv("x.csv.gz").equals(pd.read_csv("x.csv.zip"))
    monkeypatch.setitem(sys.modules, "zstandard", None)
    monkeypatch.setattr("sktexstats.cli._stats.extract_image_statistics", None)
    assert run("stats . -o x.csv.zst") == 1
    assert "Cannot write x.csv.zst" in capsys.readouterr().err


def test_a_draft_is_a_sibling_and_the_file_keeps_its_rights(monkeypatch):
    for name in ("mkdtemp", "mkstemp", "TemporaryFile"):
        monkeypatch.setattr(tempfile, name, None)
    Path("x.csv").touch(mode=0o640)
    assert run("stats . -o x.csv") == 0
    assert Path("x.csv").stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["a", "b", "x.csv"]  # noqa: PTH208


def test_odd_files_are_measured_or_named(capsys):
    for name in ("odd_exif.jpg", "three_pages.tif", "five_bands.tif"):
        shutil.copy(CASES / name, name)
    assert run("stats . -o x.csv") == 0
    errors = capsys.readouterr().err
    assert "three_pages.tif holds 3" in errors
    assert "five_bands.tif has 5" in errors
    assert len(pd.read_csv("x.csv")) == 11


@pytest.mark.parametrize("command", ["stats . -o x.csv", "rank . --runs 1"])
def test_an_8_bit_file_among_12_bit_data(command, capsys):
    files = sorted(Path().rglob("*.png"))
    for file in files[1:]:
        Image.fromarray(np.uint16(4095 * load_image(file))).save(file)
    assert run(command) == 0
    out, errors = capsys.readouterr()
    assert "9 of 10 images" in out
    assert f"{files[0]} has pixels up to" in errors
    for file in files[1:5]:
        shutil.copy(files[0], file)
    assert run(command) == 1
    assert "different scales" in capsys.readouterr().err
    assert run(f"{command} --any-scale") == 0
    assert "10 of 10 images" in capsys.readouterr().out


@pytest.mark.parametrize("flag", ["--color", "--bands"])
def test_commands_in_colour(textures, tmp_path, flag):
    n_channels = 3 if flag == "--color" else 2
    stacks = np.moveaxis(textures[: 8 * n_channels, :128, :128].reshape(8, -1, 128, 128), 1, 3)
    (folder := tmp_path / "colour").mkdir()
    for index, image in enumerate(stacks):
        kind = "rgb" if n_channels == 3 else "minisblack"
        tifffile.imwrite(folder / f"{index}.tif", image, photometric=kind, planarconfig="contig")
    assert run(f"stats {folder} -o x.csv {flag} --boundary reflect") == 0
    first = stacks.mean((1, 2)) @ ([0.2889, 0.65135, 0.0592] if n_channels == 3 else [1, 0])
    assert_allclose(pd.read_csv("x.csv").iloc[:, 2], first, rtol=1e-4)
    for command in (
        "rank --runs 1",
        "depletion --runs 1",
        "segmentation --splits 1 --analyses rescue",
    ):
        assert run(f"{command} -o out {flag} --size 64 {folder}") == 0
    for name in ("ranking", "ranking_depleted"):
        ranking = pd.read_csv(f"out/{name}.csv")
        assert len(ranking) == {3: 561, 2: 337}[n_channels]
        assert ranking["channel"].nunique() == n_channels
