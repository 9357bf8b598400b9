"""Noise with an image's spectrum."""

import warnings

import numpy as np
from scipy.fft import irfft2, rfft2
from sklearn.exceptions import ConvergenceWarning

from sktexstats._utils import Seed, draw_seeds
from sktexstats.images import Color, Images, check_color, list_sources

from ._base import content_key, gather_images, number_repeats, sample_rng

_MOST_ROUNDS, _MOMENTUM = 100, 0.9
# What the last clipping may change, as a share of the contrast: to stop, and to stay silent.
_CLOSE, _TOLERABLE = 0.002, 0.01


def phase_scramble(
    images: Images, *, color: Color = False, in_range: bool = False, random_state: Seed = None
) -> np.ndarray | list[np.ndarray]:
    """Make spectrally matched noise: keep each Fourier amplitude, and randomise each phase.

    The mean and the variance are kept too. Each repeat of an image gives a further sample.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        See :ref:`images`.
    color : bool or "bands", default=False
        Whether to keep RGB, or every band. All channels turn by the same phases, which keeps
        their correlations.
    in_range : bool, default=False
        Plain noise can leave the range of a display, and clipping would change its spectrum. True
        shifts the phases until the pixels fit in [0, 1], or in the image's range if that is wider.
        The spectrum is then right to 1%, or there is a warning. The noise is no longer Gaussian,
        and an image of nearly full contrast gets some of its structure back.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the phases, together with each image's content.

    Returns
    -------
    ndarray of shape (n_images, h, w) or (n_images, h, w, channels)
        A list if the images differ in size.

    See Also
    --------
    StatisticsSynthesizer : Match higher-order statistics too.
    sktexstats.synthesis.save_image : Write the noise to a file.

    Examples
    --------
    >>> from sktexstats import phase_scramble
    >>> from sktexstats.datasets import load_sample_textures
    >>> textures = load_sample_textures().images
    >>> noise = phase_scramble(textures, random_state=0)
    >>> bool(abs(noise[0].std() - textures[0].std()) < 1e-6)
    True
    """
    sources = list_sources(images, color)
    pictures = [source.read(check_color(color)) for source in sources]
    (seed,), keys = draw_seeds(random_state, 1), [content_key(picture) for picture in pictures]
    for index, (key, sample) in enumerate(zip(keys, number_repeats(keys), strict=True)):
        rng, name = sample_rng(seed, key, sample), sources[index].name
        pictures[index] = _scramble(pictures[index], rng, in_range, name)
    return gather_images(pictures)


def _scramble(image: np.ndarray, rng: np.random.Generator, in_range: bool, name: str) -> np.ndarray:
    # The phases of real noise have the symmetry that keeps the result real.
    turns = np.sign(rfft2(rng.standard_normal(image.shape[:2], image.dtype)))
    turns[0, 0] = 1
    channels = np.moveaxis(np.atleast_3d(image), -1, 0)
    means = channels.mean((1, 2), np.float64, keepdims=True).astype(image.dtype)
    spectra = rfft2(channels - means)
    noise = irfft2(spectra * turns, image.shape[:2])
    if in_range:
        low, high = min(image.min(), 0), max(image.max(), 1)
        noise = (_fit_in(noise, spectra, low - means, high - means, name) + means).clip(low, high)
    else:
        noise += means
    return np.ascontiguousarray(np.moveaxis(noise, 0, -1)).reshape(image.shape)


def _fit_in(
    noise: np.ndarray, spectra: np.ndarray, low: np.ndarray, high: np.ndarray, name: str
) -> np.ndarray:
    """In turn, clip the noise and go to the nearest image that has these amplitudes."""
    contrast = noise.std(dtype=np.float64)
    if not contrast:
        return noise
    noise, spectra, low, high = (x / float(contrast) for x in (noise, spectra, low, high))
    last, conjugates = noise.clip(low, high), spectra.conj()
    for _ in range(_MOST_ROUNDS):
        clipped = noise.clip(low, high)
        if (error := np.sqrt(np.square(clipped - noise).mean())) <= _CLOSE:
            break
        ahead, last = clipped + _MOMENTUM * (clipped - last), clipped
        turns = np.sign((rfft2(ahead) * conjugates).sum(0))
        noise = irfft2(spectra * turns, noise.shape[1:])
    if error > _TOLERABLE:
        warnings.warn(
            f"{name} has too much contrast for noise within its range: the spectrum is off by up "
            f"to {error:.1%}. Lower the image's contrast.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return clipped * float(contrast)
