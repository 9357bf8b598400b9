"""From many images to a table, streamed."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from sktexstats._utils.checks import Seed, check_choice
from sktexstats._utils.devices import Device, batch_pixels, resolve_device
from sktexstats._utils.parallel import Memory
from sktexstats.images._crops import POLICIES, Cropper
from sktexstats.images._sources import Images, Source, list_sources
from sktexstats.images._streaming import map_chunks, report_skipped
from sktexstats.pyramid._pyramid import check_image_size

from ._transformer import SteerableStatsTransformer

_CHUNK_SIZE = 60
# An image this many times brighter than most is on another scale, such as floats from 0 to 255.
_OFF_SCALE = 16


class _Measured(NamedTuple):
    position: int
    rows: np.ndarray
    peak: float


def extract_crop_statistics(
    images: Images,
    transformer: Any = None,
    *,
    size: int = 128,
    layout: str = "five",
    flip: bool = True,
    on_small: str = "raise",
    on_error: str = "raise",
    preprocess: Callable[[np.ndarray], np.ndarray] | None = None,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Crop images and measure the crops, a few images at a time.

    The result equals ``transformer.transform`` on the crops of `~sktexstats.make_crops`.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        Of any sizes; see :ref:`images`.
    transformer : transformer, default=None
        A `SteerableStatsTransformer`, or any fitted or stateless transformer of images that has
        ``get_feature_names_out``. None measures the ``"brown"`` set.
    size, layout, flip, on_small
        As in `~sktexstats.make_crops`.
    on_error : {"raise", "skip"}, default="raise"
        What to do with an image that cannot be read. ``"skip"`` names them in one warning. It
        also skips an image on another scale than most, such as floats up to 255 among 8-bit files,
        which is otherwise kept with a warning.
    preprocess : callable, default=None
        Applied to each grey image, as an array, before it is cropped.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the flips.
    device : str or torch.device, default="auto"
        Overrides the device of a `SteerableStatsTransformer`, unless ``"auto"``.
    n_jobs : int, default=None
        Number of joblib workers.
    memory : str, path or joblib.Memory, default=None
        Where to keep finished chunks, so that the same call resumes after an interruption.
        A chunk is computed anew when a setting or the content of one of its files has changed.
    verbose : int, default=0
        Show a progress bar if positive.

    Returns
    -------
    X : DataFrame of shape (n_crops, n_columns)
    y : ndarray of shape (n_crops,)
        Each row's index into ``images``.

    Examples
    --------
    >>> from sktexstats import extract_crop_statistics
    >>> from sktexstats.datasets import make_textures
    >>> X, y = extract_crop_statistics(make_textures(4, random_state=0), random_state=0)
    >>> X.shape, X.columns[0]
    ((20, 150), 'pixel_mean')
    """
    cropper = Cropper.from_parameters(
        size, layout, flip, on_small, random_state, on_error, preprocess
    )
    sources = list_sources(images)
    if transformer is None or isinstance(transformer, SteerableStatsTransformer):
        n_jobs = getattr(transformer, "n_jobs", None) if n_jobs is None else n_jobs
        transformer = worker_transformer(transformer, device)
        check_image_size((size, size), transformer.n_scales, "A crop")
        device = transformer.fit(np.broadcast_to(np.float32(0), (1, size, size))).device
    check_is_fitted(transformer)
    chunks = map_chunks(
        partial(_measure_crops, transformer, cropper, device),
        sources,
        chunk_size=_CHUNK_SIZE,
        description="Measuring crops",
        n_jobs=n_jobs,
        verbose=verbose,
        memory=memory,
    )
    measured = [image for images, _ in chunks for image in images]
    skipped = [fault for _, faults in chunks for fault in faults]
    limit = _OFF_SCALE * max(np.median([image.peak for image in measured] or 0), 1)
    off_scale = [
        f"{sources[image.position].name} has pixels up to {image.peak:.3g}, far beyond most "
        "images', and would dominate any ranking. Scale it to their range."
        for image in measured
        if image.peak > limit
    ]
    if cropper.skip_errors:
        measured = [image for image in measured if image.peak <= limit]
        skipped += off_scale
    elif off_scale:
        warnings.warn(off_scale[0], stacklevel=2)
    report_skipped(skipped, len(sources))
    values = np.concatenate([image.rows for image in measured])
    X = pd.DataFrame(values, columns=transformer.get_feature_names_out(), copy=False)
    return X, np.repeat([image.position for image in measured], cropper.n_crops)


