"""From many images to a table, streamed."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from sktexstats._utils import Device, Execution, Memory, Seed, batch_pixels, resolve_device
from sktexstats.images import (
    Color,
    Cropper,
    Images,
    Job,
    Skipping,
    Source,
    check_color,
    list_sources,
    stack_images,
    stream,
)

from ._transformer import SteerableStatsTransformer

_N_SHAPES_SAMPLED = 5


def extract_crop_statistics(
    images: Images,
    transformer: BaseEstimator | None = None,
    *,
    color: Color = False,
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
    color : bool or "bands", default=False
        Measure in colour, as `SteerableStatsTransformer` does. False leaves it to the transformer,
        and anything else overrides it.
    size, layout, flip, on_small
        As in `~sktexstats.make_crops`.
    on_error : {"raise", "skip"}, default="raise"
        What to do with an image that cannot be read or measured. ``"skip"`` names them in one
        warning.
    check_scale : bool, default=True
        Whether an image on another scale than most, such as an 8-bit file among 12-bit data, is
        such an error; see :ref:`scales`.
    preprocess : callable, default=None
        Applied to each image, as a float array, before it is cropped. An image with missing pixels
        comes as a masked array, whose gaps are filled smoothly. If the result has no mask, the same
        pixels are missing in it. A function that moves pixels must return the moved mask.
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
        If ``images`` is a Series or a DataFrame, each row has its image's label in the index.
    y : ndarray of shape (n_crops,)
        The position of each row's image in ``images``, from 0. With pandas, use it with ``iloc``.

    See Also
    --------
    sktexstats.extract_image_statistics : Measure whole images, skipping bad files.
    sktexstats.make_crops : Keep the crops themselves.
    sktexstats.studies.ranking_study : Both rankings, with intervals, from images.

    Examples
    --------
    >>> from sktexstats import extract_crop_statistics
    >>> from sktexstats.datasets import make_textures
    >>> X, y = extract_crop_statistics(make_textures(4, random_state=0), random_state=0)
    >>> X.shape, X.columns[0]
    ((20, 150), 'pixel_mean')
    """
    cropper = Cropper.from_parameters(size, layout, flip, random_state)
    cropper = cropper._replace(preprocess=preprocess, check_scale=check_scale)
    skipping = Skipping.from_policies(on_small, on_error)
    if transformer is None or isinstance(transformer, SteerableStatsTransformer):
        n_jobs = getattr(transformer, "n_jobs", None) if n_jobs is None else n_jobs
        transformer = worker_transformer(transformer, device, color)
    shared: Execution = {"n_jobs": n_jobs, "memory": memory, "verbose": verbose}
    X, y = measure_crops(images, transformer, cropper, skipping, color, device, **shared)
    return _with_index_of(images, y, X), y


def _with_index_of(images: Images, positions: ArrayLike, table: pd.DataFrame) -> pd.DataFrame:
    """If the images came in a Series or a DataFrame, give each row the label of its image."""
    if isinstance(images, pd.Series | pd.DataFrame):
        return table.set_axis(images.index[positions])
    return table


def measure_crops(
    images: Images,
    transformer: BaseEstimator,
    cropper: Cropper,
    skipping: Skipping,
    color: Color = False,
    device: Device = "auto",
    **execution: Unpack[Execution],
) -> tuple[pd.DataFrame, np.ndarray]:
    """Stream crops through a worker, which this fits, or through a user's fitted transformer."""
    color = _find_color(transformer, color)
    sources = list_sources(images, color)
    read: Callable[[Source], np.ndarray]
    measure: Callable[[list[np.ndarray], list[str]], list[np.ndarray]]
    if isinstance(transformer, SteerableStatsTransformer):
        fit_worker(transformer, sources, skipping.errors, cropper.size)
        meter = transformer._meter()
        read, measure, device = meter.read, meter.measure_stacks, meter.device
        if _overrides_transform(transformer):
            measure = partial(_transform_crops, transformer)
    else:
        check_is_fitted(transformer)
        omit_nan = any(part.nan_policy == "omit" for part in _find_ours(transformer))
        read = partial(Source.read_with_gaps, color=color, omit_nan=omit_nan)
        measure = partial(_transform_crops, transformer)
    is_on_gpu = (device := resolve_device(device)).type == "cuda"
    # A CPU takes as many images as a batch has crops, so that their crops fill whole batches.
    n_pixels = (1 if is_on_gpu else cropper.n_crops) * batch_pixels(device)
    job = Job(read, cropper.prepare, measure, n_pixels, skipping, is_on_gpu)
    rows = stream(job, sources, description="Measuring crops", **execution)
    values = np.concatenate(list(rows.values()))
    X = pd.DataFrame(values, columns=transformer.get_feature_names_out(), copy=False)
    return X, np.repeat(list(rows), cropper.n_crops)


