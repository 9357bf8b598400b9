"""Pairs of regions from segmented scenes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sktexstats._utils import Device, Memory, check_int
from sktexstats.images import (
    Color,
    Images,
    Prepared,
    ReadOnDemand,
    Skipping,
    Source,
    as_numpy,
    list_sources,
    peak_of,
    stream,
)
from sktexstats.statistics import SteerableStatsTransformer, fit_worker, worker_transformer

from ._pairs import Pairs
from ._segments import Segment, region_pairs

_SCENES_PER_TASK = 8


class _Scene(NamedTuple):
    regions: list[Segment]
    statistics: np.ndarray
    pairs: list[tuple[Segment, Segment]]


def make_scene_pairs(
    images: Images,
    segmentations: Sequence[ArrayLike] | np.ndarray,
    transformer: SteerableStatsTransformer | None = None,
    *,
    color: Color = False,
    min_area: int = 4096,
    check_scale: bool = True,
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
    color : bool or "bands", default=False
        As in `~sktexstats.extract_crop_statistics`.
    min_area : int, default=4096
        Pixels that a neighbour needs. The centre, and any segment to be halved, need twice that.
    check_scale : bool, default=True
        Whether to name and leave out scenes on another scale than most; see :ref:`scales`.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    Pairs
        Grouped by image.

    See Also
    --------
    sktexstats.segmentation.make_texture_pairs : Pairs of patches from textures.
    sktexstats.studies.segmentation_study : The whole segmentation study.

    Examples
    --------
    >>> from sktexstats.datasets import make_scenes
    >>> from sktexstats.segmentation import make_scene_pairs
    >>> scenes = make_scenes(2, random_state=0)
    >>> make_scene_pairs(scenes.images, scenes.segmentations)
    Pairs(14 pairs, 8 matched, of 24 regions in 2 images)
    """
    worker = worker_transformer(transformer, device, color, "herrera_esposito")
    check_int("min_area", min_area, 1)
    sources = list_sources(images, worker.color)
    maps = segmentations.unread() if isinstance(segmentations, ReadOnDemand) else segmentations
    if len(sources) != len(maps):
        raise ValueError(f"There are {len(sources)} images but {len(maps)} segmentations.")
    fit_worker(worker, sources, skip=False)
    prepare, measure = partial(_prepare, check_scale), partial(_measure, worker, min_area)
    job = worker._meter().job(Skipping(off_scale=True))
    measured = stream(
        job._replace(prepare=prepare, measure=measure, batch_pixels=0, by_shape=False),
        [source._replace(companion=labels) for source, labels in zip(sources, maps, strict=True)],
        chunk_size=_SCENES_PER_TASK,
        description="Measuring regions",
        n_jobs=n_jobs,
        verbose=verbose,
        memory=memory,
    )
    scenes = {image: scene for image, scene in measured.items() if scene is not None}
    if not scenes:
        raise ValueError(
            f"No image has a central segment of {2 * min_area} pixels with a neighbour of "
            f"{min_area}. Lower min_area."
        )
    rows = [(image, *region) for image, scene in scenes.items() for region in scene.regions]
    places = {row: place for place, row in enumerate(rows)}
    pairs = [(image, a, b) for image, scene in scenes.items() for a, b in scene.pairs]
    values = np.concatenate([scene.statistics for scene in scenes.values()])
    return Pairs(
        statistics=pd.DataFrame(values, columns=worker.get_feature_names_out()),
        regions=pd.DataFrame(rows, columns=["image", "label", "part"]),
        index=np.array([[places[image, *a], places[image, *b]] for image, a, b in pairs]),
        y=np.array([a.label == b.label for _, a, b in pairs], dtype=int),
        groups=np.array([image for image, _, _ in pairs]),
        feature_info=worker.get_feature_info(),
    )


def _prepare(check_scale: bool, image: np.ndarray, source: Source) -> Prepared:
    labels = source.companion
    labels = as_numpy(labels() if isinstance(labels, partial) else labels)
    if labels.shape != image.shape[:2] or labels.dtype.kind not in "biu":
        raise ValueError(
            f"Segmentation {source.position} must be an integer array of its image's shape, "
            f"{image.shape[:2]}; got {labels.dtype} {labels.shape}."
        )
    return Prepared((image, labels), image.size, peak_of(image) if check_scale else 0)


def _measure(
    transformer: SteerableStatsTransformer, min_area: int, scenes: list[Any], names: list[str]
) -> list[_Scene | None]:
    ((image, labels),), (name,) = scenes, names
    if not (pairs := list(region_pairs(labels, min_area))):
        return [None]
    regions = list(dict.fromkeys(region for pair in pairs for region in pair))
    try:
        values = transformer.transform_regions(image, [region.mask(labels) for region in regions])
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error
    return [_Scene(regions, values, pairs)]
