"""From many images to a table, streamed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from sktexstats._utils import Device, Memory, Seed, batch_pixels, resolve_device
from sktexstats.images import Cropper, Images, Job, Skipping, Source, list_sources, stream
from sktexstats.pyramid import check_image_size

from ._transformer import SteerableStatsTransformer


def extract_crop_statistics(
    images: Images,
    transformer: Any = None,
    *,
    size: int = 128,
    layout: str = "five",
    flip: bool = True,
    on_small: str = "raise",
    on_error: str = "raise",
    check_scale: bool = True,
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
        What to do with an image that cannot be read or measured. ``"skip"`` names them in one
        warning.
    check_scale : bool, default=True
        Whether an image on another scale than most, such as an 8-bit file among 12-bit data, is
        such an error; see :ref:`scales`.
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
        Your own code, in ``preprocess`` or ``transformer``, is always run again.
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
    cropper = Cropper.from_parameters(size, layout, flip, random_state)
    return measure_crops(
        images,
        transformer,
        cropper._replace(preprocess=preprocess, check_scale=check_scale),
        Skipping.from_policies(on_small, on_error),
        device=device,
        n_jobs=n_jobs,
        memory=memory,
        verbose=verbose,
    )


def measure_crops(
    images: Images,
    transformer: Any,
    cropper: Cropper,
    skipping: Skipping,
    *,
    device: Device,
    n_jobs: int | None,
    memory: Memory,
    verbose: int,
) -> tuple[pd.DataFrame, np.ndarray]:
    sources, size = list_sources(images), cropper.size
    if transformer is None or isinstance(transformer, SteerableStatsTransformer):
        n_jobs = getattr(transformer, "n_jobs", None) if n_jobs is None else n_jobs
        transformer = worker_transformer(transformer, device)
        check_image_size((size, size), transformer.n_scales, "A crop")
        device = transformer.fit(np.broadcast_to(np.float32(0), (1, size, size))).device
    check_is_fitted(transformer)
    # As many images as a batch has crops, so that their crops fill whole batches.
    n_pixels = cropper.n_crops * batch_pixels(resolve_device(device))
    job = Job(Source.read, cropper, partial(_transform_crops, transformer), n_pixels, skipping)
    rows = stream(
        job, sources, description="Measuring crops", n_jobs=n_jobs, verbose=verbose, memory=memory
    )
    values = np.concatenate(list(rows.values()))
    X = pd.DataFrame(values, columns=transformer.get_feature_names_out(), copy=False)
    return X, np.repeat(list(rows), cropper.n_crops)


def _transform_crops(
    transformer: Any, crops: list[np.ndarray], names: list[str]
) -> list[np.ndarray]:
    try:
        return np.split(np.asarray(transformer.transform(np.concatenate(crops))), len(crops))
    except ValueError as error:
        raise ValueError(f"The crops of {names[0]} cannot be measured: {error}") from error


def extract_image_statistics(
    images: Images,
    transformer: SteerableStatsTransformer | None = None,
    *,
    on_error: str = "raise",
    check_scale: bool = False,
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
    check_scale : bool, default=False
        Whether an image on another scale than most is such an error; see :ref:`scales`.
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
    skipping, sources = Skipping.from_policies(on_error, on_error), list_sources(images)
    n_jobs = getattr(transformer, "n_jobs", None) if n_jobs is None else n_jobs
    worker = worker_transformer(transformer, device).fit([sources[0].item])
    job = worker._job(skipping, check_scale)
    rows = stream(job, sources, n_jobs=n_jobs, verbose=verbose, memory=memory)
    return pd.DataFrame(np.stack(list(rows.values())), list(rows), worker.get_feature_names_out())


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
