"""From a request to its results: the target, the starts, their batches, and the progress bar."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm.auto import tqdm

from sktexstats._utils import plain_torch, steady_batches
from sktexstats.statistics import check_finite

from ._base import content_key, sample_rng
from ._matching import Problem, Run, Stops
from ._noise import Start
from ._requests import Request, digest
from ._result import SynthesisResult
from ._target import Target

# A share of the noise, added to a starting image that would give no gradient or no variety.
_NUDGE = 0.01
_LEAST_WITHIN_BOUNDS = 0.02


@plain_torch()
@steady_batches()
@torch.inference_mode(False)
@torch.enable_grad()
def draw_samples(
    request: Request,
    seed: int,
    samples: range,
    stops: Stops,
    *,
    device: torch.device,
    starts_white: bool,
    recipe: dict[str, Any],
    verbose: bool,
) -> list[SynthesisResult]:
    key, meter = content_key(request.content), request.meter
    shape = request.n_channels, *request.shape
    target = Target.of_content(meter, request.content, shape, device)
    check_finite(target.values.cpu().numpy(), request.source.name)
    initial = None if request.initial is None else _within_bounds(request.initial, target)
    kind = "white" if starts_white else _choose_start(request)
    # The probes' noise is a stream of its own, the same for every sample.
    problem = Problem(meter, target, request.shape, kind, sample_rng(seed, key, 0).spawn(1)[0])

    def start(sample: int) -> Tensor:
        noise = problem.noise.start(sample_rng(seed, key, sample))
        if initial is None:
            return noise
        is_nudged = sample > 0 or bool((initial == initial[:, :1, :1]).all())
        nudge = (noise - problem.noise.mean) * (_NUDGE * is_nudged)
        return problem.noise.with_fovea(initial + nudge)

    n_batches = math.ceil(len(samples) / meter.best_batch_size(shape, target.values.dtype, device))
    runs: list[Run] = []
    for batch in np.array_split(samples, n_batches):
        title = f"Samples {batch[0] + 1} to {batch[-1] + 1}" if samples[1:] else "Synthesizing"
        with tqdm(total=stops.max_iter, desc=title, unit="step", disable=not verbose) as bar:
            runs += problem.solve([*map(start, batch.tolist())], stops, partial(_show, bar, stops))
            bar.total = bar.n

    groups = pd.Index(problem.errors.groups, name="group")
    tensors = (run.image.movedim(0, -1) if meter.color else run.image[0] for run in runs)
    images = [tensor.cpu().numpy().copy() for tensor in tensors]
    return [
        SynthesisResult(
            image=image,
            error=run.errors[-1],
            converged=run.errors[-1] <= stops.tol,
            n_iter=len(run.errors) - 1,
            loss_curve=np.array(run.errors),
            group_errors=pd.Series(run.group_errors, groups, name="error"),
            stalled=run.stalled and run.errors[-1] > stops.tol,
            recipe={
                "sample": sample,
                "n_samples": len(samples),
                "image_sha256": digest(image),
                **recipe,
            },
            input_files=request.files,
            _goal=(meter, request.content, stops.tol),
        )
        for sample, run, image in zip(samples, runs, images, strict=True)
    ]


def _choose_start(request: Request) -> Start:
    """Tell no more than the chosen statistics do, unless they are a whole set."""
    meter, n_channels = request.meter, request.n_channels
    if meter.is_whole_set(n_channels):
        return "spectral" if request.is_image else "pink"
    is_filtered = any(column.scale is not None for column in meter.table(n_channels).columns)
    return "round" if is_filtered else "white"


def _within_bounds(initial: np.ndarray, target: Target) -> Tensor:
    image = target.values.new_tensor(initial)
    clipped = image.clamp(*target.bounds)
    if np.ptp(initial) and (clipped == image).float().mean() < _LEAST_WITHIN_BOUNDS:
        low, high = float(target.bounds[0].min()), float(target.bounds[1].max())
        raise ValueError(
            f"initial_image lies outside the output's range, {low:g} to {high:g}. "
            "Scale it to the target's units."
        )
    return clipped


def _show(bar: tqdm, stops: Stops, runs: list[Run]) -> None:
    error = max(run.errors[-1] for run in runs)
    bar.set_postfix_str(f"error {error:.4f}, tol {stops.tol:g}", refresh=False)
    bar.update(max(len(run.errors) for run in runs) - 1 - bar.n)