def _overrides_transform(worker: SteerableStatsTransformer) -> bool:
    return type(worker).transform is not SteerableStatsTransformer.transform


def _find_ours(transformer: BaseEstimator) -> list[SteerableStatsTransformer]:
    """List each `SteerableStatsTransformer` that is this one, or is inside it as in a Pipeline."""
    parts = transformer.get_params().values() if hasattr(transformer, "get_params") else ()
    return [part for part in (transformer, *parts) if isinstance(part, SteerableStatsTransformer)]


def _find_color(transformer: BaseEstimator, color: Color) -> Color:
    colors = [check_color(color), *(part.color for part in _find_ours(transformer))]
    return next(filter(None, colors), False)


def _transform_crops(
    transformer: BaseEstimator, crops: list[np.ndarray], names: list[str]
) -> list[np.ndarray]:
    try:
        values = transformer.transform(stack_images([crop for own in crops for crop in own]))
    except ValueError as error:
        raise ValueError(f"The crops of {names[0]} cannot be measured: {error}") from error
    return np.split(np.asarray(values), len(crops))


def extract_image_statistics(
    images: Images,
    transformer: SteerableStatsTransformer | None = None,
    *,
    color: Color = False,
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
    color : bool or "bands", default=False
        As in `extract_crop_statistics`.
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
        Its index gives the position of each row's image in ``images``. If that is a Series or a
        DataFrame, the index gives the image's label instead.

    See Also
    --------
    sktexstats.extract_crop_statistics : Measure crops of many images, for the selectors.
    sktexstats.SteerableStatsTransformer : Measure images, in a Pipeline.

    Examples
    --------
    >>> from sktexstats import extract_image_statistics
    >>> from sktexstats.datasets import load_sample_textures
    >>> extract_image_statistics(load_sample_textures().filenames).shape
    (3, 150)
    """
    skipping = Skipping.from_policies(on_error, on_error)
    n_jobs = getattr(transformer, "n_jobs", None) if n_jobs is None else n_jobs
    worker = worker_transformer(transformer, device, color)
    sources = list_sources(images, worker.color)
    job = fit_worker(worker, sources, skipping.errors)._meter().job(skipping, check_scale)
    if _overrides_transform(worker):
        job = job._replace(measure=lambda images, _: list(worker.transform(images)))
    rows = stream(job, sources, n_jobs=n_jobs, verbose=verbose, memory=memory)
    table = pd.DataFrame(np.stack(list(rows.values())), list(rows), worker.get_feature_names_out())
    return _with_index_of(images, list(rows), table)


def worker_transformer(
    transformer: SteerableStatsTransformer | None,
    device: Device,
    color: Color = False,
    statistics: str = "brown",
) -> SteerableStatsTransformer:
    """Return a checked, quiet and serial copy of a transformer, for use inside a task."""
    if transformer is None:
        transformer = SteerableStatsTransformer(statistics)
    elif not isinstance(transformer, SteerableStatsTransformer):
        raise ValueError(f"transformer must be a SteerableStatsTransformer; got {transformer!r}.")
    worker = clone(transformer).set_params(n_jobs=1, verbose=0).set_output(transform="default")
    if device != "auto":
        worker.set_params(device=device)
    if check_color(color):
        worker.set_params(color=color)
    worker._meter(fitted=False)
    return worker


def fit_worker(
    worker: SteerableStatsTransformer, sources: list[Source], skip: bool, size: int | None = None
) -> SteerableStatsTransformer:
    """Fit to whole images, or to crops of one size.

    Where bad images are skipped, the first may be one, so the commonest of a few shapes is taken.
    """
    if worker.color != "bands" and size is not None:
        return worker._learn_shape((size, size, 3), "A crop")
    if not worker._needs_fit():
        return worker
    meter = worker._meter(fitted=False)

    def shape_of(source: Source) -> tuple[int, ...]:
        shape = meter.read(source).shape
        if size is not None:
            return size, size, shape[2]
        meter.check_shape(shape, source.name)
        return (
            shape if worker.pooling is not None else (*[2 ** (worker.n_scales + 2)] * 2, shape[2])
        )

    shapes: Counter[tuple[int, ...]] = Counter()
    for source in sources if skip else ():
        with suppress(OSError, ValueError, MemoryError):
            shapes[shape_of(source)] += 1
        if shapes.total() == _N_SHAPES_SAMPLED:
            break
    shape = shapes.most_common(1)[0][0] if shapes else shape_of(sources[0])
    return worker._learn_shape(shape, "A crop" if size else sources[0].name)
