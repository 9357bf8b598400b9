"""Values with a gradient, against those without one and their finite differences."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sktexstats import GazePooling, GridPooling
from sktexstats.statistics import TextureStatistics

CASES = {
    "whole": {},
    "padded": {"boundary": "reflect"},
    "colour": {"color": True},
    "grid": {"pooling": GridPooling(32)},
    "gaze": {"pooling": GazePooling((10, 10), 2), "boundary": "zero", "color": True},
}


@pytest.mark.parametrize("case", [*CASES, "subset"])
def test_values_and_gradient(photos, statistics, case):
    settings = CASES.get(case, {"color": True})
    if case == "subset":
        info = TextureStatistics(statistics, n_scales=2, color=True).get_feature_info()
        settings = {**settings, "include": info.sample(15, random_state=0).index}
    module, rng = TextureStatistics(statistics, n_scales=2, **settings), np.random.default_rng(0)
    # Noise breaks the ties of 8-bit pixels, at which an extreme has no derivative.
    images = torch.tensor(photos[:, :41, :48] + 1e-3 * rng.random((3, 41, 48)), requires_grad=True)
    values, step = module(images), torch.tensor(1e-8 * rng.normal(size=images.shape))
    with torch.no_grad():
        assert_allclose(values, module(images), rtol=1e-8, atol=1e-12)
        changes = (module(images + step) - module(images - step)) / 2
    weights = torch.tensor(rng.normal(size=values.shape)) / (changes.abs() + 1e-9)
    (gradient,) = torch.autograd.grad(values, images, weights)
    assert (gradient * step).sum() == pytest.approx((weights * changes).sum().item(), abs=1e-2)


@pytest.mark.parametrize("case", CASES)
def test_nothing_waits_for_the_device_or_leaves_it(statistics, case):
    """A meta tensor has no values to read, and refuses to meet a tensor of the CPU."""
    module = TextureStatistics(statistics, n_scales=2, **CASES[case])
    images = torch.empty(3, 41, 48, device="meta", requires_grad=True)
    assert torch.autograd.grad(module(images).sum(), images)[0].is_meta
    assert module(images.detach()).is_meta
