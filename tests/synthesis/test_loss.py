"""The loss: its gradient, which is written by hand, and its unit."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sktexstats import GridPooling, StatisticsSynthesizer
from sktexstats.statistics import TextureStatistics
from sktexstats.synthesis._matching import Problem
from sktexstats.synthesis._target import Target


@pytest.mark.parametrize("pooling", [None, GridPooling(32)])
@pytest.mark.parametrize("from_row", [False, True])
def test_gradient(colored, pooling, from_row):
    meter = TextureStatistics("portilla_simoncelli", n_scales=2, color=True, pooling=pooling)
    pixels, rng = colored[:48, :48].transpose(2, 0, 1).astype(float), np.random.default_rng(0)
    target = Target.of_image(meter, pixels, torch.device("cpu"))
    if from_row:
        target = Target.of_values(meter.table(3), target.values, target.regions)
    problem = Problem(meter, target, (48, 48), "pink" if from_row else "spectral", rng)
    # White noise overshoots the bounds, and has too much power in the corners.
    point = torch.tensor(pixels + 0.2 * rng.normal(size=pixels.shape))
    step = torch.tensor(1e-7 * rng.normal(size=pixels.shape))
    figures, gradients = problem._evaluate(torch.stack([point, point + step, point - step]))
    change = (figures[1, 0] - figures[2, 0]).item() / 2
    assert (gradients[0] * step).sum().item() == pytest.approx(change, rel=1e-4)


def test_every_groups_error_is_the_same_in_any_unit(photos, statistics):
    def errors(unit):
        target, start = unit * photos[1:, :64, :64].astype(float)
        synthesizer = StatisticsSynthesizer(statistics, initial_image=start, max_iter=0, tol=1e9)
        return synthesizer.synthesize(target).group_errors

    assert_allclose(errors(2**16), errors(2**4), rtol=1e-6)
