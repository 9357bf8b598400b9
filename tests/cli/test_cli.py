import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import shorten_training
from numpy.testing import assert_allclose
from PIL import Image

from sktexstats import SteerableStatsTransformer, load_image
from sktexstats._utils import replacing
from sktexstats.cli import main
from sktexstats.images import _sources

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    shorten_training(monkeypatch, 20)


def run(*arguments):
    return main([*map(str, arguments), "-q"])


@pytest.mark.parametrize(("statistics", "count"), [("brown", 150), ("herrera_esposito", 705)])
def test_rank_reports_bad_files_and_keeps_the_rest(texture_folder, capsys, statistics, count):
    (texture_folder / "broken.png").write_text("no image")
    Image.new("L", (100, 100)).save(texture_folder / "small.png")
    output = texture_folder / "out"
    for _ in range(2):  # The second run must not read the first one's figure.
        assert run("rank", texture_folder, "-o", output, "--statistics", statistics) == 0
        out, err = capsys.readouterr()
        assert "10 of 12 images" in out
    assert "broken.png" in err
    assert "small.png" in err
    assert sorted(f.name for f in output.iterdir()) == [
        "extremes.png",
        "group_ranks.csv",
        "ranking.csv",
        "ranking.png",
        "ranking.txt",
        "smallest_set.csv",
    ]
    assert out.strip().startswith((output / "ranking.txt").read_text("utf-8"))
    ranking = pd.read_csv(output / "ranking.csv")
    assert "10 images are too few" in out
    meanings = SteerableStatsTransformer(statistics).get_feature_info()["description"]
    assert meanings[ranking["name"][0]] in " ".join(out.split())
    assert (
        ranking["shapley_rank"]
        .between(ranking["shapley_rank_low"], ranking["shapley_rank_high"])
        .all()
    )
    assert ranking["shapley_rank"].is_monotonic_increasing
    assert ranking["weight_rank"].mean() == pytest.approx((count + 1) / 2)
    assert all(
        name in out
        for name in [ranking["name"][0], *pd.read_csv(output / "smallest_set.csv")["name"]]
    )


@pytest.mark.parametrize("command", ["rank", "stats", "depletion", "segmentation"])
def test_the_csv_columns_of_the_last_release_are_kept(texture_folder, tmp_path, command):
    output = tmp_path / command / ("stats.csv" if command == "stats" else "")
    options = {"stats": [], "segmentation": ["--splits", 1]}.get(command, ["--runs", 1])
    assert run(command, texture_folder, "-o", output, *options) == 0
    stored = (Path(__file__).parents[1] / "data/format2/csv_columns.txt").read_text().splitlines()
    files = sorted((tmp_path / command).glob("*.csv"))
    found = [f"{command}/{file.name} {file.read_text().splitlines()[0]}" for file in files]
    assert found == [line for line in stored if line.startswith(command)]


def test_stats(texture_folder, tmp_path, capsys):
    (texture_folder / "a/0.png").rename(texture_folder / "=1+1.png")
    Image.fromarray(np.full((64, 64), np.nan, "f4")).save(texture_folder / "a/nan.tif")
    assert run("stats", texture_folder, "-o", tmp_path / "new/stats.csv") == 0
    assert "nan.tif contains NaN" in capsys.readouterr().err
    table = pd.read_csv(tmp_path / "new/stats.csv", index_col=["path", "class"])
    assert table.index[:2].tolist() == [("'=1+1.png", "textures"), ("a/2.png", "a")]
    expected = SteerableStatsTransformer().transform([texture_folder / "b/9.png"])[0]
    assert_allclose(table.loc["b/9.png", "b"], expected, rtol=1e-4, atol=1e-9)


def test_depletion(texture_folder, tmp_path):
    assert run("depletion", texture_folder, "-o", tmp_path / "out", "--runs", 2) == 0
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary.columns.tolist() == ["ordering", "metric", "original", "depleted"]
    assert len(list((tmp_path / "out").glob("*.png"))) == 5


def test_segmentation(texture_folder, tmp_path):
    options = ["--analyses", "rescue,families", "--transfer", texture_folder, "--splits", 2]
    assert run("segmentation", texture_folder, "-o", tmp_path / "out", *options) == 0
    accuracy = pd.read_csv(tmp_path / "out/accuracy.csv")
    assert accuracy.columns.tolist() == ["statistics", "split", "accuracy"]
    assert accuracy["statistics"].nunique() == 7
    assert len(pd.read_csv(tmp_path / "out/transfer.csv")) == 14
    assert pd.read_csv(tmp_path / "out/confusion.csv", index_col=0).to_numpy().sum() == 110
    for name in ("families.png", "example_pairs.png"):
        assert load_image(tmp_path / "out" / name).std() > 0.05


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rank nowhere", "nowhere does not exist"),
        ("rank . -o a/0.png/out", "Cannot write"),
        ("rank . --statistics other", "statistics must be one of"),
        ("rank . --size 300", "None of the 10 images"),
        ("rank . --device cuda:99", "cuda:99"),
        ("stats . -o a", "Cannot write a"),
        ("stats . -o a/0.png", "one of the images"),
        ("stats a -o b/1.png", "named like an image"),
        ("segmentation . --analyses transfer", "second data set"),
        ("synthesize a/0.png -o a/0.png", "the target itself"),
        ("synthesize a/0.png -o out.txt", "must end in"),
        ("synthesize a/0.png -o out.png --exclude phase", "phase_correlation"),
        ("synthesize a/0.png -o out.png --fovea-radius 30", "needs --fixation"),
        ("synthesize a/0.png b/1.png -o out.png --weights 1", "1 number"),
        ("synthesize a/0.png b/1.png -o out.png --weights 1 -1", "not negative"),
        ("synthesize a/0.png b/1.png -o out.png --method heeger-bergen", "one image"),
        ("synthesize a/0.png -o out.png --include ranking.csv", "ranking.csv"),
        ("synthesize a/0.png -o out.png --top 3", "needs a CSV"),
        ("synthesize a/0.png -o out.png --method heeger-bergen --exclude pixel", "does not apply"),
    ],
)
def test_faults_are_messages(texture_folder, monkeypatch, capsys, command, message):
    monkeypatch.chdir(texture_folder)
    assert run(*command.split()) == 1
    assert message in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_goes_on(texture_folder, tmp_path, monkeypatch, stop):
    for index in range(230):
        (texture_folder / f"{index}.png").hardlink_to(texture_folder / "a/0.png")
    arguments = ["stats", str(texture_folder), "-o", str(tmp_path / "out.csv"), "-q"]
    with subprocess.Popen(
        [sys.executable, "-m", "sktexstats", *arguments],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(tmp_path.rglob("output.pkl")):
            time.sleep(0.01)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert not (tmp_path / "out.csv").exists()

    measured, decode = [], _sources.decode
    monkeypatch.setattr(_sources, "decode", lambda *a: measured.append(a) or decode(*a))
    assert main(arguments) == 0
    assert 0 < len(measured) < len(pd.read_csv(tmp_path / "out.csv")) == 240
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.csv", "textures"]
