import numpy as np
import plenoptic
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn.exceptions import ConvergenceWarning

from sktexstats import GazePooling, GridPooling, StatisticsSynthesizer, SteerableStatsTransformer
from sktexstats.datasets import load_sample_scene
from sktexstats.synthesis._lbfgs import minimize


def synthesize(image, *statistics, **parameters):
    return StatisticsSynthesizer(*statistics, **{"random_state": 0, **parameters}).synthesize(image)


def test_reaches_plenoptics_error_without_copying(photos):
    target = photos[1, :256, :256]
    result = synthesize(target)
    model = plenoptic.models.PortillaSimoncelli((256, 256))
    wanted, found = (torch.tensor(x)[None, None] for x in (target, result.image))
    loss = plenoptic.loss.portilla_simoncelli_loss_factory(model, wanted)
    error = loss(model(found), model(wanted)) / loss(0 * model(wanted), model(wanted))
    assert error <= 0.002
    assert result.error == result.loss_curve[-1] == pytest.approx(error.item(), rel=0.01)
    assert target.min() <= result.image.min() < result.image.max() <= target.max()
    first, second = (np.fft.fft2((x - x.mean()) / x.std()) for x in (target, result.image))
    assert np.fft.ifft2(first * second.conj()).real.max() / target.size < 0.2


def test_every_set_converges_at_another_size(photos, statistics):
    target = photos[2, :128, :128]
    result = synthesize(target, statistics, output_shape=(144, 131), tol=0.02)
    assert result.image.shape == (144, 131)
    transformer = SteerableStatsTransformer(statistics)
    found, wanted = transformer.transform([result.image, target])
    phases = transformer.get_feature_info()["group"] == "phase_correlation"
    error = np.linalg.norm((found - wanted)[phases]) / np.linalg.norm(wanted[phases])
    assert result.group_errors["phase_correlation"] == pytest.approx(error, rel=0.01)
    assert error < 0.15


def test_left_out_statistics_do_not_come_back(photos):
    target = 0.5 * photos[0, :128, :128]
    result = synthesize(target, "brown_normalized", include="pixel")
    assert_allclose([result.image.mean(), result.image.std()], [target.mean(), target.std()], 0.01)
    assert abs(np.corrcoef(result.image[1:].ravel(), result.image[:-1].ravel())[0, 1]) < 0.1
    result = synthesize(target, "brown_normalized", include="lowpass_skew 1")
    assert result.image.mean() == pytest.approx(0.5, abs=0.03)
    assert result.group_errors.index.tolist() == ["lowpass"]


def test_seeds_and_starting_images(photos):
    images = photos[1:, :64, :64]
    synthesizer = StatisticsSynthesizer("brown", tol=0.05, random_state=0)
    results = synthesizer.transform(images)
    assert_array_equal(results[1], synthesizer.synthesize(images[1]).image)
    assert (
        np.abs(results[1] - synthesize(images[1], "brown", tol=0.05, random_state=1).image).mean()
        > 0.05
    )
    assert_array_equal(synthesize(images[0], initial_image=images[0]).image, images[0])
    assert synthesize(
        images[0], "brown", initial_image=np.full((80, 64), 0.5), tol=0.05
    ).image.shape == (80, 64)


def test_flat_target(statistics):
    assert_allclose(synthesize(np.full((64, 64), 0.25, "f4"), statistics).image, 0.25, atol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_flat_target_without_pixel_statistics_is_finite(statistics):
    result = synthesize(np.zeros((64, 64), "f4"), statistics, exclude="pixel", max_iter=5)
    assert np.isfinite(result.image).all()
    assert np.isfinite(result.group_errors).all()


def test_warns_when_it_stops_early(photos):
    with pytest.warns(ConvergenceWarning, match="after 2 steps"):
        assert not synthesize(photos[0, :64, :64], max_iter=2).converged


def test_mongrel_keeps_the_fovea_and_scrambles_the_rest(photos):
    target = photos[2, :192, :192]
    result = synthesize(target, "brown_normalized", pooling=GazePooling((50, 60)), tol=0.1)
    distance = np.hypot(*(np.indices(target.shape) - np.reshape((50, 60), (2, 1, 1))))
    change = np.abs(result.image - target)
    assert change[distance <= 32].max() == 0
    assert change[(distance > 32) & (distance < 40)].mean() < change[distance > 100].mean() / 2
    assert change[distance > 100].mean() > target.std() / 2


def test_grid_pooling_keeps_the_layout():
    target = load_sample_scene()[::4, ::4]
    result = synthesize(target, "brown", pooling=GridPooling(48), tol=0.1)
    assert np.corrcoef(result.image.ravel(), target.ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"exclude": ["phase"]}, "'phase' is no column .* groups .* pixel, magnitude_autocorr"),
        ({"include": ["pixel_moment2"]}, "belongs to statistics='brown'"),
        ({"include": []}, "selection is empty"),
        ({"include": "pixel", "exclude": "pixel"}, "selection is empty"),
        ({"pooling": GazePooling((64, 0))}, r"fixation=\(64, 0\) is outside"),
        ({"pooling": GridPooling(32), "output_shape": 80}, "output_shape must be that of"),
        ({"output_shape": 32}, "output_shape is 32×32"),
        ({"output_shape": 4000}, "at most 4,194,304"),
        ({"tol": -1}, "tol"),
    ],
)
def test_errors(photos, parameters, message):
    with pytest.raises(ValueError, match=message):
        synthesize(photos[0, :64, :64], **parameters)


def test_optimiser_solves_a_bounded_least_squares_problem():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(60, 30)), 3 * rng.normal(size=60)

    def objective(x):
        return (torch.tensor(A) @ x - torch.tensor(b)).square().sum()

    *_, last = minimize(objective, torch.zeros(30, dtype=torch.float64), (-0.5, 0.5), lambda g: g)
    assert_allclose(last, lsq_linear(A, b, (-0.5, 0.5), tol=1e-14).x, atol=1e-5)
