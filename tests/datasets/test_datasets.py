import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.metadata import metadata
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat

from sktexstats import HeegerBergenSynthesizer, SteerableStatsTransformer, datasets
from sktexstats.datasets._fetch import ARCHIVES


def test_folder_lists_every_image_and_nothing_else(tmp_path):
    wanted = ["a/X.JPG", "a/deep/é.png", "b/=1+1.tif", "top.jpeg"]
    junk = ["Thumbs.db", ".DS_Store", "a/._x.jpg", "README.txt", "__MACOSX/a/x.jpg", ".git/x.png"]
    for name in junk + wanted[::-1]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    listing = datasets.load_image_folder(tmp_path)
    assert [Path(name).relative_to(tmp_path).as_posix() for name in listing.filenames] == wanted
    assert [listing.target_names[i] for i in listing.target] == ["a", "a", "b", tmp_path.name]
    with pytest.raises(FileNotFoundError, match="nowhere does not exist"):
        datasets.load_image_folder(tmp_path / "nowhere")


def test_textures_are_seeded_distinct_and_not_first_order(textures):
    assert_array_equal(datasets.make_textures(3, random_state=0), textures[:3])
    assert 0 <= textures.min() < textures.max() <= 1
    assert np.abs(np.corrcoef(textures.reshape(24, -1)) - np.eye(24)).max() < 0.3
    transformer = SteerableStatsTransformer("brown_normalized").set_output(transform="pandas")
    original, depleted = (
        transformer.transform(images).filter(like="*di").abs().mean(axis=None)
        for images in (
            textures[:12],
            HeegerBergenSynthesizer(random_state=0).transform(textures[:12]),
        )
    )
    assert original > 1.5 * depleted


def archive_bytes(name):
    picture, maps = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (49, 33)).save(picture, "jpeg")
    annotators = np.empty((1, 2), object)
    annotators[0] = [{"Segmentation": np.full((33, 49), label, np.uint16)} for label in (1, 2)]
    savemat(maps, {"groundTruth": annotators})
    files = {"wool/1.jpg": picture}
    if name == "bsds500":
        files = {"images/val/1.jpg": picture, "groundTruth/val/1.mat": maps}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w" if name == "kth-tips2b" else "w:gz") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(f"{ARCHIVES[name].inner_folder}/{path}")
            member.size = len(content.getvalue())
            tar.addfile(member, io.BytesIO(content.getvalue()))
    return packed.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder of small archives, which the fetchers find on loopback."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, archive in ARCHIVES.items():
        content = archive_bytes(name)
        (folder / name).write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/{name}.tar"
        (folder / name).rename(folder / f"{name}.tar")
        checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
        monkeypatch.setitem(ARCHIVES, name, archive._replace(url=url, checksum=checksum))
    yield folder
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("fetch", [datasets.fetch_dtd, datasets.fetch_kth_tips2b])
def test_fetch_downloads_once(served, tmp_path, fetch):
    first = fetch(data_home=tmp_path / "home")
    assert first.target_names == ["wool"]
    for file in served.iterdir():
        file.unlink()
    assert_array_equal(fetch(data_home=tmp_path / "home").filenames, first.filenames)


def test_bsds500_takes_the_second_map_and_drops_the_last_row_and_column(served, tmp_path):
    scenes = datasets.fetch_bsds500(data_home=tmp_path / "home")
    assert scenes.images[0].shape == (32, 48)
    assert_array_equal(scenes.segmentations[0], np.full((32, 48), 2))
    assert scenes.splits.tolist() == ["val"]
    assert datasets.load_bsds500(tmp_path / "home/bsds500", annotator=0).segmentations[0].max() == 1


def test_a_failed_download_says_where_to_put_the_archive(served, tmp_path):
    home, content = tmp_path / "home", (served / "dtd.tar").read_bytes()
    (served / "dtd.tar").write_bytes(b"damaged")
    with pytest.raises(OSError, match="(?s)SHA256.*by hand"):
        datasets.fetch_dtd(data_home=home)
    (served / "dtd.tar").unlink()
    with pytest.raises(OSError, match=f"by hand and save it as {home / 'dtd.tar'}"):
        datasets.fetch_dtd(data_home=home)
    (home / "dtd.tar").write_bytes(content)
    assert len(datasets.fetch_dtd(data_home=home).filenames) == 1


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_unpacked_by_hand_is_used(served, tmp_path, name):
    with tarfile.open(served / f"{name}.tar") as tar:
        tar.extractall(tmp_path / "home", filter="data")
    (served / f"{name}.tar").unlink()
    fetch = getattr(datasets, f"fetch_{name.replace('-', '_')}")
    assert len(fetch(data_home=tmp_path / "home").filenames) == 1


def test_unpacking_keeps_what_is_in_the_folder(served, tmp_path):
    (tmp_path / "home/dtd").mkdir(parents=True)
    (tmp_path / "home/dtd/notes.txt").write_text("mine")
    assert len(datasets.fetch_dtd(data_home=tmp_path / "home").filenames) == 1
    assert (tmp_path / "home/dtd/notes.txt").read_text() == "mine"
    assert sorted(path.name for path in (tmp_path / "home").iterdir()) == ["dtd", "dtd.tar"]


def test_python_is_new_enough_to_unpack_safely():
    assert metadata("sktexstats")["Requires-Python"] == ">=3.11.4"
