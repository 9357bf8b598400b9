"""Large images, in strips and sweeps, against the same images in one piece."""

import tracemalloc

import numpy as np
import pytest
import torch
from helpers import SETS, assert_close
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sktexstats import (
    GazePooling,
    GridPooling,
    HeegerBergenSynthesizer,
    StatisticsSynthesizer,
    SteerableStatsTransformer,
)
from sktexstats._core import _levels
from sktexstats._utils import blocks, devices
from sktexstats.pyramid import SteerablePyramid, _spectrum
from sktexstats.statistics import TextureStatistics


def shrink_memory(patch):
    patch.setattr(devices, "_CPU_BATCH_PIXELS", 1500)
    patch.setattr(blocks, "BLOCK_VALUES", 3000)
    patch.setattr(_spectrum, "BLOCK_VALUES", 3000)  # It has imported the name, so has its own copy.


@settings(max_examples=100)
@given(
    st.sampled_from(SETS),
    st.sampled_from(["wrap", "zero", "reflect"]),
    st.sampled_from(["whole", "masks", "grid", "gaze", "gaps"]),
    st.integers(0, 999),
)
def test_strips_equal_one_piece(colored, statistics, boundary, regions, seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([96, 100, 131, 160]), rng.integers(40, 70)
    image = colored[:height, :width].astype(float)
    image[:30] = 0.1 * image[:30] + 0.8  # The first strip is unlike the rest.
    masks = [rng.random((height, width)), np.roll(np.indices((height, width))[0] < 40, -20, 0)]
    pooling = {"grid": GridPooling(30), "gaze": GazePooling((50, 20), 1.5)}.get(regions)
    transformer = SteerableStatsTransformer(
        statistics, n_scales=3, color=seed % 3 == 0, boundary=boundary, pooling=pooling
    )

    def measure():
        if regions == "masks":
            return transformer.transform_regions(image, masks)
        gaps = np.dstack([masks[1] & (regions == "gaps")] * 3)
        return transformer.fit_transform([np.ma.array(image, mask=gaps)])

    expected = measure()
    with pytest.MonkeyPatch.context() as patch:
        shrink_memory(patch)
        patch.setattr(_levels, "_MAX_SWEEP_BYTES", 2 ** rng.choice([18, 30]))
        assert_close(measure(), expected, transformer, 1e-8)


def test_the_pyramid_in_blocks(photos, monkeypatch):
    images, pyramid = torch.tensor(photos[:2, :101, :128]).double(), SteerablePyramid()
    expected = pyramid(images)
    shrink_memory(monkeypatch)
    found = pyramid(images)
    for plane, wanted in zip(found.bands, expected.bands, strict=True):
        assert_allclose(plane, wanted, atol=1e-13)
    assert_allclose(pyramid.reconstruct(found), images, atol=1e-13)


def test_float32_strips_stay_accurate_under_a_white_border(photos, statistics):
    image = 0.02 * np.tile(photos[2], (3, 2)) + 0.2
    image[:100] = 1
    transformer = SteerableStatsTransformer(statistics)
    assert_close(*(transformer.transform([image.astype(t)]) for t in "fd"), transformer, 1e-3)


def test_a_long_strip_and_dense_windows_take_little_memory():
    image = np.random.default_rng(0).random((64, 12_000), np.float32)
    transformer = SteerableStatsTransformer(include=["pixel_mean", "lowpass_moment2 2"])
    assert transformer.transform_regions(image, image > 0.5)[0, 0] == pytest.approx(0.75, abs=0.01)
    tracemalloc.start()
    transformer.set_params(pooling=GridPooling(256, 0.9)).fit(
        [np.broadcast_to(np.uint8(0), (2048, 2048))]
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(transformer.region_names_) == 71**2
    assert peak < 50e6


def test_batches_count_channels_and_overlap():
    def batch_size(channels, **parameters):
        module = TextureStatistics(**parameters)
        return module.best_batch_size((channels, 128, 128), torch.float32, torch.device("cpu"))

    assert batch_size(1) == 3 * batch_size(3, color=True)
    assert batch_size(1) == 4 * batch_size(1, pooling=GridPooling(64, 2 / 3))


@pytest.mark.parametrize(
    ("estimator", "shape"),
    [
        (HeegerBergenSynthesizer(output_shape=8192), (64, 64)),
        (HeegerBergenSynthesizer(), (4100, 4100)),
        (StatisticsSynthesizer(pooling=GridPooling(256, 0.9)), (600, 600)),
        (SteerableStatsTransformer(pooling=GazePooling((9, 9))), (5001, 5000)),
    ],
)
def test_limits_are_stated(estimator, shape):
    with pytest.raises(ValueError, match="takes at most"):
        estimator.fit_transform([np.broadcast_to(np.float32(0), shape)])
