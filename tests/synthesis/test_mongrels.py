from pathlib import Path

import numpy as np
import pytest
from helpers import corner_power

from sktexstats import GazePooling, GridPooling, StatisticsSynthesizer, load_image
from sktexstats.datasets import load_sample_scene

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def mongrel(image, pooling, *statistics, max_iter=20):
    synthesizer = StatisticsSynthesizer(
        *statistics, pooling=pooling, max_iter=max_iter, random_state=0
    )
    return synthesizer.synthesize(image).image


def distances(shape, fixation):
    return np.hypot(*(np.indices(shape) - np.reshape(fixation, (2, 1, 1))))


def test_keeps_the_fovea_and_scrambles_the_rest(photos):
    target = photos[2, :192, :192]
    change = np.abs(mongrel(target, GazePooling((50, 60)), "brown_normalized") - target)
    distance = distances(target.shape, (50, 60))
    assert change[distance <= 32].max() == 0
    assert change[(distance > 32) & (distance < 40)].mean() < change[distance > 100].mean() / 2
    assert change[distance > 100].mean() > target.std() / 2


def test_grid_pooling_keeps_the_layout():
    target = load_sample_scene()[::4, ::4]
    assert (
        np.corrcoef(mongrel(target, GridPooling(48), "brown").ravel(), target.ravel())[0, 1] > 0.7
    )


def test_letters_become_strokes_on_a_clean_ground(statistics):
    target = load_image(Path(__file__).parents[1] / "data" / "cases" / "letters.png")
    image = mongrel(target, GazePooling((64, 50)), statistics, max_iter=40)
    change, is_far = np.abs(image - target), np.ones(target.shape, bool)
    is_far[30:100, 200:340] = False
    assert change[is_far].mean() < 0.005
    ink, wanted = ((x[:, 200:] < 0.25) for x in (image, target))
    assert ink.sum() == pytest.approx(wanted.sum(), rel=0.35)
    assert (ink & wanted).sum() < 0.7 * wanted.sum()


def test_no_ring_and_no_checkerboard_in_a_smooth_sky(photos):
    target = np.float32(0.7 + 0.002 * np.random.default_rng(0).normal(size=(160, 160)))
    target[90:] = 0.5 * photos[2, :70, :160]
    image = mongrel(target, GazePooling((80, 80), fovea_radius=40))
    on_rim = np.abs(distances(target.shape, (80, 80)) - 45) < 5
    on_rim[55:] = False
    assert np.abs(image - 0.7)[on_rim].max() < 0.02
    assert corner_power(image) < 3 * corner_power(target)


@pytest.mark.parametrize("fixation", [(48, -31), (48, -200), (-5000.5, 300)])
def test_a_fixation_may_lie_outside(photos, fixation):
    target, pooling = photos[2, :96, :96], GazePooling(fixation)
    total = np.zeros(target.shape)
    for window in pooling.windows(target.shape):
        total[window.box] += window.weights
    assert total == pytest.approx(1, abs=1e-5)
    image = mongrel(target, pooling)
    assert np.abs(image - target)[:, 48:].mean() > target.std() / 2
    assert image.std() == pytest.approx(target.std(), rel=0.2)
