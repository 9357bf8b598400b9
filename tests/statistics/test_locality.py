"""A window or a region depends only on the pixels that its filters reach."""

import numpy as np
import pytest
import torch
from helpers import SETS, assert_close, find_sizes
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sktexstats import GridPooling, SteerableStatsTransformer
from sktexstats.pyramid import SteerablePyramid
from sktexstats.statistics import TextureStatistics, _tiling

CONTRAST = 1000
HEIGHT, WIDTH = 64, 640
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH))
ROUTES = ["map", "mask", "pooling", "map with a gap", "mask with a gap"]


def faint_texture(colored, color):
    image = colored[:HEIGHT, : WIDTH // 2].astype(float)
    image = np.hstack([image, image[::-1]]) if color else np.hstack([image, image[::-1]])[..., 0]
    return 0.03 + (image - image.mean()) / image.std() / CONTRAST


def measure_left_end(name, color, boundary, route, image):
    """Measure windows in the first 64 columns, which touch three edges of the image."""
    transformer = SteerableStatsTransformer(name, n_scales=2, color=color, boundary=boundary)
    if "gap" in route:  # The gap runs from the windows to the change.
        is_missing = ROWS >= 52
        image = np.ma.array(image, mask=np.dstack([is_missing] * 3) if color else is_missing)
    transformer.fit([image])
    if route.startswith("map"):
        return transformer.transform_map(image, 32, 32).values[:, :2], transformer
    if route.startswith("mask"):
        return transformer.transform_regions(image, [COLUMNS < 20, ROWS > COLUMNS]), transformer
    pooled = SteerableStatsTransformer(**transformer.get_params())
    (row,) = pooled.set_params(pooling=GridPooling(64, 0)).fit_transform([image])
    return row.reshape(WIDTH // 64, -1)[:1], transformer


@pytest.mark.parametrize("name", SETS)
@given(
    st.sampled_from(ROUTES),
    st.sampled_from([False, True, "bands"]),
    st.sampled_from([("wrap", 400), ("reflect", 420), ("reflect", WIDTH - 0.5)]),
    st.sampled_from([-1, 1]),
)
def test_a_far_change_without_tails_changes_nothing(colored, name, route, color, layout, sign):
    # A wide Gaussian has no power where the filters have corners, so their tails carry none of it.
    boundary, place = layout
    change = sign * np.exp(-0.5 * ((COLUMNS - place) / 24) ** 2)
    image = faint_texture(colored, color)
    before, transformer = measure_left_end(name, color, boundary, route, image)
    changed = image + (change[..., None] * [1, 0.5, 0.2] if color else change)
    after, _ = measure_left_end(name, color, boundary, route, changed)
    assert_close(after, before, transformer, 2e-3)


def tail_share(change, image):
    """The greatest size of a change's responses near the left end, over that of the image's."""
    pair = np.pad([change, image], [(0, 0), (0, HEIGHT), (0, WIDTH)], "symmetric")
    found = SteerablePyramid(2)(torch.tensor(pair))
    shares = []
    for planes in (found.highpass, *found.bands, found.lowpass):
        near = planes[..., : planes.shape[-1] // 20]
        tails, own = (near - near.mean((-2, -1), keepdim=True)).abs().flatten(1)
        shares.append(float(tails.max() / own.square().mean().sqrt()))
    return max(shares)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("seed", range(6))
def test_a_far_sharp_change_moves_values_no_more_than_its_tails(colored, name, seed):
    left, width, top = np.random.default_rng(seed).integers([480, 10, 0], [630, 200, 40])
    route = ROUTES[seed % 3]
    image = faint_texture(colored, False)
    changed = image.copy()
    changed[top:, left : left + width] = 1
    before, transformer = measure_left_end(name, False, "reflect", route, image)
    after, _ = measure_left_end(name, False, "reflect", route, changed)
    share = tail_share(changed - image, image)
    # Most columns move far less than the responses do. A square can move twice as much.
    moves = np.abs(after - before) / find_sizes(before, transformer)
    assert np.median(moves) < share / 10
    assert moves.max() < 2 * share


@pytest.mark.parametrize("in_tiles", [False, True])
def test_a_saturated_strip_leaves_a_far_classifier_right(photos, in_tiles, monkeypatch):
    if in_tiles:
        monkeypatch.setattr(_tiling, "_WHOLE_BYTES", 0)
        monkeypatch.setattr(_tiling, "_TILE_BYTES", 10**7)
    halves = [np.tile(photo[:128], 2) for photo in photos[1:]]
    scene = np.vstack([2000 + 61 * (half - half.mean()) / half.std() for half in halves])
    clean, saturated = np.uint16(scene), np.uint16(scene)
    saturated[:, 960:] = 65535
    transformer = SteerableStatsTransformer("invariant", n_scales=2)
    before, after = (transformer.transform_map(image) for image in (clean, saturated))
    assert_allclose(after["sparsity 1"][:, :28], before["sparsity 1"][:, :28], atol=1e-3)

    windows, classes = np.s_[np.r_[:12, 17:29], :28], np.repeat([0, 1], 12 * 28)
    seen, unseen = (one.values[windows].reshape(len(classes), -1) for one in (before, after))
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(seen, classes)
    assert classifier.score(unseen, classes) > 0.99


def test_whole_and_partial_masks_keep_their_order(photos, statistics):
    image, transformer = photos[2, :HEIGHT, :96], SteerableStatsTransformer(statistics)
    masks = [COLUMNS[:, :96] < limit for limit in (40, 96, 70)]
    alone = [transformer.transform_regions(image, mask)[0] for mask in masks]
    assert_close(transformer.transform_regions(image, masks), alone, transformer)


def test_a_mirrored_image_has_a_mirrored_invariant_map(photos):
    image, transformer = photos[0, :77, :92].astype(float), SteerableStatsTransformer("invariant")
    plain, mirrored = (transformer.transform_map(x, 32, 15).values for x in (image, image.T[::-1]))
    assert_close(mirrored[::-1].swapaxes(0, 1), plain, transformer, 1e-6)


def test_pooled_invariant_statistics_have_their_gradient(photos):
    module = TextureStatistics("invariant", n_scales=2, pooling=GridPooling(16, 0))
    image = torch.tensor(photos[2, :19, :32], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(module, image, fast_mode=True)


@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("level", [0, 1])
def test_a_blank_area_has_the_invariant_values_of_a_flat_image(colored, color, level):
    image = colored[:HEIGHT, :256].copy()
    image[:, 100:] = level
    transformer = SteerableStatsTransformer(
        "invariant", n_scales=3, color=color, exclude="exposure"
    )
    blank = transformer.transform_map(image).values[:, 17:]
    region = transformer.transform_regions(image, COLUMNS[:, :256] > 140)
    flat = transformer.transform_map(np.full_like(image, 0.5)).values[:, 17:]
    assert_allclose(blank, flat, atol=0.02)
    assert_allclose(region, transformer.transform([np.full_like(image[:, 141:], 0.5)]), atol=0.05)
