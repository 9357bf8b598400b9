import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sktexstats import SteerableStatsTransformer, load_image
from sktexstats.cli import main
from sktexstats.cli._output import write_table
from sktexstats.synthesis import remake

pytestmark = pytest.mark.filterwarnings("default::UserWarning")

NAMES = ["phase_correlation (1, 2) er*di 2", "magnitude_mean 2 1", "end_stop 1 0"]


def run(*arguments):
    return main([*map(str, arguments), "-q"])


def save(file, image):
    Image.fromarray(np.rint(255 * image).astype(np.uint8)).save(file)
    return file


def parameters(file):
    return json.loads(file.with_name(f"{file.name}.json").read_text())["parameters"]


def test_synthesize(texture_folder, tmp_path, capsys):
    target, output = texture_folder / "a/0.png", tmp_path / "out.png"
    assert run("synthesize", target, "-o", output, "--method", "heeger-bergen") == 0
    assert_array_equal(np.sort(load_image(output), None), np.sort(load_image(target), None))
    options = ["--statistics", "brown", "--iterations", 2]
    assert (
        run(
            "synthesize", target, "-o", output, *options, "--size", "64x80", "--exclude", "end_stop"
        )
        == 0
    )
    assert load_image(output).shape == (64, 80)
    out, err = capsys.readouterr()
    assert "end_stop" not in out
    assert "did not reach" in err
    assert run("synthesize", target, "-o", output, *options, "--fixation", "20,200") == 0
    assert_array_equal(load_image(output)[10:30, 190:210], load_image(target)[10:30, 190:210])


def test_synthesize_keeps_16_bits(tmp_path):
    pixels = np.random.default_rng(0).integers(900, size=(64, 64), dtype=np.uint16)
    Image.fromarray(pixels).save(tmp_path / "deep.png")
    run(
        "synthesize", tmp_path / "deep.png", "-o", tmp_path / "out.png", "--method", "heeger-bergen"
    )
    with Image.open(tmp_path / "out.png") as picture:
        assert_array_equal(np.sort(picture, None), np.sort(pixels, None))


@pytest.mark.parametrize("method", ["statistics", "heeger-bergen"])
def test_numbered_samples_in_colour(colored, tmp_path, method):
    target = save(tmp_path / "in.png", colored[:64, :64])
    options = "--color", "--samples", 2, "--method", method, "--iterations", 10
    assert run("synthesize", target, "-o", tmp_path / "out.png", *options) == 0
    first, second = (load_image(tmp_path / f"out_{i}.png", color=True) for i in (1, 2))
    assert np.abs(first - second).mean() > colored[:64, :64].std((0, 1)).mean() / 2
    assert_allclose(first.mean((0, 1)), colored[:64, :64].mean((0, 1)), atol=0.02)


def test_matched_noise_keeps_the_spectrum_in_a_png(photos, tmp_path, capsys):
    target = save(tmp_path / "in.png", (1.6 * photos[2, :64, :64] - 0.3).clip(0, 1))
    command = "synthesize", target, "--method", "phase-scramble", "-o", tmp_path / "out.png"
    assert run(*command, "--size", 64) == 1
    assert "Scramble a sample" in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["in.png"]
    assert run(*command, "--samples", 3) == 0
    assert not capsys.readouterr().err
    images = np.array([load_image(file) for file in (target, *tmp_path.glob("out*"))])
    wanted, *found = np.abs(np.fft.fft2(images - images[0].mean()))
    assert np.linalg.norm(found - wanted, axis=(1, 2)).max() < 0.01 * np.linalg.norm(wanted)
    assert np.abs(images[1] - images[2]).mean() > images[0].std()

    assert run(*command, "--samples", 2) == 0
    assert "not from this run: out_3.png." in capsys.readouterr().err
    assert (tmp_path / "out_3.png").exists()


