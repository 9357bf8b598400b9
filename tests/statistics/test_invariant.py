"""The invariant set: its definitions, what it ignores, and what its columns mean."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage, stats

from sktexstats import SteerableStatsTransformer
from sktexstats.statistics import TextureStatistics


def measure(image, **settings):
    transformer = SteerableStatsTransformer("invariant", **settings)
    return pd.Series(transformer.fit_transform([image])[0], transformer.get_feature_names_out())


def responses(image, level):
    """The four complex bands, at the middle of each cell of a wrapping image."""
    fy, fx = np.meshgrid(*(2 * np.fft.fftfreq(side) for side in image.shape), indexing="ij")
    radius, angle, step = np.hypot(fy, fx), -np.arctan2(fy, fx), 2 ** (level - 1)

    def low(i):
        return np.cos(np.pi / 2 * np.log2(np.clip(2 * radius * 2**i, 1, 2)))

    spectrum = np.fft.fft2(image) * np.exp(1j * np.pi * (fy + fx) * (step - 1) / 2)
    spectrum *= low(level - 1) * np.sqrt(1 - low(level) ** 2) * 4 / 5**0.5
    gains = [np.cos(angle - k * np.pi / 4).clip(0) ** 3 for k in range(4)]
    return np.fft.ifft2(spectrum * gains)[:, ::step, ::step]


@pytest.mark.parametrize("level", [1, 2, 3])
def test_columns_follow_their_definitions(photos, level):
    image = photos[0, :96, :128].astype(float)
    bands, faint = responses(image, level), 1e-3 * image.std()
    own, many = (np.arange(n)[:, None, None] * np.pi / n for n in (4, 32))
    h = [((bands.imag if m % 2 else bands.real) * np.exp(1j * m * own)).mean(0) for m in range(4)]
    even = h[0].real + 2 * (h[2] * np.exp(-2j * many)).real
    odd = 2 * (h[1] * np.exp(-1j * many) + h[3] * np.exp(-3j * many)).real
    energies = even**2 + odd**2
    softened = np.sqrt(energies.mean(0) + faint**2)
    strength, grain = (
        energies.mean(0) / softened,
        (energies * np.exp(2j * many)).mean(0) / softened**2,
    )
    total, contrast = strength.mean() + faint, np.hypot(image.std(), faint)
    curvature = (h[2] * np.conj(h[1]) ** 2).real / softened**2
    lags = [(0, 5), (5, 0), (3, 4), (4, 3), (3, -4), (4, -3)]
    changes = np.array([np.mean(abs(grain - np.roll(grain, lag, (0, 1))) ** 2) for lag in lags])
    ring = 1 - changes / (2 * (np.mean(abs(grain) ** 2) + 1e-4))
    expected = {
        "energy": np.log(total / contrast),
        "sparsity": 1 - total / np.sqrt(np.mean(strength**2) + faint**2),
        "spread": np.log(np.log(softened).var() + 1e-4) / 2,
        "spot_polarity": np.arcsinh(stats.skew(h[0].real, axis=None)),
        "anisotropy": np.sqrt(abs(np.mean(grain * softened)) / total),
        "fourfold": np.sqrt(abs(np.mean(grain**2 * softened)) / total),
        "crossing": np.sqrt(abs(np.mean((grain - grain.mean()) ** 2))),
        "coherence": np.sqrt(np.mean(abs(grain) ** 2) + 1e-4),
        "spottiness": abs(h[0]).mean() / total,
        "bending": np.sqrt(np.mean(curvature**2 / softened) / total),
        "line_polarity": np.mean(h[0].real * abs(h[2]) ** 2 / softened**2) / total,
        "grain_persistence r5": ring.mean(),
        "grain_regularity r5": (ring.var() + 1e-6) ** 0.25,
    }
    found = measure(image, boundary="wrap")
    assert {k: found[f"{k} {level}"] for k in expected} == pytest.approx(expected, abs=3e-5)
    by_level = found[[f"energy {i}" for i in range(1, 5)]]
    assert (found["energy min"], found["energy max"]) == (by_level.min(), by_level.max())


@given(
    st.integers(64, 120),
    st.integers(64, 120),
    st.sampled_from([False, True, "bands"]),
    st.sampled_from(["auto", "wrap", "zero"]),
)
def test_a_quarter_turn_or_a_mirror_changes_nothing(colored, height, width, color, boundary):
    image = colored[:height, :width].astype(float)
    transformer = SteerableStatsTransformer("invariant", color=color, boundary=boundary)
    plain, *others = transformer.fit_transform(
        [image, np.rot90(image), image[::-1], image[:, ::-1]]
    )
    assert_allclose(others, [plain] * 3, atol=1e-7)


@pytest.mark.parametrize("angle", [10, 22.5, 30, 45])
def test_another_angle_changes_little_beside_another_texture(photos, angle):
    transformer = SteerableStatsTransformer("invariant")
    plain, turned = (
        transformer.transform(ndimage.rotate(photos, a, (1, 2), reshape=False)[:, 80:-80, 80:-80])
        for a in (0, angle)
    )
    assert np.median(abs(turned - plain) / np.ptp(plain, axis=0)) < 0.05


@pytest.mark.parametrize("color", [False, True, "bands"])
def test_only_the_exposure_changes_with_brightness_and_contrast(colored, color):
    image = colored[:80, :96].astype(float)
    plain, dim = (measure(x, color=color) for x in (image, 0.3 * image + 0.2))
    kept = measure(image, color=color, exclude="exposure").index
    assert set(plain.index[abs(plain - dim) > 1e-4]) == set(plain.index) - set(kept)
    logs = plain.index.str.startswith("log_contrast")
    assert_allclose((dim - plain)[logs], np.log(0.3), atol=1e-4)


def test_the_columns_in_colour_and_in_bands(colored):
    image = colored[:64, :80].astype(float)
    grey, in_bands = measure(image[..., 1]), measure(image, color="bands")
    assert (len(grey), len(measure(image, color=True))) == (180, 221)
    assert_allclose(in_bands[grey.index + " band_1"], grey, atol=1e-9)
    red, blue = image[..., 0].ravel(), image[..., 2].ravel()
    expected = np.log(red.std() / blue.std()), np.corrcoef(red, blue)[0, 1]
    names = [f"{name} (band_0, band_2)" for name in ("color_contrast", "color_pixels")]
    assert_allclose(in_bands[names], expected, atol=1e-5)


def test_patches_of_32_pixels_tell_textures_apart(photos):
    patches = photos[:, :256, :256].reshape(3, 8, 32, 8, 32).swapaxes(2, 3).reshape(-1, 32, 32)
    X = SteerableStatsTransformer("invariant", n_scales=3, exclude="exposure").transform(patches)
    X = stats.zscore(X).reshape(3, 64, -1)
    nearest = np.linalg.norm(X[:, 32:, None] - X[:, :32].mean(1), axis=-1).argmin(-1)
    assert (nearest == np.arange(3)[:, None]).mean() > 0.9


@pytest.mark.parametrize("level", [0.0, 0.3, 30000.0])
def test_flat_images_have_one_finite_row(level):
    rows = [measure(np.full((64, 70, 3), x), color=True, exclude="exposure") for x in (level, 1.0)]
    assert np.isfinite(rows).all()
    assert_allclose(*rows, atol=1e-3)
    assert measure(np.full((64, 64), level))["log_contrast"] > -21


def test_columns_mean_what_they_say():
    rng, right = np.random.default_rng(0), np.indices((128, 128))[1]
    noise = 0.01 * rng.normal(size=(128, 128))
    lines = (right % 16 == 0) + noise
    discs = ndimage.distance_transform_edt(rng.random((128, 128)) > 0.002) < 4
    stripes, grid, spots, holes, ramps = map(
        measure,
        (lines, lines + lines.T, discs + noise, noise - discs, right % 32 / 32 + noise),
    )
    assert stripes["anisotropy 2"] > 0.8 > 0.3 > grid["anisotropy 2"]
    assert min(stripes["fourfold 2"], grid["fourfold 2"]) > 1.5 * spots["fourfold 2"]
    assert grid["crossing 1"] > 2 * stripes["crossing 1"]
    assert spots["spot_polarity 3"] > 0 > holes["spot_polarity 3"]
    assert spots["light_coupling 2"] > 0 > holes["light_coupling 2"]
    assert min(stripes["line_polarity 1"], stripes["line_phase 2"]) > 0
    assert ramps["edge_phase 2"] > 2 * stripes["edge_phase 2"]
    assert spots["fanning 2"] > 2 * ramps["fanning 2"]


def test_the_gradient_is_that_of_the_values(colored):
    image = torch.tensor(colored[:40, :33]).double().permute(2, 0, 1)
    module, generator = TextureStatistics("invariant", n_scales=3, color=True), torch.Generator()
    step = 1e-7 * torch.randn(image.shape, generator=generator.manual_seed(0), dtype=torch.float64)
    change = (module(image + step) - module(image - step)) / 2
    weights = torch.randn(len(change), generator=generator, dtype=torch.float64)
    (gradient,) = torch.autograd.grad(module(image.requires_grad_()) @ weights, image)
    assert (gradient * step).sum().item() == pytest.approx((change @ weights).item(), rel=1e-4)
