"""Each estimator on a GPU, against its CPU result."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import assert_close
from numpy.testing import assert_allclose, assert_array_equal

import sktexstats as sk
from sktexstats.datasets import make_planted_table

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("pooling", [None, sk.GridPooling(64), sk.GazePooling((60, 60))])
def test_statistics(photos, statistics, pooling):
    images = photos[:, :131, :160]
    meter = sk.SteerableStatsTransformer(statistics, pooling=pooling).fit(images)
    cpu, gpu = (
        sk.SteerableStatsTransformer(statistics, pooling=pooling, device=device).fit_transform(
            images
        )
        for device in ("cpu", "cuda")
    )
    assert_close(gpu, cpu, meter)


def test_regions(photos, statistics):
    labels = np.indices((512, 512))[1] // 200
    meter = sk.SteerableStatsTransformer(statistics)
    cpu, gpu = (
        sk.SteerableStatsTransformer(statistics, device=device).transform_regions(photos[0], labels)
        for device in ("cpu", "cuda")
    )
    assert_close(gpu, cpu, meter)


@pytest.mark.parametrize(
    "kind", [sk.ContrastiveStatSelector, sk.ShapRanker, sk.ForwardStatSelector]
)
def test_selectors_agree_and_load_without_a_gpu(kind):
    X, y = make_planted_table(200, random_state=0)
    cpu, gpu = (
        kind(n_features_to_select=5, random_state=0, device=device).fit(X, y)
        for device in ("cpu", "cuda")
    )
    assert_array_equal(gpu.get_support(), cpu.get_support())
    code = "import pickle, sys; s, X, y = pickle.load(sys.stdin.buffer); print(s.score(X, y))"
    score = subprocess.check_output(
        [sys.executable, "-c", code],
        input=pickle.dumps((gpu, X, y)),
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
    )
    assert float(score) == pytest.approx(cpu.score(X, y))


def test_heeger_bergen(photos):
    cpu, gpu = (
        sk.HeegerBergenSynthesizer(random_state=0, device=device).transform(photos[:, :256, :256])
        for device in ("cpu", "cuda")
    )
    assert_array_equal(np.sort(gpu, None), np.sort(cpu, None))
    cpu, gpu = (sk.SteerableStatsTransformer().transform(images)[:, :20] for images in (cpu, gpu))
    assert_allclose(gpu, cpu, rtol=0.1)


def test_synthesis(photos):
    target = photos[2, :256, :256]
    results = sk.StatisticsSynthesizer(random_state=0, device="cuda").sample(target, 3)
    meter = sk.SteerableStatsTransformer("portilla_simoncelli", device="cpu")
    wanted, *found = meter.transform([target, *(result.image for result in results)])
    assert (np.linalg.norm(found - wanted, axis=1) < 0.01 * np.linalg.norm(wanted)).all()


def test_synthesis_of_a_row_and_of_a_colour_mongrel(colored):
    image = colored[:128, :128]
    meter = sk.SteerableStatsTransformer("brown", color=True).set_output(transform="pandas")
    shared = {"color": True, "tol": 0.5, "random_state": 0, "device": "cuda"}
    synthesizer = sk.StatisticsSynthesizer("brown", output_shape=128, **shared)
    assert synthesizer.synthesize(meter.fit_transform([image])).converged
    mongrel = sk.StatisticsSynthesizer(pooling=sk.GazePooling((40, 40)), **shared).synthesize(image)
    assert_array_equal(mongrel.image[30:50, 30:50], image[30:50, 30:50])


def test_a_seed_gives_one_image_whatever_memory_is_free(photos, monkeypatch):
    synthesizer = sk.StatisticsSynthesizer(tol=0.1, random_state=0, device="cuda")
    first = synthesizer.synthesize(photos[2, :256, :256]).image
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2**27, 2**36))
    torch.cuda.empty_cache()
    assert_array_equal(synthesizer.synthesize(photos[2, :256, :256]).image, first)


@pytest.mark.parametrize(
    "parameters",
    [
        {"color": True},
        {"color": "bands"},
        {"boundary": "reflect"},
        {"exclude": "pixel"},
        {"nan_policy": "omit"},
    ],
)
@pytest.mark.parametrize("n_pixels", [2**24, 2**13])
def test_core_features_whole_and_in_strips(colored, statistics, parameters, n_pixels, monkeypatch):
    monkeypatch.setattr("sktexstats._utils.devices._GPU_BATCH_PIXELS", n_pixels)
    image = colored[:200, :150].copy()
    if "nan_policy" in parameters:
        image[40:90, 30:70] = np.nan
    meter = sk.SteerableStatsTransformer(statistics, device="cpu", **parameters)
    cpu = meter.fit_transform([image])
    assert_close(meter.set_params(device="cuda").transform([image]), cpu, meter)


@pytest.mark.parametrize("in_tiles", [False, True])
def test_maps(colored, statistics, in_tiles, monkeypatch):
    if in_tiles:
        monkeypatch.setattr("sktexstats.statistics._tiling._WHOLE_BYTES", 0)
        monkeypatch.setattr("sktexstats.statistics._tiling._MARGIN", 4)
    image = np.ma.masked_greater(colored[:131, :300], 0.75)
    meters = [
        sk.SteerableStatsTransformer(statistics, n_scales=3, color=True, device=device)
        for device in ("cpu", "cuda")
    ]
    cpu, gpu = (meter.transform_map(image).values for meter in meters)
    assert_close(gpu, cpu, meters[0], 5e-3)


@pytest.mark.parametrize("kind", [sk.ContrastiveStatSelector, sk.ForwardStatSelector])
def test_selectors_with_classes_and_groups(kind):
    X, y = make_planted_table(200, random_state=0)
    halves = 2 * y + np.arange(len(y)) % 2
    cpu, gpu = (
        kind(5, random_state=0, device=device).fit(X, y, groups=halves)
        for device in ("cpu", "cuda")
    )
    assert_array_equal(gpu.get_support(), cpu.get_support())


def test_the_neighbours_loss_and_the_intervals(textures):
    net = sk.ContrastiveStatSelector(loss="neighbors")
    cpu, gpu = (
        sk.studies.ranking_study(textures, selector=net, n_runs=1, random_state=0, device=device)
        for device in ("cpu", "cuda")
    )
    assert gpu.ranking["weight_rank_high"].corr(cpu.ranking["weight_rank_high"]) > 0.9
