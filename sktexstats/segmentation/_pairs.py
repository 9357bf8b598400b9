"""Pairs of regions that do or do not belong together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from joblib import hash as content_hash

from sktexstats._utils.checks import Seed, check_int, make_rng
from sktexstats._utils.devices import Device
from sktexstats._utils.parallel import Memory, run_tasks
from sktexstats.images._pixels import as_numpy
from sktexstats.images._sources import Images, as_source, list_sources
from sktexstats.statistics import SteerableStatsTransformer, extract_crop_statistics
from sktexstats.statistics._extraction import worker_transformer
from sktexstats.statistics._regions import trim_window

from ._columns import PAIR_PREFIXES
from ._segments import Region, region_pairs

_CORNERS = ("top left", "top right", "bottom left", "bottom right")
_UNMATCHED_PER_TEXTURE = 5
_SCENES_PER_TASK = 8


@dataclass(frozen=True, repr=False)
class Pairs:
    """Regions with their statistics, and the pairs that they form.

    `X`, `y` and `groups` are what scikit-learn's cross-validation takes.
    """

    statistics: pd.DataFrame
    """A row a region."""
    regions: pd.DataFrame
    """Where each region is: ``image``, an index into the input; ``part``; and, in a scene, the
    segment's ``label``."""
    index: np.ndarray
    """The two regions of each pair, of shape (n_pairs, 2)."""
    y: np.ndarray
    """1 for a matched pair and 0 for an unmatched one."""
    groups: np.ndarray
    """Each pair's cross-validation group. No image is in two groups."""
    feature_info: pd.DataFrame
    """The description of the statistics."""
    size: int | None = None
    """The side of a texture's patches; None for scenes."""

    @property
    def X(self) -> pd.DataFrame:
        """A row a pair: the first region's statistics, then the second's."""
        sides = [
            self.statistics.iloc[rows].add_prefix(prefix).reset_index(drop=True)
            for rows, prefix in zip(self.index.T, PAIR_PREFIXES, strict=True)
        ]
        return pd.concat(sides, axis=1)

    def get_patch(self, region: int, images: Images, segmentations: Any = None) -> np.ndarray:
        """Return a region's pixels, within its bounding box, with NaN outside it.

        Parameters
        ----------
        region : int
            A row of `regions`.
        images, segmentations
            What the pairs were made from.

        Returns
        -------
        ndarray of shape (h, w)
        """
        row = self.regions.iloc[region]
        image = as_source(images[row["image"]]).read()
        if self.size is not None:
            rows = slice(self.size) if "top" in row["part"] else slice(-self.size, None)
            columns = slice(self.size) if "left" in row["part"] else slice(-self.size, None)
            return _equalize(image)[rows, columns]
        mask = Region(row["label"], row["part"]).mask(as_numpy(segmentations[row["image"]]))
        window = trim_window("", mask)
        return np.where(window.weights, image[window.box], np.nan)

    def __repr__(self) -> str:
        return (
            f"Pairs({len(self.y)} pairs, {self.y.sum()} matched, of {len(self.regions)} regions "
            f"in {self.regions['image'].nunique()} images)"
        )