def _measure_crops(
    transformer: Any, cropper: Cropper, device: Device, sources: Sequence[Source]
) -> tuple[list[_Measured], list[str]]:
    def measure(crops: dict[int, np.ndarray]) -> list[_Measured]:
        values = np.asarray(transformer.transform(np.concatenate(list(crops.values()))))
        peaks = [float(max(own.max(), -own.min())) for own in crops.values()]
        return list(map(_Measured, crops, np.split(values, len(crops)), peaks))

    measured: list[_Measured] = []
    skipped: list[str] = []
    stream = cropper.stream(sources, skipped)
    # As many images as a batch has crops, so that their crops fill whole batches.
    count = max(batch_pixels(resolve_device(device)) // cropper.size**2, 1)
    while crops := dict(islice(stream, count)):
        try:
            measured += measure(crops)
        except ValueError:  # Find the images at fault, and keep the others.
            for source in (source for source in sources if source.position in crops):
                try:
                    measured += measure({source.position: crops[source.position]})
                except ValueError as error:
                    fault = f"The crops of {source.name} cannot be measured: {error}"
                    if not cropper.skip_errors:
                        raise ValueError(fault) from error
                    skipped.append(fault)
    return measured, skipped


def extract_image_statistics(
    images: Images,
    transformer: SteerableStatsTransformer | None = None,
    *,
    on_error: str = "raise",
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Measure whole images, with the means to skip bad files and to resume.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        Of any sizes; see :ref:`images`.
    transformer : SteerableStatsTransformer, default=None
        None measures the ``"brown"`` set.
    on_error : {"raise", "skip"}, default="raise"
        What to do with an image that cannot be read or is too small. ``"skip"`` names them in
        one warning.
    device, n_jobs, memory, verbose
        As in `extract_crop_statistics`.

    Returns
    -------
    DataFrame of shape (n_measured, n_columns)
        Its index is each row's index into ``images``.

    Examples
    --------
    >>> from sktexstats import extract_image_statistics
    >>> from sktexstats.datasets import load_sample_textures
    >>> extract_image_statistics(load_sample_textures().filenames).shape
    (3, 150)
    """
    skip = check_choice("on_error", on_error, POLICIES) == "skip"
    sources = list_sources(images)
    n_jobs = getattr(transformer, "n_jobs", None) if n_jobs is None else n_jobs
    worker = worker_transformer(transformer, device).fit([sources[0].item])
    chunks = map_chunks(
        partial(_measure_images, worker, skip),
        sources,
        chunk_size=_CHUNK_SIZE,
        description="Measuring",
        n_jobs=n_jobs,
        verbose=verbose,
        memory=memory,
    )
    report_skipped([fault for _, skipped in chunks for fault in skipped], len(sources))
    rows = {position: row for found, _ in chunks for position, row in found.items()}
    return pd.DataFrame(np.stack(list(rows.values())), list(rows), worker.get_feature_names_out())


def _measure_images(
    transformer: SteerableStatsTransformer, skip: bool, sources: Sequence[Source]
) -> tuple[dict[int, np.ndarray], list[str]]:
    skipped: list[str] = []
    return transformer._measure(sources, skipped if skip else None), skipped


def worker_transformer(
    transformer: SteerableStatsTransformer | None, device: Device, statistics: str = "brown"
) -> SteerableStatsTransformer:
    """Return a checked, quiet and serial copy of a transformer, for use inside a task."""
    if transformer is None:
        transformer = SteerableStatsTransformer(statistics)
    elif not isinstance(transformer, SteerableStatsTransformer):
        raise ValueError(f"transformer must be a SteerableStatsTransformer; got {transformer!r}.")
    worker = clone(transformer).set_params(n_jobs=1, verbose=0).set_output(transform="default")
    if device != "auto":
        worker.set_params(device=device)
    worker._check_parameters()
    return worker
