"""Noise with an image's spectrum."""

import numpy as np
from scipy.fft import irfft2, rfft2

from sktexstats._utils import Seed, draw_seeds
from sktexstats.images import Color, Images, check_color, list_sources

from ._base import content_key, gather_images, number_repeats, sample_rng


def phase_scramble(
    images: Images, *, color: Color = False, random_state: Seed = None
) -> np.ndarray | list[np.ndarray]:
    """Make spectrally matched noise: keep each Fourier amplitude, and randomise each phase.

    The mean and the variance are kept too. Pixels are not clipped, as that would change the
    spectrum, so they can leave the image's range. Each repeat of an image gives a further sample.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        See :ref:`images`.
    color : bool or "bands", default=False
        Whether to keep RGB, or every band. All channels turn by the same phases, which keeps
        their correlations.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the phases, together with each image's content.

    Returns
    -------
    ndarray of shape (n_images, h, w) or (n_images, h, w, channels)
        A list if the images differ in size.

    See Also
    --------
    StatisticsSynthesizer : Match higher-order statistics too.

    Examples
    --------
    >>> from sktexstats import phase_scramble
    >>> from sktexstats.datasets import load_sample_textures
    >>> textures = load_sample_textures().images
    >>> noise = phase_scramble(textures, random_state=0)
    >>> bool(abs(noise[0].std() - textures[0].std()) < 1e-6)
    True
    """
    pictures = [source.read(check_color(color)) for source in list_sources(images)]
    (seed,), keys = draw_seeds(random_state, 1), [content_key(picture) for picture in pictures]
    for index, (key, sample) in enumerate(zip(keys, number_repeats(keys), strict=True)):
        pictures[index] = _scramble(pictures[index], sample_rng(seed, key, sample))
    return gather_images(pictures)


def _scramble(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    # The phases of real noise have the symmetry that keeps the result real.
    turns = np.sign(rfft2(rng.standard_normal(image.shape[:2], image.dtype)))
    turns[0, 0] = 1
    channels = np.moveaxis(np.atleast_3d(image), -1, 0)
    means = channels.mean((1, 2), np.float64, keepdims=True).astype(image.dtype)
    scrambled = irfft2(rfft2(channels - means) * turns, image.shape[:2]) + means
    return np.ascontiguousarray(np.moveaxis(scrambled, 0, -1)).reshape(image.shape)
