"""Heeger and Bergen's texture synthesis."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import (
    Device,
    Seed,
    batch_pixels,
    check_int,
    draw_seeds,
    plain_torch,
    resolve_device,
)
from sktexstats.images import (
    Color,
    Images,
    Job,
    Prepared,
    Source,
    batch_by_shape,
    check_batch_size,
    check_color,
    stream,
)
from sktexstats.pyramid import PyramidCoefficients, SteerablePyramid, check_image_size, level_shape

from ._base import BaseSynthesizer, content_key, gather_images, number_repeats, sample_rng
from ._histograms import match_histograms, sorted_values
from ._periodic import periodic_component

MAX_HISTOGRAM_PIXELS = 4096 * 4096


class HeegerBergenSynthesizer(BaseSynthesizer):
    """Synthesize textures that share only first-order statistics with their targets.

    Starting from noise, each round matches the histogram of every plane of a real steerable
    pyramid, and then that of the pixels. The output tiles. A grey output of the input's size has
    exactly the input's pixels, rearranged. The target's own seam is removed before it is analysed.

    An image's result depends on ``random_state`` and its content, not on its place in the input,
    on ``batch_size`` or on ``n_jobs``. Each repeat of an image gives a further sample.

    Parameters
    ----------
    n_iter : int, default=6
        Number of rounds.
    n_scales : int, default=4
        Number of pyramid levels. Both sides of an input need ``2 ** (n_scales + 2)`` pixels.
    n_orientations : int, default=4
        Number of bands a level.
    output_shape : int or tuple of int, default=None
        A side, or (height, width), of at least 8. None keeps each input's shape.
    color : bool or "bands", default=False
        Whether to synthesize RGB, or every band, as independent principal components.
    batch_size : int or "auto", default="auto"
        Images synthesized at once.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the noise.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA when there is one, else the CPU.
    n_jobs : int, default=None
        Number of joblib workers.
    verbose : int, default=0
        Show a progress bar if positive.

    See Also
    --------
    sktexstats.StatisticsSynthesizer : Match any statistics.
    sktexstats.phase_scramble : Noise with the same spectrum.

    References
    ----------
    Heeger and Bergen (1995), "Pyramid-based texture analysis/synthesis".

    Examples
    --------
    >>> from sktexstats import HeegerBergenSynthesizer
    >>> from sktexstats.datasets import load_sample_textures
    >>> synthesizer = HeegerBergenSynthesizer(output_shape=(100, 150), random_state=0)
    >>> synthesizer.transform(load_sample_textures().images).shape
    (3, 100, 150)
    """

    def __init__(
        self,
        *,
        n_iter: int = 6,
        n_scales: int = 4,
        n_orientations: int = 4,
        output_shape: int | Sequence[int] | None = None,
        color: Color = False,
        batch_size: int | str = "auto",
        random_state: Seed = None,
        device: Device = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_iter = n_iter
        self.n_scales = n_scales
        self.n_orientations = n_orientations
        self.output_shape = output_shape
        self.color = color
        self.batch_size = batch_size
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    def transform(self, X: Images) -> np.ndarray | list[np.ndarray]:
        """Synthesize one texture for each image.

        Parameters
        ----------
        X : array, tensor, or sequence of arrays, Pillow images or paths
            The targets; see :ref:`images`.

        Returns
        -------
        ndarray of shape (n_images, h, w) or (n_images, h, w, channels)
            A list if the outputs differ in size.
        """
        self._check_parameters()
        device = resolve_device(self.device)
        synthesize = partial(self._synthesize, draw_seeds(self.random_state, 1)[0])
        job = Job(
            partial(Source.read, color=check_color(self.color)),
            self._prepare,
            synthesize,
            4 * batch_pixels(device),
            is_on_gpu=device.type == "cuda",
        )
        sources = self._list_targets(X)
        keys = [content_key(job.read(source)) for source in sources] if sources[1:] else [0]
        numbered = zip(sources, number_repeats(keys), strict=True)
        textures = stream(
            job,
            [source._replace(companion=sample) for source, sample in numbered],
            chunk_size=20,
            description="Synthesizing",
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        return gather_images(list(textures.values()))

    def _check_parameters(self) -> SteerablePyramid:
        """Return the pyramid that the parameters describe, if they are valid."""
        check_int("n_iter", self.n_iter, 1)
        check_batch_size(self.batch_size)
        resolve_device(self.device)
        pyramid = SteerablePyramid(self.n_scales, self.n_orientations, is_complex=False)
        if (shape := self._check_output_shape()) is not None:
            _check_size(shape, 1, "output_shape")
            # A small output has no room for the coarse levels, and does without them.
            room = check_int("Each side of output_shape", min(shape), 8).bit_length() - 3
            pyramid.n_scales = min(pyramid.n_scales, room)
        return pyramid

    def _prepare(self, image: np.ndarray, source: Source) -> Prepared:
        check_image_size(image.shape[:2], self.n_scales, source.name)
        _check_size(image.shape[:2], image.size // math.prod(image.shape[:2]), source.name)
        if (shape := self._check_output_shape()) is not None:
            _check_size(shape, image.size // math.prod(image.shape[:2]), "output_shape")
        return Prepared((image, source.companion), image.size)

    @plain_torch()
    def _synthesize(
        self, seed: int, jobs: list[tuple[np.ndarray, int]], names: list[str]
    ) -> list[np.ndarray]:
        pyramid, device = self._check_parameters(), resolve_device(self.device)
        output_shape, images = self._check_output_shape(), [image for image, _ in jobs]
        rngs = [sample_rng(seed, content_key(image), sample) for image, sample in jobs]

        def batch_size(image: np.ndarray) -> int:
            n_pixels = max(image.size, math.prod(output_shape or ()))
            return check_batch_size(self.batch_size) or batch_pixels(device) // (2 * n_pixels)

        results = {}
        for positions, batch in batch_by_shape(images, batch_size):
            shape = output_shape or (batch.shape[1], batch.shape[2])
            spaces = [_ColorSpace(image) for image in batch]
            targets = np.stack([space.components for space in spaces])
            size = targets.shape[1], *shape
            noise = np.stack([rngs[position].random(size) for position in positions])
            # Ranking magnifies float32 round-off, which varies with the number of threads.
            tensors = (torch.from_numpy(a).to(device, torch.float64) for a in (targets, noise))
            # Components are independent, so large ones can go one at a time.
            step = 1 if math.prod(shape) > batch_pixels(device) else targets.shape[1]
            parts = zip(*(tensor.split(step, 1) for tensor in tensors), strict=True)
            made = [heeger_bergen(*part, pyramid=pyramid, n_iter=self.n_iter) for part in parts]
            textures = torch.cat(made, 1).cpu().numpy()
            for position, space, texture in zip(positions, spaces, textures, strict=True):
                results[position] = space.to_image(texture).astype(batch.dtype)
        return [results[position] for position in range(len(images))]


def _check_size(shape: tuple[int, ...], n_channels: int, name: str) -> None:
    # Each further channel takes a quarter of the first one's memory.
    limit = 4 * MAX_HISTOGRAM_PIXELS // (3 + n_channels)
    if shape[0] * shape[1] > limit:
        raise ValueError(
            f"{name} is {shape[0]}×{shape[1]} pixels; Heeger-Bergen synthesis takes at most "
            f"{limit:,} with {n_channels} channel(s)."
        )


@torch.inference_mode()
def heeger_bergen(
    targets: Tensor, noise: Tensor, *, pyramid: SteerablePyramid, n_iter: int
) -> Tensor:
    """Turn ``(..., H, W)`` noise into textures like the ``(..., h, w)`` targets."""
    pixel_values = sorted_values(targets, noise.shape[-2] * noise.shape[-1])
    shape = noise.shape[-2], noise.shape[-1]
    levels = [1, *range(1, pyramid.n_scales + 2)]
    plane_values = [
        sorted_values(plane, math.prod(level_shape(shape, level)))
        for plane, level in zip(_flatten(pyramid(periodic_component(targets))), levels, strict=True)
    ]
    textures = match_histograms(noise, pixel_values)
    for _ in range(n_iter):
        highpass, *bands, lowpass = map(match_histograms, _flatten(pyramid(textures)), plane_values)
        textures = pyramid.reconstruct(PyramidCoefficients(highpass, bands, lowpass))
        del highpass, bands, lowpass
        textures = match_histograms(textures, pixel_values)
    return textures


def _flatten(coefficients: PyramidCoefficients) -> list[Tensor]:
    return [coefficients.highpass, *coefficients.bands, coefficients.lowpass]


class _ColorSpace:
    """An image as ``(channels, h, w)`` components: itself if grey, else its principal ones."""

    def __init__(self, image: np.ndarray) -> None:
        self.components = image[None]
        self.is_grey = image.ndim == 2
        if not self.is_grey:
            colors = image.reshape(-1, image.shape[2]).astype(np.float64)
            self.mean, self.range = colors.mean(axis=0), (colors.min(axis=0), colors.max(axis=0))
            colors -= self.mean
            # einsum, since the round-off of BLAS depends on its number of threads.
            self.axes = np.linalg.eigh(np.einsum("pa,pb->ab", colors, colors))[1]
            components = np.einsum("pa,ac->cp", colors, self.axes, order="C")
            self.components = components.reshape(-1, *image.shape[:2])

    def to_image(self, components: np.ndarray) -> np.ndarray:
        if self.is_grey:
            return components[0]
        colors = np.einsum("chw,ac->hwa", components, self.axes) + self.mean
        return colors.clip(*self.range)
