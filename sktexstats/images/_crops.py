"""Cutting square crops from images."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sktexstats._utils.checks import Seed, check_choice, check_int, make_rng

from ._sources import Images, Source, list_sources, read_ahead
from ._streaming import report_skipped

POLICIES = ("raise", "skip")
_CROPS_PER_IMAGE = {"five": 5, "corners": 4}


class Cropper(NamedTuple):
    """How to crop. The flips are drawn beforehand, so any chunk can be cropped on its own."""

    size: int
    n_crops: int
    flip_seed: int | None
    skip_small: bool
    skip_errors: bool
    preprocess: Callable[[np.ndarray], np.ndarray] | None

    @classmethod
    def from_parameters(
        cls,
        size: int,
        layout: str,
        flip: bool,
        on_small: str,
        random_state: Seed,
        on_error: str = "raise",
        preprocess: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> "Cropper":
        return cls(
            check_int("size", size, 1),
            _CROPS_PER_IMAGE[check_choice("layout", layout, _CROPS_PER_IMAGE)],
            int(make_rng(random_state).integers(2**63)) if flip else None,
            check_choice("on_small", on_small, POLICIES) == "skip",
            check_choice("on_error", on_error, POLICIES) == "skip",
            preprocess,
        )

    def stream(
        self, sources: Sequence[Source], skipped: list[str]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each usable image's position and crops; add the others' faults to ``skipped``."""
        for source, read in read_ahead(sources):
            try:
                image = read()
                if self.preprocess is not None and not self._is_small(image):
                    image = self._preprocessed(self.preprocess, image, source.name)
            except (OSError, ValueError) as error:
                if not self.skip_errors:
                    raise
                skipped.append(str(error))
                continue
            if not self._is_small(image):
                yield source.position, self._crop(image, source.position)
                continue
            fault = (
                f"{source.name} is {image.shape[0]}×{image.shape[1]} pixels, "
                f"too small for crops of size={self.size}."
            )
            if not self.skip_small:
                raise ValueError(f"{fault} Lower size, or pass on_small='skip'.")
            skipped.append(fault)

    @staticmethod
    def _preprocessed(
        preprocess: Callable[[np.ndarray], np.ndarray], image: np.ndarray, name: str
    ) -> np.ndarray:
        try:
            return preprocess(image.copy())
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error

    def _is_small(self, image: np.ndarray) -> bool:
        return min(image.shape) < self.size or max(image.shape) == self.size

    def _crop(self, image: np.ndarray, position: int) -> np.ndarray:
        if self.flip_seed is not None:
            flips = np.random.default_rng([self.flip_seed, position]).random(2) < 0.5
            image = np.flip(image, tuple(np.flatnonzero(flips)))
        bottom, right = image.shape[0] - self.size, image.shape[1] - self.size
        corners = [(0, 0), (0, right), (bottom, 0), (bottom, right), (bottom // 2, right // 2)]
        return np.stack(
            [image[y : y + self.size, x : x + self.size] for y, x in corners[: self.n_crops]]
        )


def make_crops(
    images: Images,
    *,
    size: int = 128,
    layout: str = "five",
    flip: bool = True,
    on_small: str = "raise",
    on_error: str = "raise",
    random_state: Seed = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Cut square grey crops from each image.

    Cropping changes the number of rows, so it comes before a Pipeline.
    `~sktexstats.extract_crop_statistics` measures the same crops without keeping them.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        Of any sizes; see :ref:`images`.
    size : int, default=128
        Side of a crop, in pixels.
    layout : {"five", "corners"}, default="five"
        The four corners and then the centre, or the corners alone.
    flip : bool, default=True
        Whether to first flip each image vertically and horizontally, each with probability 0.5.
    on_small : {"raise", "skip"}, default="raise"
        What to do with an image that has a side under ``size``, or is exactly one crop.
        ``"skip"`` warns once, with the count.
    on_error : {"raise", "skip"}, default="raise"
        The same for an image that cannot be read.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the flips.

    Returns
    -------
    crops : ndarray of shape (n_crops, size, size)
    y : ndarray of shape (n_crops,)
        Each crop's index into ``images``.

    Examples
    --------
    >>> from sktexstats import make_crops
    >>> from sktexstats.datasets import make_textures
    >>> crops, y = make_crops(make_textures(2, random_state=0), random_state=0)
    >>> crops.shape, y.tolist()
    ((10, 128, 128), [0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
    """
    cropper = Cropper.from_parameters(size, layout, flip, on_small, random_state, on_error)
    sources = list_sources(images)
    skipped: list[str] = []
    crops = dict(cropper.stream(sources, skipped))
    report_skipped(skipped, len(sources))
    return np.concatenate(list(crops.values())), np.repeat(list(crops), cropper.n_crops)
