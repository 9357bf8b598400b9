"""Cutting square crops from images."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sktexstats._utils import Seed, check_choice, check_int, make_rng

from ._batches import stack_images
from ._pixels import check_color
from ._preprocess import apply_preprocess
from ._raster import Color
from ._scales import peak_of
from ._sources import Images, Source, list_sources
from ._streaming import Job, Prepared, Skipping, TooSmall, stream

_CROPS_PER_IMAGE = {"five": 5, "corners": 4}
# Opposite corners that share more of their pixels than this are near copies.
_MAX_SHARED = 0.4


class Cropper(NamedTuple):
    """How to crop. The flips are drawn beforehand, so any chunk can be cropped on its own."""

    size: int
    n_crops: int
    flip_seed: int | None
    preprocess: Callable[[np.ndarray], np.ndarray] | None = None
    check_scale: bool = False
    distinct: bool = False
    """Whether an image whose crops would be near copies is too small."""

    @classmethod
    def from_parameters(cls, size: int, layout: str, flip: bool, random_state: Seed) -> "Cropper":
        return cls(
            check_int("size", size, 1),
            _CROPS_PER_IMAGE[check_choice("layout", layout, _CROPS_PER_IMAGE)],
            int(make_rng(random_state).integers(2**63)) if flip else None,
        )

    def prepare(self, image: np.ndarray, source: Source) -> Prepared:
        self._check_size(image, source.name)
        if self.preprocess is not None:
            image = apply_preprocess(self.preprocess, image, source.name)
            self._check_size(image, f"{source.name}, after preprocess,")
        peak = peak_of(image) if self.check_scale else 0
        if self.flip_seed is not None:
            flips = np.random.default_rng([self.flip_seed, source.position]).random(2) < 0.5
            image = np.flip(image, tuple(np.flatnonzero(flips)))
        bottom, right = image.shape[0] - self.size, image.shape[1] - self.size
        corners = [(0, 0), (0, right), (bottom, 0), (bottom, right), (bottom // 2, right // 2)]
        crops = [image[y : y + self.size, x : x + self.size] for y, x in corners[: self.n_crops]]
        return Prepared(stack_images(crops), self.n_crops * crops[0].size, peak)

    def _check_size(self, image: np.ndarray, name: str) -> None:
        sides = image.shape[:2]
        described = f"{name} is {sides[0]}×{sides[1]} pixels"
        if min(sides) < self.size or max(sides) == self.size:
            remedy = "size (--size)" if self.distinct else "size, or pass on_small='skip'"
            raise TooSmall(f"{described}, too small for crops of size={self.size}. Lower {remedy}.")
        shared = math.prod(max(2 - side / self.size, 0) for side in sides)
        if self.distinct and shared > _MAX_SHARED:
            raise TooSmall(
                f"{described}, so crops of size={self.size} would be near copies. "
                f"Lower size (--size) to {int(min(sides) / (2 - _MAX_SHARED**0.5))} or less."
            )


class Crops(Sequence[np.ndarray]):
    """The crops of some images, each cut anew when it is indexed. ``y`` is each one's image."""

    def __init__(self, images: Images, y: np.ndarray, cropper: Cropper, color: Color) -> None:
        self._sources, self._y = list_sources(images), y
        self._cropper, self._color = cropper, color
        if len(self._sources) <= y.max():
            raise ValueError(
                f"The crops are from {y.max() + 1} images or more; got {len(self._sources)}."
            )

    def __len__(self) -> int:
        return len(self._y)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        source = self._sources[self._y[rows]]
        image = source.read_with_gaps(self._color, omit_nan=True)
        return self._cropper.prepare(image, source)[0][rows % self._cropper.n_crops]


def make_crops(
    images: Images,
    *,
    size: int = 128,
    layout: str = "five",
    flip: bool = True,
    color: Color = False,
    on_small: str = "raise",
    on_error: str = "raise",
    random_state: Seed = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Cut square crops from each image.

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
    color : bool or "bands", default=False
        Whether to keep RGB, or every band, as in `~sktexstats.load_image`.
    on_small : {"raise", "skip"}, default="raise"
        What to do with an image that has a side under ``size``, or is exactly one crop.
        ``"skip"`` warns once, with the count.
    on_error : {"raise", "skip"}, default="raise"
        The same for an image that cannot be read.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the flips.

    Returns
    -------
    crops : ndarray of shape (n_crops, size, size) or (n_crops, size, size, channels)
        A masked array if pixels are missing.
    y : ndarray of shape (n_crops,)
        The position of each crop's image in ``images``, from 0.

    See Also
    --------
    sktexstats.extract_crop_statistics : Measure crops of many images, for the selectors.
    sktexstats.datasets.load_image_folder : List a folder of your own.

    Examples
    --------
    >>> from sktexstats import make_crops
    >>> from sktexstats.datasets import make_textures
    >>> crops, y = make_crops(make_textures(2, random_state=0), random_state=0)
    >>> crops.shape, y.tolist()
    ((10, 128, 128), [0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
    """
    cropper = Cropper.from_parameters(size, layout, flip, random_state)
    read = partial(Source.read_with_gaps, color=check_color(color))
    job = Job(read, cropper.prepare, _keep, 0, Skipping.from_policies(on_small, on_error))
    crops = stream(job, list_sources(images, color), n_jobs=1)
    if len(shapes := {own.shape[1:] for own in crops.values()}) > 1:
        raise ValueError(f"The images differ in their number of bands: {sorted(shapes)}.")
    stack = stack_images([crop for own in crops.values() for crop in own])
    return stack, np.repeat(list(crops), cropper.n_crops)


def _keep(crops: list[np.ndarray], names: list[str]) -> list[np.ndarray]:
    return crops
