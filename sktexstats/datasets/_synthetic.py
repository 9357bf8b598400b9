"""Seeded generators of textures, scenes and tables."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils import Bunch

from sktexstats._utils import Names, Seed, as_names, check_choice, check_int, make_rng

from ._patterns import PATTERNS

_MAX_SIZE = 4096


def make_textures(
    n_textures: int = 100,
    *,
    size: int = 256,
    kinds: Names | None = None,
    return_kinds: bool = False,
    random_state: Seed = None,
) -> Any:
    """Generate distinct grey textures with edges, junctions and other higher-order structure.

    The kinds take turns. Each texture draws its own scale, direction, density, polarity,
    contrast, and lighting that is a little uneven, as a photograph's is.

    Parameters
    ----------
    n_textures : int, default=100
        How many. With one seed, a longer run starts with a shorter one's textures.
    size : int, default=256
        Side of a texture, in pixels.
    kinds : str or sequence of str, default=None
        Any of ``"dead_leaves"``, ``"cells"``, ``"weave"``, ``"strokes"``, ``"dots"`` and
        ``"filtered_noise"``. None means all.
    return_kinds : bool, default=False
        Whether to return each texture's kind too.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the textures.

    Returns
    -------
    images : ndarray of shape (n_textures, size, size)
        float32, in [0, 1].
    kinds : ndarray of str
        Only if ``return_kinds``.

    See Also
    --------
    sktexstats.datasets.load_sample_textures : Three photographs of textures.
    sktexstats.datasets.fetch_dtd : Photographs of patterns.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> images, kinds = make_textures(3, size=64, return_kinds=True, random_state=0)
    >>> images.shape, kinds.tolist()
    ((3, 64, 64), ['dead_leaves', 'cells', 'weave'])
    """
    count, size = check_int("n_textures", n_textures, 1), check_int("size", size, 8, _MAX_SIZE)
    cycle = [check_choice("kinds", kind, PATTERNS) for kind in as_names(kinds or PATTERNS)]
    labels = [cycle[index % len(cycle)] for index in range(count)]
    rng = make_rng(random_state)
    images = np.empty((count, size, size), np.float32)
    position = np.indices((size, size)) / size - 0.5
    for image, kind in zip(images, labels, strict=True):
        pattern = PATTERNS[kind](rng, size)
        pattern = (pattern - pattern.mean()) / (pattern.std() + 1e-6) * rng.choice([-1, 1])
        pattern = pattern + rng.uniform(0.02, 0.12) * rng.normal(size=pattern.shape)
        lighting = rng.uniform(-0.4, 0.4) + np.tensordot(rng.uniform(-1, 1, 2), position, 1)
        image[:] = expit(rng.uniform(0.5, 1.1) * pattern + lighting)
    return (images, np.array(labels)) if return_kinds else images


def make_scenes(n_scenes: int = 20, *, size: int = 256, random_state: Seed = None) -> Bunch:
    """Generate mosaics of four textures, with their segmentation maps.

    Parameters
    ----------
    n_scenes : int, default=20
        How many.
    size : int, default=256
        Side of a scene, in pixels.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the scenes.

    Returns
    -------
    Bunch
        ``images`` and ``segmentations``, both of shape (n_scenes, size, size), as from
        `load_bsds500`. A disc lies in the centre, with three sectors around it.

    See Also
    --------
    sktexstats.segmentation.make_scene_pairs : Pairs of segments from scenes.
    sktexstats.datasets.fetch_bsds500 : Download real scenes.

    Examples
    --------
    >>> import numpy as np
    >>> from sktexstats.datasets import make_scenes
    >>> np.unique(make_scenes(2, random_state=0).segmentations).tolist()
    [0, 1, 2, 3]
    """
    rng = make_rng(random_state)
    y, x = np.indices((check_int("size", size, 8, _MAX_SIZE),) * 2) - size / 2
    images, maps = [], []
    for _ in range(check_int("n_scenes", n_scenes, 1)):
        turns = (np.arctan2(y, x) / (2 * np.pi) + rng.random()) % 1
        disc = np.hypot(y, x) < size * rng.uniform(0.25, 0.32)
        maps.append(np.where(disc, 0, 1 + (3 * turns).astype(np.uint8) % 3))
        kinds = rng.choice(list(PATTERNS), 4).tolist()
        images.append(maps[-1].choose(make_textures(4, size=size, kinds=kinds, random_state=rng)))
    return Bunch(images=np.stack(images), segmentations=np.stack(maps))


def make_planted_table(
    n_images: int = 60,
    *,
    n_informative: int = 5,
    n_noise: int = 15,
    n_crops: int = 5,
    spread: float = 0.3,
    random_state: Seed = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate a table in which only known columns tell the source images apart.

    Parameters
    ----------
    n_images : int, default=60
        Number of source images.
    n_informative : int, default=5
        Columns whose value an image's crops share, named ``"informative 0"`` and so on.
    n_noise : int, default=15
        Columns drawn anew for each crop, named ``"noise 0"`` and so on.
    n_crops : int, default=5
        Rows an image.
    spread : float, default=0.3
        Standard deviation of an informative column within an image; between images it is 1.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the values and the order of the columns.

    Returns
    -------
    X : DataFrame of shape (n_images * n_crops, n_informative + n_noise)
    y : ndarray of shape (n_images * n_crops,)

    See Also
    --------
    sktexstats.extract_crop_statistics : Measure crops of many images, for the selectors.
    sktexstats.ForwardStatSelector : Choose a small set without near copies.

    Examples
    --------
    >>> from sktexstats.datasets import make_planted_table
    >>> make_planted_table(10, random_state=0)[0].shape
    (50, 20)
    """
    rng = make_rng(random_state)
    y = np.arange(check_int("n_images", n_images, 1)).repeat(check_int("n_crops", n_crops, 1))
    names = [f"informative {i}" for i in range(check_int("n_informative", n_informative, 1))]
    names += [f"noise {i}" for i in range(check_int("n_noise", n_noise, 0))]
    values = rng.standard_normal((len(y), len(names)), np.float32)
    values[:, :n_informative] *= spread
    values[:, :n_informative] += rng.standard_normal((n_images, n_informative), np.float32)[y]
    return pd.DataFrame(values, columns=names, copy=False).iloc[:, rng.permutation(len(names))], y
