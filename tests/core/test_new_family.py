"""A family takes one function and its table's rows, as docs/architecture.rst says."""

import numpy as np
import pytest
import torch

import sktexstats as sk
from sktexstats._core import Column, Measure
from sktexstats._tables import _sets
from sktexstats._utils import devices
from sktexstats.pyramid import SteerablePyramid


def sparsity(planes):
    return planes.average(torch.abs) * planes.inverse_rms


def sparsity_rows(n_scales, words, width):
    measure = Measure(sparsity, 2, ("magnitude",), centered=True)
    for k in range(words.n_orientations):
        description = f"Mean over root-mean-square deviation of {words.stripes(2, k)}."
        yield Column(
            f"sparsity {k}",
            "sparsity",
            "higher",
            "shape",
            description,
            measure,
            scale=2,
            orientations=(k,),
        )


@pytest.fixture(autouse=True)
def trial_set(monkeypatch):
    trial = _sets.SETS["portilla_simoncelli"]._replace(columns=sparsity_rows)
    monkeypatch.setitem(_sets.SETS, "trial", trial)


def brute_force(image, weights=None):
    magnitudes = SteerablePyramid()(torch.tensor(image)).bands[1].abs().numpy()
    weights = np.ones(image.shape) if weights is None else weights
    weights = weights.reshape(len(image) // 2, 2, -1, 2).sum((1, 3)) / weights.sum()
    gaps = magnitudes - (magnitudes * weights).sum((1, 2), keepdims=True)
    return (abs(gaps) * weights).sum((1, 2)) / np.sqrt((gaps**2 * weights).sum((1, 2)))


@pytest.mark.parametrize("batch_pixels", [2**19, 1000])
def test_in_colour_masks_windows_and_strips(colored, monkeypatch, batch_pixels):
    monkeypatch.setattr(devices, "_CPU_BATCH_PIXELS", batch_pixels)
    image = colored[:128, :96].astype(float)
    green, meter = image[..., 1].copy(), sk.SteerableStatsTransformer("trial", color="bands")
    assert meter.fit_transform([image])[0, 4:8] == pytest.approx(brute_force(green))
    assert meter.transform_regions(image, green > 0.5)[0, 4:8] == pytest.approx(
        brute_force(green, green > 0.5)
    )
    pooling, mask = sk.GridPooling(64), np.zeros(green.shape)
    window = pooling.windows(green.shape)[0]
    mask[window.box] = window.weights
    pooled = meter.set_params(pooling=pooling).fit_transform([image])
    assert pooled[0, 4:8] == pytest.approx(brute_force(green, mask))


def test_in_synthesis(photos):
    target = photos[0, :128, :128]
    result = sk.StatisticsSynthesizer("trial", tol=0.002, random_state=0).synthesize(target)
    assert result.loss_curve[0] > 0.02
    assert brute_force(result.image) == pytest.approx(brute_force(target), rel=0.005)


def test_in_a_map(photos):
    image, mask = photos[0, :64, :96].astype(float), np.zeros((64, 96))
    mask[7:39, 21:53] = 1
    meter = sk.SteerableStatsTransformer("trial", boundary="wrap")
    assert meter.transform_map(image, 32, 7).values[1, 3] == pytest.approx(brute_force(image, mask))
