"""Pairs of patches from textures."""

from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd

from sktexstats._utils import Device, Memory, Seed, make_rng
from sktexstats.images import Color, Cropper, Images, Skipping
from sktexstats.statistics import (
    SteerableStatsTransformer,
    measure_crops,
    worker_transformer,
)

from ._pairs import Pairs, equalize

_CORNERS = ("top left", "top right", "bottom left", "bottom right")
_UNMATCHED_PER_TEXTURE = 5


def make_texture_pairs(
    images: Images,
    transformer: SteerableStatsTransformer | None = None,
    *,
    color: Color = False,
    size: int = 128,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> Pairs:
    """Pair corner patches of the same texture, and of different ones.

    Each image is scaled to mean 0.5 and standard deviation 0.2, and gives four patches, 6 matched
    pairs and on average 5 unmatched ones. Unmatched pairs are drawn within random groups of four
    textures (two, in sets under 40), so that a split by group shares no texture. Images that are
    unreadable, or too small for patches that do not overlap, are skipped with a warning.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        One texture each; see :ref:`images`.
    transformer : SteerableStatsTransformer, default=None
        None measures the ``"herrera_esposito"`` set.
    color : bool or "bands", default=False
        As in `~sktexstats.extract_crop_statistics`.
    size : int, default=128
        Side of a patch. Both sides of an image need twice that.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the unmatched pairs.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    Pairs

    See Also
    --------
    sktexstats.segmentation.make_scene_pairs : Pairs of segments from scenes.
    sktexstats.studies.segmentation_study : The whole segmentation study.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.segmentation import make_texture_pairs
    >>> make_texture_pairs(make_textures(4, random_state=0), random_state=0)
    Pairs(44 pairs, 24 matched, of 16 regions in 4 images)
    """
    worker = worker_transformer(transformer, device, color, "herrera_esposito")
    # Each texture is brought to one scale, so there are no scales to check.
    cropper = Cropper.from_parameters(size, "corners", False, None)
    cropper = cropper._replace(preprocess=partial(_prepare_texture, size))
    skipping = Skipping.from_policies("skip", "skip")
    statistics, sources = measure_crops(
        images, worker, cropper, skipping, n_jobs=n_jobs, memory=memory, verbose=verbose
    )
    count = len(sources) // 4
    if count < 2:
        raise ValueError("Unmatched pairs need at least two usable textures; there is one.")
    rng = make_rng(random_state)
    clusters = np.array_split(rng.permutation(count), count // (4 if count >= 40 else 2))
    by_group = [_texture_pairs(sorted(cluster), rng) for cluster in clusters]
    index = np.concatenate(by_group)
    return Pairs(
        statistics=statistics,
        regions=pd.DataFrame({"image": sources, "part": _CORNERS * count}),
        index=index,
        y=(sources[index[:, 0]] == sources[index[:, 1]]).astype(int),
        groups=np.repeat(np.arange(len(by_group)), [len(pairs) for pairs in by_group]),
        feature_info=worker.get_feature_info(),
        size=size,
    )


def _prepare_texture(size: int, image: np.ndarray) -> np.ndarray:
    if min(image.shape[:2]) < 2 * size:
        raise ValueError(
            f"{image.shape[0]}×{image.shape[1]} pixels are too few for four separate patches "
            f"of size={size}."
        )
    return equalize(image)


def _texture_pairs(textures: list[int], rng: np.random.Generator) -> np.ndarray:
    patches = [range(4 * texture, 4 * texture + 4) for texture in textures]
    matched = [pair for own in patches for pair in combinations(own, 2)]
    across = [pair for first, second in combinations(patches, 2) for pair in product(first, second)]
    return np.vstack([matched, rng.permutation(across)[: _UNMATCHED_PER_TEXTURE * len(textures)]])
