"""The order in which images are measured, and what is decoded meanwhile."""

import threading

import numpy as np
import pytest
from PIL import Image

from sktexstats.images import Job, Prepared, Source, list_sources, stream


@pytest.fixture
def files(tmp_path):
    for index in range(40):
        Image.new("L", (9, 5 + index % 3), index).save(tmp_path / f"{index}.png")
    return [tmp_path / f"{index}.png" for index in range(40)]


def prepare(image, source):
    return Prepared(image, 1)


def test_like_shapes_come_together_and_results_in_the_given_order(files):
    heights = []

    def measure(images, names):
        heights.extend(map(len, images))
        return [round(255 * image[0, 0]) for image in images]

    sources = list_sources([*files, np.full((6, 9), 40, np.uint8)])
    found = stream(Job(Source.read, prepare, measure, 4, by_shape=True), sources, chunk_size=7)
    assert list(found.items()) == [(index, index) for index in range(41)]
    assert heights == sorted(heights)


def test_a_gpus_files_are_decoded_side_by_side_while_it_works(files, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    four_at_once, last_is_read = threading.Barrier(4, timeout=20), threading.Event()

    def read(source):
        four_at_once.wait()
        if source.position == len(files) - 1:
            last_is_read.set()
        return source.read()

    def measure(images, names):
        return [last_is_read.wait(20)]

    found = stream(Job(read, prepare, measure, 1, is_on_gpu=True), list_sources(files))
    assert list(found.values()) == [True] * len(files)
