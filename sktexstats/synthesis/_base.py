"""What the synthesizers share: the estimator interface, output shapes and seeding."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from sktexstats._utils import Estimator, Shape, check_int
from sktexstats.images import Color, Images, Source, list_sources
from sktexstats.statistics import ImageInputMixin


class BaseSynthesizer(ImageInputMixin, TransformerMixin, Estimator):
    """A stateless transformer from images to images."""

    color: Color
    output_shape: int | Sequence[int] | None

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Check the parameters; nothing is learned.

        Parameters
        ----------
        X : array, tensor, or sequence of arrays, Pillow images or paths
            The images; see :ref:`images`.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._check_parameters()
        self._list_targets(X)
        return self

    def fit_transform(self, X: Images, y: ArrayLike | None = None) -> np.ndarray | list[np.ndarray]:
        """Call `transform`."""
        return self.transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: the output is images, also in a Pipeline that is set to give DataFrames."""
        return self

    def _check_parameters(self) -> object:
        raise NotImplementedError

    def _list_targets(self, X: Images) -> list[Source]:
        return list_sources(X, self.color)

    def _check_output_shape(self) -> Shape | None:
        if self.output_shape is None:
            return None
        sides = np.ravel(self.output_shape).tolist()
        if len(sides) not in (1, 2):
            raise ValueError(
                f"output_shape must be a side or (height, width); got {self.output_shape!r}."
            )
        height, width = (check_int("Each side of output_shape", sides[i], 1) for i in (0, -1))
        return height, width


def content_key(values: np.ndarray) -> int:
    """Digest an image or a row, so that neither its place nor its batch decides its noise."""
    # Rounding gives one picture one seed, whichever type it came in.
    rounded = np.rint(values.astype(np.float32) * 4093) + 0
    return int.from_bytes(hashlib.sha256(rounded.tobytes()).digest()[:8])


def number_repeats(keys: Iterable[int]) -> list[int]:
    """Count, for each key, how often it has come before."""
    counters: defaultdict[int, Iterator[int]] = defaultdict(count)
    return [next(counters[key]) for key in keys]


def sample_rng(seed: int, key: int, sample: int) -> np.random.Generator:
    """Return the source of one sample's noise. Each repeat of a target is a further sample."""
    return np.random.default_rng([seed, key, sample] if sample else [seed, key])


def gather_images(images: Sequence[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    return np.stack(images) if len({image.shape for image in images}) == 1 else list(images)
