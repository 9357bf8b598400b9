import numpy as np
import plenoptic
import pytest
import torch
from helpers import corner_power
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import skew

from sktexstats import GazePooling, GridPooling, StatisticsSynthesizer, SteerableStatsTransformer
from sktexstats.synthesis._lbfgs import Descent


def synthesize(image, *statistics, **parameters):
    return StatisticsSynthesizer(*statistics, **{"random_state": 0, **parameters}).synthesize(image)


def test_reaches_plenoptics_error_without_copying(photos):
    target = photos[1, :256, :256]
    result = synthesize(target, tol=0.01)
    model = plenoptic.models.PortillaSimoncelli((256, 256))
    wanted, found = (torch.tensor(x)[None, None] for x in (target, result.image))
    loss = plenoptic.loss.portilla_simoncelli_loss_factory(model, wanted)
    error = loss(model(found), model(wanted)) / loss(0 * model(wanted), model(wanted))
    assert error <= 0.002
    assert result.error == result.loss_curve[-1] == result.group_errors.max()
    assert target.min() <= result.image.min() < result.image.max() <= target.max()
    first, second = (np.fft.fft2((x - x.mean()) / x.std()) for x in (target, result.image))
    assert np.fft.ifft2(first * second.conj()).real.max() / target.size < 0.2


def test_the_oriented_sets_converge_at_another_size(photos, oriented):
    target = photos[2, :128, :128]
    result = synthesize(target, oriented, output_shape=(144, 131), tol=0.1)
    assert result.image.shape == (144, 131)
    transformer = SteerableStatsTransformer(oriented)
    found, wanted = transformer.transform([result.image, target])
    phases = transformer.get_feature_info()["group"] == "phase_correlation"
    error = np.linalg.norm((found - wanted)[phases]) / np.linalg.norm(wanted[phases])
    # "brown" has phase correlations even for a blank image, which its error discounts.
    assert result.group_errors["phase_correlation"] == pytest.approx(error, rel=0.02) or (
        oriented == "brown" and result.group_errors["phase_correlation"] > error
    )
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


def test_colour_keeps_the_colours_and_grey_stays_grey(colored, photos):
    target = colored[:128, :128]
    image = synthesize(target, color=True, tol=0.1).image
    covariances = [np.cov(x.reshape(-1, 3).T) for x in (image, target)]
    assert_allclose(*covariances, atol=0.05 * covariances[1].max())
    result = synthesize(np.dstack([photos[0, :128, :128]] * 3), color=True, tol=0.1)
    assert np.ptp(result.image, axis=2).max() < 0.01


@pytest.mark.parametrize("include", [None, "order=spectral"])
def test_leaves_no_checkerboard(photos, include):
    target = photos[2, :128, :128]
    result = synthesize(
        target, boundary="reflect", include=include and [include, "pixel"], tol=0.05
    )
    assert corner_power(result.image) < 1.5 * corner_power(target)


def test_white_start_tells_nothing_of_the_spectrum(photos):
    def neighbors(image):
        return np.corrcoef(image[1:].ravel(), image[:-1].ravel())[0, 1]

    target = photos[2, :128, :128]
    white, spectral = (synthesize(target, initial_image=x, tol=1e9).image for x in ("white", None))
    assert abs(neighbors(white)) < 0.03
    assert neighbors(spectral) == pytest.approx(neighbors(target), abs=0.03)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_stripes_that_do_not_tile_get_no_crosses():
    def crossing_power(image):
        window = np.outer(*[np.hanning(128)] * 2)
        power = np.abs(np.fft.fft2((image - image.mean()) * window)) ** 2
        fy, fx = np.meshgrid(*[np.fft.fftfreq(128)] * 2, indexing="ij")
        return power[np.abs(fy - fx) > 0.6 * np.hypot(fy, fx)].sum() / power.sum()

    stripes = np.float32(0.5 + 0.3 * np.sin(np.indices((128, 128)).sum(0) * 0.47))
    wrapped, reflected = (
        synthesize(stripes, boundary=rule, max_iter=60).image for rule in ("wrap", "reflect")
    )
    assert crossing_power(reflected) < 1e-3 < crossing_power(wrapped)


def test_raw_moments_give_the_skew(photos):
    brick = photos[0, :128, :128]
    assert skew(synthesize(brick, "brown", boundary="reflect", tol=0.02).image, None) == (
        pytest.approx(skew(brick, None), rel=0.1)
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"exclude": ["phase"]}, "'phase' is no column .* groups .* pixel, magnitude_autocorr"),
        ({"include": ["pixel_moment2"]}, "belongs to statistics='brown'"),
        ({"include": []}, "selection is empty"),
        ({"include": "pixel", "exclude": "pixel"}, "selection is empty"),
        ({"pooling": GazePooling((64, np.nan))}, "fixation"),
        ({"pooling": GridPooling(32), "output_shape": 80}, "output_shape must be that of"),
        ({"output_shape": 32}, "output_shape is 32×32"),
        ({"output_shape": 4000}, "at most 4,194,304"),
        ({"tol": -1}, "tol"),
        ({"pooling": GazePooling((32, 32), 0.25)}, "wholly in the fovea"),
        ({"initial_image": 255 * np.random.default_rng(0).random((64, 64))}, "target's units"),
    ],
)
def test_errors(photos, parameters, message):
    with pytest.raises(ValueError, match=message):
        synthesize(photos[0, :64, :64], **parameters)


def test_optimiser_solves_a_least_squares_problem():
    rng = np.random.default_rng(0)
    A, b = torch.tensor(rng.normal(size=(60, 30))), torch.tensor(3 * rng.normal(size=60))
    descent = Descent(torch.zeros(30, dtype=torch.float64), lambda g: g * torch.arange(1, 31))
    for _ in range(150):
        gaps = A @ descent.trial - b
        descent.tell(gaps.square().sum().item(), descent.probe(2 * A.T @ gaps).numpy())
    assert_allclose(descent.point, np.linalg.lstsq(A, b)[0], atol=1e-5)
