import numpy as np
import pyrtools
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sktexstats._utils import cache
from sktexstats.pyramid import SteerablePyramid


def noise(*shape, dtype=torch.float32):
    return torch.rand(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("is_complex", [True, False])
@pytest.mark.parametrize("n_orientations", [2, 3, 4, 5])
def test_equals_pyrtools(photos, is_complex, n_orientations):
    image = photos[2, :128, :192]
    peer = pyrtools.pyramids.SteerablePyramidFreq(
        image, 3, n_orientations - 1, is_complex=is_complex
    )
    highpass, bands, lowpass = SteerablePyramid(3, n_orientations, is_complex=is_complex)(
        torch.tensor(image)
    )
    assert_allclose(highpass, peer.pyr_coeffs["residual_highpass"], atol=2e-5)
    assert_allclose(lowpass, peer.pyr_coeffs["residual_lowpass"] / 4**3, atol=2e-5)
    for level, planes in enumerate(bands):
        expected = [peer.pyr_coeffs[level, k] / 4**level for k in range(n_orientations)]
        assert_allclose(planes, expected, atol=2e-5)


@given(
    st.integers(64, 140), st.integers(64, 330), st.integers(1, 4), st.integers(2, 6), st.booleans()
)
def test_reconstructs_at_any_size(height, width, n_scales, n_orientations, is_complex):
    images = noise(2, 1, height, width)
    pyramid = SteerablePyramid(n_scales, n_orientations, is_complex=is_complex)
    assert_allclose(pyramid.reconstruct(pyramid(images)), images, atol=1e-5)


def test_one_orientation_is_isotropic_and_reconstructs():
    image, pyramid = noise(65, 65), SteerablePyramid(2, 1, is_complex=False)
    assert_allclose(pyramid(image).bands[0][0].T, pyramid(image.T).bands[0][0], atol=1e-5)
    assert_allclose(pyramid.reconstruct(pyramid(image)), image, atol=1e-5)


def test_gradient():
    pyramid = SteerablePyramid(2)
    image = noise(17, 20, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: tuple(pyramid(x).bands), image, fast_mode=True)


def test_meta_device():
    pyramid = SteerablePyramid()
    assert pyramid.reconstruct(pyramid(torch.empty(2, 65, 96, device="meta"))).shape == (2, 65, 96)


def test_filter_cache_is_bounded():
    pyramid = SteerablePyramid()
    for side in range(1500, 1512):
        pyramid(torch.zeros(side, 1024))
    assert cache.MAX_BYTES / 2 < cache.constants.currsize <= cache.MAX_BYTES
    cache.constants.clear()


def test_bad_input():
    with pytest.raises(TypeError, match="float32 or float64 torch tensor"):
        SteerablePyramid()(np.zeros((64, 64)))
    with pytest.raises(ValueError, match="at least 64×64. Lower n_scales"):
        SteerablePyramid()(noise(63, 64))
    with pytest.raises(ValueError, match="n_orientations"):
        SteerablePyramid(n_orientations=1)
    with pytest.raises(ValueError, match="4 levels"):
        SteerablePyramid().reconstruct(SteerablePyramid(3)(noise(64, 64)))
