"""Each hand-written gradient against plain autograd."""

import pytest
import torch
from numpy.testing import assert_allclose

from sktexstats._core import _kernels as kernels
from sktexstats.pyramid import Filter, Spectrum


def lagged(x, period, partner=None):
    padding = 0, period[1] - x.shape[-1], 0, period[0] - x.shape[-2]
    x, y = (torch.nn.functional.pad(z, padding) for z in (x, x if partner is None else partner))
    sums = [
        (x * (y.roll((-dy, -dx), (-2, -1)) + y.roll((dy, dx), (-2, -1))) / 2).sum((-2, -1))
        for dy in range(3)
        for dx in range(-2, 3)
    ]
    return torch.stack(sums, -1)


def doubled(a, b):
    return torch.complex(a, b) ** 2 / torch.hypot(a, b)


RAMP = torch.linspace(0, 1, 54).double().view(6, 9)
KERNELS = {
    "squares": (
        lambda a, b: kernels.sum_squares(a * b, 0.3),
        lambda a, b: 0.3 * (a * b).square().sum((-2, -1)),
    ),
    "products": (kernels.sum_products, lambda a, b: torch.einsum("nahw,nbhw->nab", a, b)),
    "paired": (
        lambda a, b: kernels.sum_products(a, b, True, 0.3),
        lambda a, b: 0.3 * (a * b).sum((-2, -1))[..., None],
    ),
    "own products": (
        lambda a, b: kernels.sum_products(*[a * b] * 2),
        lambda a, b: torch.einsum("nahw,nbhw->nab", a * b, a * b),
    ),
    "lags": (
        lambda a, b: kernels.sum_lagged_products(a * b, 2, (6, 9), unit=0.3),
        lambda a, b: 0.3 * lagged(a * b, (6, 9)),
    ),
    "padded lags": (
        lambda a, b: kernels.sum_lagged_products(a * b, 2, (9, 12)),
        lambda a, b: lagged(a * b, (9, 12)),
    ),
    "lags with a partner": (
        lambda a, b: kernels.sum_lagged_products(a * b, 2, (9, 12), RAMP),
        lambda a, b: lagged(a * b, (9, 12), RAMP),
    ),
    "lagged squares": (
        lambda a, b: kernels.sum_lagged_squares(a * b, 2, 0.3),
        lambda a, b: 0.3 * lagged((a * b) ** 2, (9, 12), torch.ones_like(RAMP)),
    ),
    "magnitude": (lambda a, b: kernels.polar_planes(a, b, ["magnitude"])[0], torch.hypot),
    "doubled imag": (
        lambda a, b: kernels.polar_planes(a, b, ["doubled_imag"])[0],
        lambda a, b: doubled(a, b).imag,
    ),
    "doubled real": (
        lambda a, b: kernels.polar_planes(a, b, ["doubled_real"])[0],
        lambda a, b: doubled(a, b).real,
    ),
    "all polar planes": (
        lambda a, b: torch.stack(
            kernels.polar_planes(a, b, ["doubled_real", "magnitude", "doubled_imag"])
        ),
        lambda a, b: torch.stack([doubled(a, b).real, torch.hypot(a, b), doubled(a, b).imag]),
    ),
    "every second": (
        lambda a, b: kernels.every_second(a * b),
        lambda a, b: (a * b)[..., ::2, ::2],
    ),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("variable", [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("longest_run", [2**16, 8])
def test_equals_autograd(name, variable, longest_run, monkeypatch):
    monkeypatch.setattr(kernels, "_MAX_RUN", longest_run)
    generator = torch.Generator().manual_seed(0)
    inputs = [
        torch.randn(2, 3, 6, 9, generator=generator).double().requires_grad_(v) for v in variable
    ]
    found, expected = (function(*inputs) for function in KERNELS[name])
    assert_allclose(found.detach(), expected.detach(), atol=1e-12)
    direction = torch.randn(expected.shape, generator=generator).double()
    variables = [one for one in inputs if one.requires_grad]
    gradients = (torch.autograd.grad(value, variables, direction) for value in (found, expected))
    for gradient, wanted in zip(*gradients, strict=True):
        assert_allclose(gradient, wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "canvas"), [((16, 24), (16, 24)), ((15, 21), (15, 21)), ((15, 21), (32, 40))]
)
@pytest.mark.parametrize(
    "stack",
    [
        Filter("highpass", 1, 1),
        Filter("lowpass", 2, 2, 2),
        Filter("bands", 1, 1, 1, (0, 1, 3), (0, 1)),
        Filter("bands", 2, 1, 1, (2,), (1,)),
    ],
)
def test_filtering_by_hand_equals_autograd(shape, canvas, stack):
    generator = torch.Generator().manual_seed(0)
    images = torch.randn(2, 3, *shape, generator=generator).double().requires_grad_()
    spectrum = Spectrum(images, canvas, 4, "simoncelli", boundary="reflect")
    found, expected = (
        torch.stack(list(f(stack))) for f in (spectrum.planes_by_hand, spectrum.planes)
    )
    direction = torch.randn(expected.shape, generator=generator).double()
    gradients = [
        torch.autograd.grad(x, images, direction, retain_graph=True)[0] for x in (found, expected)
    ]
    assert_allclose(*gradients, atol=1e-12)
