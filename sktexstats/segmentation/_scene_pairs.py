"""Pairs of regions from segmented scenes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import hash as content_hash

from sktexstats._utils.checks import check_int
from sktexstats._utils.devices import Device
from sktexstats._utils.parallel import Memory, run_tasks
from sktexstats.images._pixels import as_numpy
from sktexstats.images._sources import Images, as_source, list_sources
from sktexstats.statistics import SteerableStatsTransformer
from sktexstats.statistics._extraction import worker_transformer

from ._pairs import Pairs
from ._segments import Region, region_pairs

_SCENES_PER_TASK = 8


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
