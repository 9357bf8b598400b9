"""Synthesis by matching any subset of a statistic set."""

import warnings
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from sktexstats._utils import (
    Device,
    Seed,
    check_int,
    check_real,
    draw_seeds,
    plain_torch,
    resolve_device,
    run_tasks,
)
from sktexstats.images import Color, Images, Source, as_source, list_sources
from sktexstats.pyramid import check_image_size
from sktexstats.statistics import Pooling, TextureStatistics, check_finite

from ._base import BaseSynthesizer, gather_images, image_rng
from ._errors import group_errors
from ._matching import Problem

MAX_SYNTHESIS_PIXELS = 2048 * 2048
_MAX_POOLED_LOAD = 3 * MAX_SYNTHESIS_PIXELS
# Small windows hold few samples for so many statistics, and cannot be matched as closely.
_AUTO_STOPS = {"whole": (1000, 2e-3), "pooled": (100, 0.04)}


@dataclass(frozen=True)
class SynthesisResult:
    """The result of `~sktexstats.StatisticsSynthesizer.synthesize`."""

    image: np.ndarray = field(repr=False)
    """The synthesized image."""
    error: float
    """The relative error that remains, which ``tol`` bounds."""
    converged: bool
    """Whether the error reached ``tol``."""
    n_iter: int
    """The number of steps taken."""
    loss_curve: np.ndarray = field(repr=False)
    """The relative error at the start and after each step."""
    group_errors: pd.Series = field(repr=False)
    """For each chosen group, its Euclidean error over the length of its target."""


