"""`TextureStatistics` is an ordinary torch module: torch can differentiate, batch and export it."""

import subprocess
import sys

import numpy as np
import plenoptic
import pytest
import torch
from numpy.testing import assert_allclose
from torch.autograd import functional

from sktexstats import GridPooling
from sktexstats.statistics import TextureStatistics

# torch's forward mode and its compiler use parts of torch that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script:DeprecationWarning")

CASES = {
    "grey": {},
    "colour": {"color": True, "boundary": "reflect"},
    "pooled": {"pooling": GridPooling(12)},
    "pooled colour": {"pooling": GridPooling(12), "color": True, "boundary": "reflect"},
}


@pytest.fixture(params=CASES)
def problem(statistics, request):
    """A module, two images for it, and a direction in which to change them."""
    module = TextureStatistics(statistics, n_scales=2, **CASES[request.param])
    shape = (2, 3, 17, 20) if module.color else (2, 17, 20)
    images, direction = torch.tensor(np.random.default_rng(0).random((2, *shape)))
    return module, images, direction - 0.5


def slope(function, images, direction, step=1e-7):
    return (function(images + step * direction) - function(images - step * direction)) / (2 * step)


def assert_same(found, expected):
    assert expected.abs().max() > 1e-3
    assert_allclose(found.detach(), expected.detach(), rtol=1e-4, atol=1e-6 * expected.abs().max())


def test_torchs_own_checks(problem):
    module, images, _ = problem
    images = images[:1].requires_grad_()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        assert torch.autograd.gradcheck(module, images, fast_mode=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(module, images, fast_mode=True)


def test_first_derivatives_equal_finite_differences(problem):
    module, images, direction = problem
    expected = slope(module, images, direction)
    assert_same(torch.func.jvp(module, (images,), (direction,))[1], expected)
    assert_same(functional.jvp(module, images, direction)[1], expected)
    # One gradient per image, as for privacy or for influence functions.
    gradients = torch.func.vmap(torch.func.grad(lambda image: module(image).sum()))(images)
    assert_same((gradients * direction).flatten(1).sum(1), expected.flatten(1).sum(1))
    assert_same(torch.func.vmap(module)(images), module(images))


def test_second_derivatives_equal_finite_differences(problem):
    module, images, direction = problem

    def loss(x):
        return module(x).square().sum()

    expected = slope(torch.func.grad(loss), images, direction)
    assert_same(functional.hvp(loss, images, direction)[1], expected)
    assert_same(functional.vhp(loss, images, direction)[1], expected)
    assert_same(torch.func.jvp(torch.func.grad(loss), (images,), (direction,))[1], expected)


def test_a_jacobian_in_both_modes():
    module = TextureStatistics(n_scales=1, pooling=GridPooling(6))
    image = torch.tensor(np.random.default_rng(0).random((8, 9)))
    assert_same(torch.func.jacrev(module)(image), torch.func.jacfwd(module)(image))


def test_long_sums_and_large_images(photos, statistics):
    """Such an image takes paths of its own, in blocks and row by row, unless torch follows it."""
    module, images = TextureStatistics(statistics, n_scales=1), torch.tensor(photos[:1]).double()
    direction = torch.tensor(photos[1:2]).double()
    images = (
        images + 1e-3 * direction
    )  # This breaks the ties at which an extreme has no derivative.
    assert_same(torch.func.vmap(module)(images), module(images))
    # Among so many samples, a finite difference would step over the corner of an absolute value.
    expected = functional.jvp(module, images, direction)[1]
    assert_same(torch.func.jvp(module, (images,), (direction,))[1], expected)


def test_a_flat_image_has_a_finite_gradient(statistics):
    for level in (0.0, 0.5):
        image = torch.full((32, 32), level, requires_grad=True)
        TextureStatistics(statistics, n_scales=2)(image).sum().backward()
        assert image.grad.isfinite().all()


def test_plenoptics_eigendistortions(photos):
    module = TextureStatistics("brown_normalized", n_scales=1).eval()
    image = torch.tensor(photos[2, None, None, :12, :12]).double()
    found = plenoptic.Eigendistortion(image, module)
    found.synthesize(k=1, method="power", max_iter=50)
    jacobian = torch.func.jacrev(module)(image).reshape(-1, image.numel())
    assert float(found.eigenvalues[0]) == pytest.approx(
        float(torch.linalg.svdvals(jacobian)[0]) ** 2, rel=0.01
    )


NEW_PROCESS = """
import torch
from sktexstats import GridPooling
from sktexstats.statistics import TextureStatistics

for name, settings in [
    ("brown", {}),
    ("portilla_simoncelli", {"color": True}),
    ("invariant", {"pooling": GridPooling(12)}),
]:
    module = TextureStatistics(name, n_scales=1, **settings)
    example, images = torch.rand(2, 3, 16, 20), torch.rand(5, 3, 16, 20)
    sizes = ({0: torch.export.Dim("images")},)
    exported = torch.export.export(module, (example,), dynamic_shapes=sizes).module()
    eager = module(images)
    assert type(eager) is torch.Tensor
    torch.testing.assert_close(exported(images), eager, rtol=1e-4, atol=1e-4)
    compiled = torch.compile(torch.nn.Sequential(torch.nn.ReLU(), module), backend="aot_eager")
    torch.testing.assert_close(compiled(images), eager)
"""


def test_export_and_compile_in_a_new_process():
    result = subprocess.run([sys.executable, "-c", NEW_PROCESS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
