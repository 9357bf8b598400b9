"""Optimising a batch of images until their statistics match a target's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import Shape, hold_heap
from sktexstats.statistics import TextureStatistics

from ._judge import Judge
from ._lbfgs import Descent
from ._loss import CornerGuard, WhitenedLoss
from ._noise import Noise, Start
from ._target import Target

_PROBE_CONTRAST = 0.12
_STAND_IN_STEPS = 15
_N_HOLDS = 3
_GUARD_WEIGHT = 0.01
# A run has levelled off when its latest steps leave more than this share of its error.
_LEVEL = 0.88


class _Weights(NamedTuple):
    """How the loss is made up, beside its whitened distance."""

    n_probes: int
    least_spread: float
    groups: float
    """Of each group's own error, so that none lags behind."""
    windows: float
    published: float
    """Of the plain distance, in a set whose published units are balanced."""
    overshoot: float


_OF_IMAGE = _Weights(24, 0.003, 0.1, 0, 0, 1)
# No image need have a row's values, such as a mean's, so fine relations must not rule.
_OF_ROW = _Weights(32, 0.01, 0.003, 0, 100, 30)
_OF_WINDOWS = _Weights(16, 0.02, 0.1, 1, 0, 100)


class Stops(NamedTuple):
    max_iter: int
    tol: float
    min_iter: int = 0

    @property
    def patience(self) -> int:
        """The steps within which a run must improve. Who allows more is prepared to wait."""
        return min(max(self.max_iter // 40, 25), 100)


@dataclass
class Run:
    """One sample's progress."""

    image: Tensor
    errors: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    group_errors: list[float] = field(default_factory=list)
    stalled: bool = False


class Problem:
    """A target, an output's shape, and the loss that leads from noise to the target."""

    def __init__(
        self,
        meter: TextureStatistics,
        target: Target,
        shape: Shape,
        start: Start,
        rng: np.random.Generator,
    ) -> None:
        self._meter, self._target, image = meter, target, target.image
        self._weights = _OF_WINDOWS if target.regions else _OF_ROW if image is None else _OF_IMAGE
        tiles = meter._boundary(target.table) == "wrap"
        self.noise = Noise(target, shape, start, tiles)
        judge = Judge(meter, target, shape)
        self._measure, self._matched, self.errors = judge.measure, judge.matched, judge.errors
        own_shape = shape if image is None else (image.shape[1], image.shape[2])
        weights, wanted = self._weights, target.values
        self._error_weights = wanted.new_tensor(
            [weights.groups * len(wanted)] * len(self.errors.groups)
            + [weights.windows] * len(wanted)
        )
        self._guard = self._published = None
        if weights.published and target.table.balanced:
            self._published = (
                self._matched * weights.published**0.5 / wanted.norm().clamp_min(1e-30)
            )
        self._holds: list[Tensor] = []
        if image is None:  # A row has no image to probe, so a rough synthesis stands in.
            image = self.noise.start(rng).clamp(*target.bounds)
            self._weigh(image, self.noise, rng)
            image = self.solve([image], Stops(_STAND_IN_STEPS, 0))[0].image
        elif start == "spectral":
            self._guard = CornerGuard(image, shape)
        probes = self.noise if shape == own_shape else Noise(target, own_shape, start, tiles)
        self._weigh(image, probes, rng)

    def _weigh(self, image: Tensor, noise: Noise, rng: np.random.Generator) -> None:
        """Weigh the statistics by how noise of the steps' kind on this image moves them."""
        meter, target = self._meter, self._target
        # The sets of statistics that move together grow with the number of orientations.
        count = self._weights.n_probes * max(target.table.n_orientations, 4) // 4
        batch_size = meter.best_batch_size(image.shape, image.dtype, image.device)
        sizes = (min(batch_size, count - done) for done in range(0, count, batch_size))
        probed = [self._measure(image + _PROBE_CONTRAST * noise.draw(rng, n)) for n in sizes]
        own = target.values if image is target.image else self._measure(image[None])
        moves, least = torch.cat(probed) - own, self._weights.least_spread
        self._distance = WhitenedLoss(target.values, moves, self._matched, target.table, least)

    def _judge(self, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each image's loss, its squared errors, and the loss's gradient by its values.

        The errors are those of the groups, and then of the regions.
        """
        losses, gradients = self._distance(values)
        squares, slopes = self.errors.squares(values)
        losses = losses.addmv(squares.log1p(), self._error_weights)
        gradients.add_(slopes(self._error_weights / (1 + squares)))
        if self._published is not None:
            gaps = (values - self._target.values) * self._published
            losses = losses + gaps.square().sum((1, 2))
            gradients.addcmul_(gaps, self._published, value=2)
        return losses, squares, gradients

    def _clipped(self, points: Tensor) -> Tensor:
        return points.clamp_min(self._target.bounds[0]).clamp_max_(self._target.bounds[1])

    def _evaluate(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return each point's loss and squared errors as a row, and the losses' gradients."""
        # A point may overshoot the bounds, at a small price. Projecting it instead would bend the
        # steps out of the target's colours.
        images = self._clipped(points)
        values = self._measure(variables := images.detach().requires_grad_())
        if len(self._holds) < _N_HOLDS:  # Or each step's planes would page-fault anew.
            self._holds.append(hold_heap())
        losses, squares, by_value = self._judge(values.detach())
        (gradients,) = torch.autograd.grad(values, variables, by_value)
        if self._guard is not None:
            penalties, slopes = self._guard(images)
            weight = _GUARD_WEIGHT * len(self._target.values)
            losses, gradients = (
                losses.add(penalties, alpha=weight),
                gradients.add(slopes, alpha=weight),
            )
        excess, overshoot = (points - images).div_(self.noise.unit), self._weights.overshoot
        # Signs and products are several times faster than comparisons and masks.
        gradients.addcmul_(gradients, excess.sign().abs_(), value=-1)
        gradients.add_(excess / self.noise.unit, alpha=2 * overshoot / excess[0].numel())
        losses = losses.add(excess.square_().mean((1, 2, 3)), alpha=overshoot)
        return torch.column_stack([losses, squares]), gradients

    def solve(
        self,
        starts: Sequence[Tensor],
        stops: Stops,
        report: Callable[[list[Run]], None] = lambda runs: None,
    ) -> list[Run]:
        """Descend from each start. They share each measurement, and nothing else."""
        runs = [Run(self._clipped(start)) for start in starts]
        active = [(run, Descent(run.image, self.noise.precondition)) for run in runs]
        while active:
            figures, gradients = self._evaluate(torch.stack([one.trial for _, one in active]))
            products = torch.stack(
                [one.probe(g) for (_, one), g in zip(active, gradients, strict=True)]
            )
            # The step's one wait for the device.
            rows = torch.column_stack([figures, products]).cpu().numpy().astype(float)
            for (run, descent), row in zip(active, rows, strict=True):
                loss, errors = float(row[0]), np.sqrt(row[1 : figures.shape[1]])
                if descent.tell(loss, row[figures.shape[1] :]):
                    run.image = descent.point
                    run.group_errors = errors[: len(self.errors.groups)].tolist()
                    run.losses.append(loss)
                    run.errors.append(float(errors.max()))
                run.stalled = descent.is_stuck or _has_levelled_off(run, stops.patience)
            active = [(run, descent) for run, descent in active if _goes_on(run, stops)]
            report(runs)
        for run in runs:
            run.image = self._clipped(run.image)
        return runs


def _goes_on(run: Run, stops: Stops) -> bool:
    is_done = run.errors[-1] <= stops.tol and len(run.errors) > stops.min_iter
    return not (is_done or run.stalled) and len(run.errors) <= stops.max_iter


def _has_levelled_off(run: Run, patience: int) -> bool:
    """Whether the latest steps have gained little, in the error and in the loss, its square."""
    return len(run.errors) > patience and all(
        min(curve[-patience:]) > _LEVEL**power * min(curve[:-patience])
        for curve, power in ((run.errors, 1), (run.losses, 2))
    )