def make_texture_pairs(
    images: Images,
    transformer: SteerableStatsTransformer | None = None,
    *,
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
    size : int, default=128
        Side of a patch. Both sides of an image need twice that.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the unmatched pairs.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    Pairs

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.segmentation import make_texture_pairs
    >>> make_texture_pairs(make_textures(4, random_state=0), random_state=0)
    Pairs(44 pairs, 24 matched, of 16 regions in 4 images)
    """
    worker = worker_transformer(transformer, device, "herrera_esposito")
    statistics, sources = extract_crop_statistics(
        images,
        worker,
        size=size,
        layout="corners",
        flip=False,
        on_small="skip",
        on_error="skip",
        preprocess=partial(_prepare_texture, size),
        n_jobs=n_jobs,
        memory=memory,
        verbose=verbose,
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
        feature_info=worker.fit(np.zeros((1, size, size))).get_feature_info(),
        size=size,
    )


def _prepare_texture(size: int, image: np.ndarray) -> np.ndarray:
    if min(image.shape) < 2 * size:
        raise ValueError(
            f"{image.shape[0]}×{image.shape[1]} pixels are too few for four separate patches "
            f"of size={size}."
        )
    return _equalize(image)


def _equalize(image: np.ndarray) -> np.ndarray:
    if np.ptp(image) == 0:
        raise ValueError("A flat image is no texture.")
    return (image - image.mean()) * (0.2 / image.std()) + 0.5


def _texture_pairs(textures: list[int], rng: np.random.Generator) -> np.ndarray:
    patches = [range(4 * texture, 4 * texture + 4) for texture in textures]
    matched = [pair for own in patches for pair in combinations(own, 2)]
    across = [pair for first, second in combinations(patches, 2) for pair in product(first, second)]
    return np.vstack([matched, rng.permutation(across)[: _UNMATCHED_PER_TEXTURE * len(textures)]])


def make_scene_pairs(
    images: Images,
    segmentations: Any,
    transformer: SteerableStatsTransformer | None = None,
    *,
    min_area: int = 4096,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> Pairs:
    """Pair neighbouring segments of scenes, and the two halves of a segment.

    Unmatched pairs are the segment at an image's centre with each 4-connected neighbour. Matched
    pairs are the left and right halves, by area, of each of these segments that is large enough.
    An image whose centre is too small, or has no large neighbour, gives no pairs.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        The scenes; see :ref:`images`.
    segmentations : sequence of integer arrays
        A label image for each scene.
    transformer : SteerableStatsTransformer, default=None
        None measures the ``"herrera_esposito"`` set.
    min_area : int, default=4096
        Pixels that a neighbour needs. The centre, and any segment to be halved, need twice that.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    Pairs
        Grouped by image.

    Examples
    --------
    >>> from sktexstats.datasets import make_scenes
    >>> from sktexstats.segmentation import make_scene_pairs
    >>> scenes = make_scenes(2, random_state=0)
    >>> make_scene_pairs(scenes.images, scenes.segmentations)
    Pairs(14 pairs, 8 matched, of 24 regions in 2 images)
    """
    worker = worker_transformer(transformer, device, "herrera_esposito")
    check_int("min_area", min_area, 1)
    if not isinstance(images, Sequence) or isinstance(images, str):
        images = [source.item for source in list_sources(images)]
    if len(images) != len(segmentations):
        raise ValueError(f"There are {len(images)} images but {len(segmentations)} segmentations.")
    starts = range(0, len(images), _SCENES_PER_TASK)
    # Slices keep a data set that reads on demand from being read here, all at once.
    chunks = [
        (images[start : start + _SCENES_PER_TASK], segmentations[start : start + _SCENES_PER_TASK])
        for start in starts
    ]
    tasks = [
        partial(_measure_scenes, worker, min_area, start, *chunk, memory and _digest(*chunk))
        for start, chunk in zip(starts, chunks, strict=True)
    ]
    results = run_tasks(
        tasks,
        n_jobs=n_jobs,
        verbose=verbose,
        memory=memory,
        description="Measuring regions",
        unit="image",
        sizes=[len(chunk_images) for chunk_images, _ in chunks],
    )
    scenes = [scene for result in results for scene in result]
    if not scenes:
        raise ValueError(
            f"No image has a central segment of {2 * min_area} pixels with a neighbour of "
            f"{min_area}. Lower min_area."
        )
    rows = [(image, *region) for image, regions, _, _ in scenes for region in regions]
    places = {row: place for place, row in enumerate(rows)}
    pairs = [(image, *pair) for image, _, _, pairs in scenes for pair in pairs]
    values = np.concatenate([statistics for _, _, statistics, _ in scenes])
    return Pairs(
        statistics=pd.DataFrame(values, columns=worker.get_feature_names_out()),
        regions=pd.DataFrame(rows, columns=["image", "label", "part"]),
        index=np.array([[places[image, *a], places[image, *b]] for image, a, b in pairs]),
        y=np.array([a.label == b.label for _, a, b in pairs], dtype=int),
        groups=np.array([image for image, _, _ in pairs]),
        feature_info=worker.get_feature_info(),
    )


def _digest(images: Any, segmentations: Any) -> str:
    return content_hash([[as_source(image).read() for image in images], list(segmentations)])


def _measure_scenes(
    transformer: SteerableStatsTransformer,
    min_area: int,
    start: int,
    images: Any,
    segmentations: Any,
    digest: Any,
) -> list[tuple[int, list[Region], np.ndarray, list[tuple[Region, Region]]]]:
    # ``digest`` is here to be hashed: a stored result must not outlive a change to its files.
    scenes = []
    for position, (item, labels) in enumerate(zip(images, segmentations, strict=True), start):
        source, labels = as_source(item, f"Image {position}"), as_numpy(labels)
        image = source.read()
        if labels.shape != image.shape or labels.dtype.kind not in "biu":
            raise ValueError(
                f"Segmentation {position} must be an integer array of its image's shape, "
                f"{image.shape}; got {labels.dtype} {labels.shape}."
            )
        if pairs := list(region_pairs(labels, min_area)):
            regions = list(dict.fromkeys(region for pair in pairs for region in pair))
            try:
                values = transformer.transform_regions(image, [r.mask(labels) for r in regions])
            except ValueError as error:
                raise ValueError(f"{source.name}: {error}") from error
            scenes.append((position, regions, values, pairs))
    return scenes