class StatisticsSynthesizer(BaseSynthesizer):
    """Synthesize images whose chosen statistics match a target's.

    An image of white noise is optimised by L-BFGS, through the functions that
    `SteerableStatsTransformer` uses. Statistics that are left out play no part, in the start or
    in the steps, so the result shows what the chosen ones capture. Weights need no tuning: each
    statistic counts by how far a little noise on the target moves it.

    Pixels stay in [0, 1], or in the target's range if that is wider. ``pixel_min`` and
    ``pixel_max``, where chosen, narrow those bounds and are not matched otherwise.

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
        How the target is measured; see :ref:`boundary`. With ``"reflect"``, the seam between a
        photograph's opposite edges does not become texture. Without pooling, the output of a set
        that wraps still tiles, so it cannot match as closely: set ``tol`` to about 0.03.
    pooling : GridPooling or GazePooling, default=None
        Match the statistics in each window. `GazePooling` also keeps the fovea's pixels, and
        gives a "mongrel".
    output_shape : int or tuple of int, default=None
        A side, or (height, width). None keeps each target's shape, as pooling requires.
    initial_image : array, Pillow image or path, default=None
        Start from this image instead of noise. It sets the output's shape.
    max_iter : int or "auto", default="auto"
        Most steps to take. ``"auto"`` is 1,000, or 100 with pooling.
    tol : float or "auto", default="auto"
        Stop at this relative error; ``"auto"`` is 0.002, or 0.04 with pooling. The error is the
        Euclidean distance to the target's statistics over their length, as plenoptic measures
        it. In the two Brown sets, whose groups differ widely in size, each group is first scaled
        to unit length. With pooling it is the median over the windows. Stopping short
        of ``tol`` gives a ``ConvergenceWarning``.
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
        include: Any = None,
        exclude: Any = None,
        color: Color = False,
        boundary: str = "auto",
        pooling: Pooling | None = None,
        output_shape: Any = None,
        initial_image: Any = None,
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

    def transform(self, X: Images) -> np.ndarray | list[np.ndarray]:
        """Synthesize one image for each target.

        Parameters
        ----------
        X : array, tensor, or sequence of arrays, Pillow images or paths
            The targets; see :ref:`images`.

        Returns
        -------
        ndarray of shape (n_images, h, w) or (n_images, h, w, channels)
            A list if the outputs differ in size.
        """
        return gather_images([result.image for result in self._synthesize_all(list_sources(X))])

    def synthesize(self, image: Any) -> SynthesisResult:
        """Synthesize one image, and report how well it matches.

        Parameters
        ----------
        image : array, tensor, Pillow image or path
            The target.

        Returns
        -------
        SynthesisResult
        """
        return self._synthesize_all([as_source(image)])[0]

    def _check_parameters(self, boundary: str | None = None) -> TextureStatistics:
        """Return the module that the parameters describe, if they are valid."""
        self._check_stops()
        resolve_device(self.device)
        module = TextureStatistics(
            self.statistics,
            n_scales=self.n_scales,
            n_orientations=self.n_orientations,
            neighborhood_width=self.neighborhood_width,
            color=self.color,
            boundary=boundary or self.boundary,
            pooling=self.pooling,
            include=self.include,
            exclude=self.exclude,
        )
        if (shape := self._check_output_shape()) is not None:
            check_image_size(shape, self.n_scales, "output_shape")
        return module

    def _output_boundary(self) -> str:
        """Under a set that wraps, the output has no seam for reflection to avoid, and tiles."""
        wraps = (
            TextureStatistics(self.statistics).table().boundary == "wrap" and self.pooling is None
        )
        return "wrap" if wraps and self.boundary == "reflect" else self.boundary

    def _check_stops(self) -> tuple[int, float]:
        max_iter, tol = _AUTO_STOPS["whole" if self.pooling is None else "pooled"]
        if self.max_iter != "auto":
            max_iter = check_int("max_iter, if not 'auto',", self.max_iter, 0)
        if self.tol != "auto":
            tol = check_real("tol, if not 'auto',", self.tol, 0)
        return max_iter, tol

    def _read(self, source: Source) -> tuple[np.ndarray, np.ndarray | None, tuple[int, int]]:
        """Return the target and any starting image, channels first, and the output's shape."""

        def read(image: Source) -> np.ndarray:
            pixels = np.atleast_3d(image.read(self.color))
            check_image_size(pixels.shape[:2], self.n_scales, image.name)
            return pixels.transpose(2, 0, 1).copy()

        target, start, shape = read(source), None, self._check_output_shape()
        size = target.shape[1], target.shape[2]
        if self.initial_image is not None:
            start = read(as_source(self.initial_image, "initial_image"))
            if len(start) != len(target):
                raise ValueError(f"initial_image has {len(start)} bands, not {len(target)}.")
            if shape not in (None, start.shape[1:]):
                raise ValueError(f"initial_image has the shape {start.shape[1:]}, not {shape}.")
            shape = start.shape[1], start.shape[2]
        shape = shape or size
        if self.pooling is not None and shape != size:
            raise ValueError(
                f"With pooling, output_shape must be that of {source.name}, {size}; got {shape}."
            )
        if max(target.size, len(target) * shape[0] * shape[1]) > MAX_SYNTHESIS_PIXELS:
            raise ValueError(
                f"{source.name} is {size} and its output {shape}; synthesis takes at most "
                f"{MAX_SYNTHESIS_PIXELS:,} pixels in each, over all channels. Crop or reduce it."
            )
        if self.pooling is not None:
            n_pooled = len(target) * sum(region.size for region in self.pooling.regions(size))
            if 2 * target.size + n_pooled > _MAX_POOLED_LOAD:
                raise ValueError(
                    f"The windows of {source.name} hold {n_pooled:,} pixels; with twice its own, "
                    f"synthesis takes at most {_MAX_POOLED_LOAD:,}. Reduce it, or their overlap."
                )
        return target, start, shape

    def _synthesize_all(self, sources: list[Source]) -> list[SynthesisResult]:
        self._check_parameters()
        for source in sources[1:]:  # A bad image must fail before minutes are spent on others.
            self._read(source)
        (seed,) = draw_seeds(self.random_state, 1)
        alone = len(sources) == 1
        results = run_tasks(
            [partial(self._synthesize_one, source, seed, alone) for source in sources],
            n_jobs=self.n_jobs,
            verbose=0 if alone else self.verbose,
            description="Synthesizing",
            unit="image",
        )
        missed = [
            f"{source.name} stopped at {result.error:.2g} after {result.n_iter} steps"
            for source, result in zip(sources, results, strict=True)
            if not result.converged
        ]
        if missed:
            warnings.warn(
                f"Synthesis did not reach a relative error of tol={self._check_stops()[1]:g}: "
                f"{'; '.join(missed[:10])}. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return results

    @plain_torch()
    @torch.inference_mode(False)
    @torch.enable_grad()
    def _synthesize_one(self, source: Source, seed: int, show_steps: bool) -> SynthesisResult:
        target, initial, shape = self._read(source)
        max_iter, tol = self._check_stops()
        rng = image_rng(seed, target)
        meters = self._check_parameters(), self._check_parameters(self._output_boundary())
        problem = Problem(*meters, target, resolve_device(self.device))
        check_finite(problem.values.cpu().numpy(), source.name)
        start = problem.noise(shape, rng)
        if initial is not None:
            # A flat image has no gradient to follow.
            nudge = 0.01 * (start - problem.mean) if not np.ptp(initial, axis=(1, 2)).any() else 0
            start = start.new_tensor(initial) + nudge

        errors = []
        steps = islice(problem.descend(start, rng), max_iter + 1)
        hidden = not (self.verbose and show_steps)
        with tqdm(total=max_iter, desc="Synthesizing", unit="step", disable=hidden) as bar:
            for step in steps:
                errors.append(step.error.item())
                bar.set_postfix_str(f"error {errors[-1]:.4f}, stops at {tol:g}", refresh=False)
                bar.update(len(errors) > 1)
                if errors[-1] <= tol:
                    bar.total = bar.n
                    break
        by_group = group_errors(
            step.values.cpu().numpy(),
            problem.values.cpu().numpy(),
            np.array([column.group for column in problem.table.columns]),
        )
        return SynthesisResult(
            image=(step.image.movedim(0, -1) if self.color else step.image[0]).cpu().numpy().copy(),
            error=errors[-1],
            converged=errors[-1] <= tol,
            n_iter=len(errors) - 1,
            loss_curve=np.array(errors),
            group_errors=by_group,
        )
