"""Synthesis by matching any subset of a statistic set."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sktexstats._utils import (
    Device,
    Names,
    Seed,
    check_int,
    check_real,
    draw_seeds,
    resolve_device,
    run_tasks,
)
from sktexstats.images import Color, ImageLike, Images, Source
from sktexstats.pyramid import check_image_size
from sktexstats.statistics import Pooling, SteerableStatsTransformer, TextureStatistics

from ._base import BaseSynthesizer, content_key, gather_images, number_repeats
from ._matching import Stops
from ._requests import Request, as_target, list_targets, read_request
from ._result import SynthesisResult, make_recipe
from ._sampling import draw_samples

_MEASURING = (
    "statistics",
    "n_scales",
    "n_orientations",
    "neighborhood_width",
    "color",
    "boundary",
    "pooling",
)
# Small windows hold few samples for so many statistics, and cannot be matched as closely.
_AUTO_STOPS = {"whole": Stops(1000, 0.03), "pooled": Stops(100, 0.4, min_iter=40)}


class StatisticsSynthesizer(BaseSynthesizer):
    """Synthesize images whose chosen statistics match those of an image, or a row of numbers.

    Noise is optimised by L-BFGS, through the functions that `SteerableStatsTransformer` uses.
    Weights need no tuning. Statistics that are left out play no part, in the start or in the
    steps, so the result shows what the chosen ones capture. See :ref:`synthesis`.

    Parameters
    ----------
    statistics : str, default="portilla_simoncelli"
        The set of statistics, as in `SteerableStatsTransformer`.
    include, exclude : str or collection of str, default=None
        Columns, groups, orders or channels to match and to leave out, such as a Pipeline's
        ``get_feature_names_out()``. Under pooling they apply in every window.
    color : bool or "bands", default=False
        Whether to match RGB, or every band, as `SteerableStatsTransformer` measures them.
    boundary : {"auto", "wrap", "zero", "reflect"}, default="auto"
        How the target, and so the output, is measured; see :ref:`boundary`. With ``"reflect"``, a
        photograph's seam does not become texture. With ``"wrap"``, the output tiles.
    pooling : GridPooling or GazePooling, default=None
        Match the statistics in each window. `GazePooling` also keeps the fovea's pixels, and
        gives a "mongrel".
    output_shape : int or tuple of int, default=None
        A side, or (height, width). None keeps an image's shape, as pooling requires.
    initial_image : "white", array, Pillow image or path, default=None
        None starts from noise, which for an image and a whole set has the image's spectrum, and so
        tells more than the statistics do. ``"white"`` starts from white noise. An image is the
        start itself, for every sample, and sets the output's shape.
    max_iter : int or "auto", default="auto"
        Most steps to take. ``"auto"`` is 1,000, or 100 with pooling.
    tol : float or "auto", default="auto"
        Stop once no group of statistics, and no window, has a greater relative error; see
        :ref:`stopping`. Stopping short of it gives a ``ConvergenceWarning``. ``"auto"`` is 0.03.
        With pooling it is 0.4, and as that is loose, a run takes at least 40 steps.
    n_scales, n_orientations, neighborhood_width
        As in `SteerableStatsTransformer`.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the noise, together with each target's content.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA when there is one, else the CPU.
    n_jobs : int, default=None
        Number of joblib workers, each with its own images.
    verbose : int, default=0
        Show a progress bar if positive.

    See Also
    --------
    phase_scramble : Noise with the same spectrum.
    HeegerBergenSynthesizer : Much faster, and matches only histograms.

    Examples
    --------
    >>> from sktexstats import StatisticsSynthesizer
    >>> from sktexstats.datasets import load_sample_textures
    >>> gravel = load_sample_textures().images[2, :128, :128]
    >>> synthesizer = StatisticsSynthesizer(exclude="phase_correlation", tol=0.01, random_state=0)
    >>> result = synthesizer.synthesize(gravel)
    >>> result.image.shape, result.converged
    ((128, 128), True)
    """

    def __init__(
        self,
        statistics: str = "portilla_simoncelli",
        *,
        include: Names | None = None,
        exclude: Names | None = None,
        color: Color = False,
        boundary: str = "auto",
        pooling: Pooling | None = None,
        output_shape: int | Sequence[int] | None = None,
        initial_image: ImageLike | None = None,
        max_iter: int | str = "auto",
        tol: float | str = "auto",
        n_scales: int = 4,
        n_orientations: int = 4,
        neighborhood_width: int = 7,
        random_state: Seed = None,
        device: Device = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.statistics = statistics
        self.include = include
        self.exclude = exclude
        self.color = color
        self.boundary = boundary
        self.pooling = pooling
        self.output_shape = output_shape
        self.initial_image = initial_image
        self.max_iter = max_iter
        self.tol = tol
        self.n_scales = n_scales
        self.n_orientations = n_orientations
        self.neighborhood_width = neighborhood_width
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose

    def transform(self, X: Images | pd.DataFrame) -> np.ndarray | list[np.ndarray]:
        """Synthesize one image for each target. Each repeat of a target gives a further sample.

        Parameters
        ----------
        X : DataFrame, array, tensor, or sequence of arrays, Pillow images, paths or Series
            Rows of statistics, or images; see :ref:`images`.

        Returns
        -------
        ndarray of shape (n_images, h, w) or (n_images, h, w, channels)
            A list if the outputs differ in size.
        """
        return gather_images([result.image for result in self._run(self._list_targets(X), 1)])

    def synthesize(self, image: ImageLike | pd.Series) -> SynthesisResult:
        """Synthesize one image, and report how well it matches.

        Parameters
        ----------
        image : array, tensor, Pillow image, path or Series
            The target. A Series holds some or all statistics by name, as a row from a
            `SteerableStatsTransformer` with the same settings does, and needs ``output_shape``.

        Returns
        -------
        SynthesisResult
        """
        return self._run([as_target(image)], 1)[0]

    def sample(self, target: ImageLike | pd.Series, n_samples: int) -> list[SynthesisResult]:
        """Synthesize distinct samples of one target, in batches, which is faster than in turn.

        Parameters
        ----------
        target : array, tensor, Pillow image, path or Series
            As in `synthesize`.
        n_samples : int
            How many.

        Returns
        -------
        list of SynthesisResult
        """
        return self._run([as_target(target)], check_int("n_samples", n_samples, 1))

    def _list_targets(self, X: Images | pd.DataFrame) -> list[Source]:
        return list_targets(X, self.color)

    def _check_parameters(self) -> None:
        self._check_stops()
        resolve_device(self.device)
        self._make_meter()
        if (shape := self._check_output_shape()) is not None:
            check_image_size(shape, self.n_scales, "output_shape")

    def _make_meter(self, **selection: Any) -> TextureStatistics:
        selection = selection or {"include": self.include, "exclude": self.exclude}
        return TextureStatistics(**self._measuring(), **selection)

    def _make_transformer(self) -> SteerableStatsTransformer:
        """Return what measures the whole set as this synthesizer does."""
        return SteerableStatsTransformer(**self._measuring(), device=self.device)

    def _measuring(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _MEASURING}

    def _check_stops(self) -> Stops:
        max_iter, tol, min_iter = _AUTO_STOPS["whole" if self.pooling is None else "pooled"]
        if self.max_iter != "auto":
            max_iter = check_int("max_iter, if not 'auto',", self.max_iter, 0)
        if self.tol != "auto":
            tol, min_iter = check_real("tol, if not 'auto',", self.tol, 0), 0
        return Stops(max_iter, tol, min_iter)

    @property
    def _starts_white(self) -> bool:
        return isinstance(self.initial_image, str) and self.initial_image == "white"

    def _read(self, source: Source) -> Request:
        initial = None if self._starts_white else self.initial_image
        return read_request(source, self._make_meter, self._check_output_shape(), initial)

    def _run(self, sources: list[Source], n_samples: int) -> list[SynthesisResult]:
        self._check_parameters()
        alone = len(sources) == 1
        # This also makes a bad target fail before minutes are spent on others.
        keys = [0] if alone else [content_key(self._read(source).content) for source in sources]
        (seed,) = draw_seeds(self.random_state, 1)
        if isinstance(self.random_state, Integral):  # Any other kind could not be recorded.
            seed = int(self.random_state)
        by_source = run_tasks(
            [
                partial(self._sample, source, seed, range(first, first + n_samples), alone)
                for source, first in zip(sources, number_repeats(keys), strict=True)
            ],
            n_jobs=self.n_jobs,
            verbose=0 if alone else self.verbose,
            description="Synthesizing",
            unit="image",
        )
        results = [result for samples in by_source for result in samples]
        names = [f"Sample {i + 1}" for i in range(n_samples)] if n_samples > 1 else None
        _warn_of_misses(results, names or [one.name for one in sources], self._check_stops().tol)
        return results

    def _sample(
        self, source: Source, seed: int, samples: range, show_steps: bool
    ) -> list[SynthesisResult]:
        request, device = self._read(source), resolve_device(self.device)
        return draw_samples(
            request,
            seed,
            samples,
            self._check_stops(),
            device=device,
            starts_white=self._starts_white,
            recipe=make_recipe(self, seed, request, device),
            verbose=bool(self.verbose and show_steps),
        )


def _warn_of_misses(results: list[SynthesisResult], names: list[str], tol: float) -> None:
    missed = [pair for pair in zip(names, results, strict=True) if not pair[1].converged]
    if not missed:
        return
    reports = [
        f"{name} {'stalled' if one.stalled else 'stopped'} at {one.error:.2g} after "
        f"{one.n_iter} steps, worst in "
        f"{'a window' if one.error > one.group_errors.max() else one.group_errors.idxmax()}"
        for name, one in missed[:10]
    ]
    advice = "Raise max_iter or tol."
    if all(result.stalled for _, result in missed):
        advice = "It no longer improved; raise tol, or try another random_state."
    warnings.warn(
        f"Synthesis did not reach a relative error of tol={tol:g}: {'; '.join(reports)}. {advice}",
        ConvergenceWarning,
        stacklevel=4,
    )