def test_blend_with_weights_can_be_made_again(photos, tmp_path):
    files = [save(tmp_path / f"{i}.png", photos[i, :128, :128] * i / 2) for i in (1, 2)]
    options = "--weights", 3, 1, "--boundary", "reflect", "--tol", 0.1
    assert run("synthesize", *files, "-o", tmp_path / "out.tif", *options) == 0
    meter = SteerableStatsTransformer("portilla_simoncelli", boundary="reflect")
    found, *rows = meter.transform([tmp_path / "out.tif", *files])
    wanted = 0.75 * rows[0] + 0.25 * rows[1]
    assert np.linalg.norm(found - wanted) < 0.03 * np.linalg.norm(wanted)
    assert_array_equal(remake(tmp_path / "out.tif.json").image, load_image(tmp_path / "out.tif"))


def test_fovea_radius(photos, tmp_path):
    target, output = save(tmp_path / "in.png", photos[2, :96, :128]), tmp_path / "out.png"
    options = "--fixation", 48, -10, "--fovea-radius", 60, "--iterations", 1
    assert run("synthesize", target, "-o", output, *options) == 0
    is_kept = (load_image(output) == load_image(target))[48]
    assert is_kept[:50].all()
    assert is_kept[90:].mean() < 0.2


@pytest.mark.parametrize(
    "resave",
    [
        lambda table, file: write_table(table, file),
        lambda table, file: table.to_csv(file, sep=";", decimal=",", encoding="utf-8-sig"),
        lambda table, file: table.to_csv(file, sep="\t", encoding="utf-16", lineterminator="\r\n"),
        lambda table, file: table.reset_index().iloc[:, ::-1].to_csv(file, encoding="cp1252"),
        lambda table, file: file.write_text("\n".join(["Best:", "", "Name ", *table.index, ""])),
        lambda table, file: file.write_text(f"sep=;\n{table.to_csv(sep=';')};;\n", "utf-8"),
    ],
)
def test_include_from_a_spreadsheet(photos, tmp_path, resave):
    table = pd.DataFrame({"note": "très", "rank": 1.5}, pd.Index(NAMES, name="name"))
    resave(table, tmp_path / "ranking.csv")
    target, output = save(tmp_path / "in.png", photos[2, :64, :64]), tmp_path / "out.png"
    options = "--include", tmp_path / "ranking.csv", "pixel", "--top", 2, "--iterations", 1
    assert run("synthesize", target, "-o", output, *options) == 0
    assert parameters(output)["include"] == [*NAMES[:2], "pixel"]
    assert parameters(output)["statistics"] == "brown"


def test_a_file_of_names_tells_its_set(colored, tmp_path, capsys):
    target, output = save(tmp_path / "in.png", colored[:64, :64]), tmp_path / "out.png"
    (tmp_path / "set.csv").write_text("name\nlowpass_std 1 red_green\npixel_mean achromatic\n")
    command = "synthesize", target, "-o", output, "--include", tmp_path / "set.csv"
    assert run(*command) == 1
    assert "Add --color" in capsys.readouterr().err
    assert run(*command, "--color") == 0
    assert parameters(output)["statistics"] == "portilla_simoncelli"


def test_a_dark_target_is_refused_before_the_work(photos, tmp_path, capsys):
    Image.fromarray(0.002 * photos[0, :64, :64]).save(tmp_path / "dark.tif")
    assert run("synthesize", tmp_path / "dark.tif", "-o", tmp_path / "out.png") == 1
    assert "TIFF" in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["dark.tif"]


def test_no_record_outlives_its_image(photos, tmp_path):
    target, output = save(tmp_path / "in.png", photos[2, :64, :64]), tmp_path / "out.png"
    (tmp_path / "set.csv").write_text("name\npixel_mean\n")
    run("synthesize", target, "-o", output, "--exclude", tmp_path / "set.csv", "--iterations", 1)
    assert parameters(output)["statistics"] == "portilla_simoncelli"
    assert run("synthesize", target, "-o", output, "--method", "heeger-bergen") == 0
    assert not list(tmp_path.glob("*.json"))
