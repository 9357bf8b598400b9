"""Other texture descriptors, each from a list of uint8 RGB images to a table.

Needs scikit-image and kymatio. In colour, each is taken on the three opponent channels.
"""

from collections.abc import Callable
from functools import cache, wraps
from itertools import groupby

import numpy as np
import torch
from kymatio.scattering2d.frontend.torch_frontend import ScatteringTorch2D
from scipy import fft
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from skimage.filters import gabor_kernel

from .judge import resnet_stages

_OPPONENT = np.float32(
    [[0.2889, 0.65135, 0.0592], [-0.7376, 0.5844, 0.152], [0.2648, 0.52255, -0.7852]]
)
_GLCM_PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")
_SCALES, _ANGLES = 4, 4
# kymatio's and the network's fastest on two cores.
_BATCH_SIZE = 16

Images = list[np.ndarray]


def _channels(image: np.ndarray, color: bool) -> np.ndarray:
    """Return ``(channels, h, w)`` values in [0, 1]."""
    mixed = np.moveaxis(image @ _OPPONENT[: 3 if color else 1].T / np.float32(255), 2, 0)
    mixed[1:] = 0.5 + mixed[1:] / 1.6
    return mixed


def _by_channel(
    describe: Callable[[np.ndarray], np.ndarray],
) -> Callable[[Images, bool], np.ndarray]:
    @wraps(describe)
    def table(images: Images, color: bool) -> np.ndarray:
        return np.array(
            [np.ravel([describe(x) for x in _channels(image, color)]) for image in images]
        )

    return table


@_by_channel
def lbp(plane: np.ndarray) -> np.ndarray:
    """Roots of the histograms of uniform, rotation-invariant patterns at radii of 1 to 3."""
    histograms = []
    for radius in (1, 2, 3):
        codes = local_binary_pattern(np.uint16(65535 * plane), 8 * radius, radius, "uniform")
        inner = codes[radius:-radius, radius:-radius].astype(int).ravel()
        histograms.append(np.bincount(inner, minlength=8 * radius + 2) / inner.size)
    return np.sqrt(np.concatenate(histograms))


@_by_channel
def glcm(plane: np.ndarray) -> np.ndarray:
    """Six properties at four distances, as their mean and range over four angles."""
    levels = np.uint8((32 + 10 * (plane - plane.mean()) / (plane.std() + 1e-6)).clip(0, 63))
    counts = graycomatrix(levels, (1, 2, 4, 8), np.arange(4) * np.pi / 4, 64, True, True)
    found = np.array([graycoprops(counts, name) for name in _GLCM_PROPERTIES])
    both = np.cbrt([found.mean(-1), np.ptp(found, axis=-1)])
    return np.r_[both.ravel(), plane.mean(), np.log(plane.std() + 1e-4)]


@cache
def _gabor_bank(shape: tuple[int, int]) -> np.ndarray:
    bank = np.zeros((5, 6, *shape), np.complex64)
    for scale, angle in np.ndindex(5, 6):
        kernel = gabor_kernel(0.4 / 2**scale, angle * np.pi / 6)
        places = (np.arange(n) - n // 2 for n in kernel.shape)
        np.add.at(
            bank[scale, angle], np.ix_(*(p % n for p, n in zip(places, shape, strict=True))), kernel
        )
    return fft.fft2(bank)


@_by_channel
def gabor(plane: np.ndarray) -> np.ndarray:
    """Log mean and deviation of the magnitude, at five scales and six angles, strongest first."""
    padded = np.pad(plane - plane.mean(), 20, "reflect")
    filtered = fft.ifft2(fft.fft2(padded) * _gabor_bank(padded.shape), workers=-1)
    magnitudes = np.abs(filtered[..., 20:-20, 20:-20])
    found = np.log(np.array([magnitudes.mean((2, 3)), magnitudes.std((2, 3))]) + 1e-5)
    return np.roll(found, -found[0].sum(0).argmax(), axis=-1)


def _in_batches(describe: Callable[[torch.Tensor], torch.Tensor], stacks: Images) -> np.ndarray:
    rows = []
    for _, alike in groupby(stacks, np.shape):
        images = torch.tensor(np.array(list(alike)))
        rows += [describe(part) for part in images.split(max(_BATCH_SIZE // images.shape[1], 1))]
    return torch.cat(rows).numpy()


@cache
def _scattering(shape: tuple[int, int]) -> ScatteringTorch2D:
    return ScatteringTorch2D(_SCALES, shape, _ANGLES)


def scattering(images: Images, color: bool) -> np.ndarray:
    """Log means of the coefficients of orders 0 to 2."""

    def describe(batch: torch.Tensor) -> torch.Tensor:
        return _scattering(tuple(batch.shape[-2:]))(batch.contiguous()).mean((-2, -1)).flatten(1)

    return np.log(np.abs(_in_batches(describe, [_channels(x, color) for x in images])) + 1e-6)


def pooled_scattering(images: Images, color: bool) -> np.ndarray:
    """The same, averaged over the first filter's angle, which makes them rotation-invariant."""
    paths = [()] + [(j,) for j, _ in np.ndindex(_SCALES, _ANGLES)]
    for j, angle, k, second in np.ndindex(_SCALES, _ANGLES, _SCALES, _ANGLES):
        paths += [(j, k, min((second - angle) % _ANGLES, (angle - second) % _ANGLES))] * (k > j)
    members = np.array([[path == kind for kind in dict.fromkeys(paths)] for path in paths])
    found = scattering(images, color).reshape(len(images), -1, len(paths))
    return (found @ members / members.sum(0)).reshape(len(images), -1)


def resnet(images: Images, color: bool) -> np.ndarray:
    """ResNet-18 trained on ImageNet, with its last stage averaged."""
    stacks = [np.moveaxis(image, 2, 0) / np.float32(255) for image in images]
    return _in_batches(lambda batch: resnet_stages(batch, 4)[-1].mean((2, 3)), stacks)
