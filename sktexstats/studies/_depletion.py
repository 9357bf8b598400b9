"""StatTexNet's validation: first-order statistics must rise once textures hold nothing else."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from sktexstats._utils import Device, Memory, Seed, check_int, draw_seeds
from sktexstats.images import Color, Images, list_sources
from sktexstats.selection import ContrastiveStatSelector
from sktexstats.statistics import SteerableStatsTransformer, worker_transformer
from sktexstats.synthesis import HeegerBergenSynthesizer

from ._intervals import ORDERINGS
from ._ranking import RankingResult, Study

_TOP = 15
_N_LISTED = 10
_N_EXAMPLES = 6


@dataclass(frozen=True, repr=False)
class DepletionResult:
    """The result of `~sktexstats.studies.depletion_study`."""

    summary: pd.DataFrame
    """The paper's Table 1: first-order statistics' ``top15_percent``, ``median_rank`` and
    ``mean_rank``, averaged over the runs. The index is ordering and metric, and the columns are
    ``original`` and ``depleted``."""
    spread: pd.DataFrame
    """The standard deviation of each entry of `summary` over the runs."""
    group_ranks: pd.DataFrame
    """Each group's mean rank, by ordering and group, in both conditions."""
    most_important: pd.DataFrame
    """The paper's Table 2: the ten best statistics of the originals, by Shapley rank."""
    least_important: pd.DataFrame
    """The paper's Table 3: the ten worst."""
    original: RankingResult
    """Everything about the original images."""
    depleted: RankingResult
    """Everything about the depleted images."""
    skipped: list[str]
    """The names of the images that were too small, unreadable or on another scale."""
    examples: list[tuple[np.ndarray, np.ndarray]]
    """A few originals, each with its depleted copy."""

    def __repr__(self) -> str:
        return f"DepletionResult, with {len(self.skipped)} images skipped\n{self.summary.round(1)}"


def depletion_study(
    images: Images,
    *,
    n_runs: int = 10,
    transformer: SteerableStatsTransformer | None = None,
    color: Color = False,
    selector: ContrastiveStatSelector | None = None,
    size: int = 128,
    check_scale: bool = True,
    depleted_size: int | None = None,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> DepletionResult:
    """Rank statistics on images, and again on their Heeger-Bergen syntheses.

    The syntheses keep only first-order statistics, so those should rise in the ranking. Originals
    are cropped whole. Images are streamed, and no synthesis is kept but a few examples.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        One texture each; see :ref:`images`.
    n_runs, transformer, color, selector, size, check_scale
        As in `ranking_study`. The set must be ``"brown"`` or ``"brown_normalized"``.
    depleted_size : int, default=None
        The central square of this side is depleted, or all of a side that is shorter. None means
        twice ``size``. Like an image, it needs 1.37 times ``size``.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the syntheses, the flips and the nets.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    DepletionResult

    See Also
    --------
    sktexstats.studies.ranking_study : Both rankings, with intervals, from images.
    sktexstats.HeegerBergenSynthesizer : Match histograms alone.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.studies import depletion_study
    >>> result = depletion_study(make_textures(6, random_state=0), n_runs=1, random_state=0)
    >>> result.summary.loc["weight"].index.tolist()
    ['top15_percent', 'median_rank', 'mean_rank']
    """
    study_seed, noise_seed = draw_seeds(random_state, 2)
    worker = worker_transformer(transformer, device, color)
    study = Study(worker, selector, n_runs, size, study_seed, device, n_jobs, memory, verbose)
    orders = SteerableStatsTransformer(worker.statistics).get_feature_info()["order"]
    if "first" not in orders.to_numpy():
        raise ValueError(
            f"statistics={worker.statistics!r} has no first-order columns to follow. "
            "Use 'brown' or 'brown_normalized'."
        )
    side = (
        2 * size if depleted_size is None else check_int("depleted_size", depleted_size, size + 1)
    )
    synthesizer = HeegerBergenSynthesizer(
        n_scales=worker.n_scales,
        n_orientations=worker.n_orientations,
        color=worker.color,
        random_state=noise_seed,
        device=worker.device,
        n_jobs=1,
    )
    sources = list_sources(images, worker.color)
    measured = [study.measure(sources, None, check_scale)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipped ")  # Mostly the same images as above.
        measured.append(study.measure(sources, partial(_deplete, synthesizer, side), False))
    used = np.intersect1d(measured[0][1], measured[1][1])
    if lost := [sources[index].name for index in np.setdiff1d(measured[0][1], used)]:
        warnings.warn(f"Skipped what cannot be depleted: {', '.join(lost)}", stacklevel=2)
    original, depleted = (
        study.rank(X[np.isin(y, used)].reset_index(drop=True), y[np.isin(y, used)])
        for X, y in measured
    )

    conditions = {"original": original, "depleted": depleted}
    by_run = pd.DataFrame({name: _first_order_metrics(one) for name, one in conditions.items()})
    by_metric = by_run.groupby(["ordering", "metric"], sort=False)
    listed = original.ranking[["group", "shapley_rank", "shapley_rank_std"]]
    shown = np.unique(used[np.linspace(0, len(used) - 1, _N_EXAMPLES).astype(int)])
    centers = [central_square(worker._meter().read(sources[index]), side) for index in shown]
    return DepletionResult(
        summary=by_metric.mean(),
        spread=by_metric.std(ddof=0),
        group_ranks=pd.DataFrame({name: _group_ranks(one) for name, one in conditions.items()}),
        most_important=listed.head(_N_LISTED),
        least_important=listed.tail(_N_LISTED),
        original=original,
        depleted=depleted,
        skipped=[sources[index].name for index in np.setdiff1d(np.arange(len(sources)), used)],
        examples=list(zip(centers, synthesizer.transform(centers), strict=True)),
    )


def central_square(image: np.ndarray, side: int) -> np.ndarray:
    top, left = (max(length - side, 0) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side]


def _deplete(synthesizer: HeegerBergenSynthesizer, side: int, image: np.ndarray) -> np.ndarray:
    return synthesizer.transform([central_square(image, side)])[0]


def _first_order_metrics(result: RankingResult) -> pd.Series:
    ranks = result.run_ranks[result.ranking.index[result.ranking["order"] == "first"]]
    metrics = {
        f"top{_TOP}_percent": (ranks <= _TOP).sum(axis=1) * 100 / _TOP,
        "median_rank": ranks.median(axis=1),
        "mean_rank": ranks.mean(axis=1),
    }
    return pd.DataFrame(metrics).rename_axis(columns="metric").stack()


def _group_ranks(result: RankingResult) -> pd.Series:
    ranks = result.group_ranks.sort_index()
    return pd.concat({name: ranks[f"{name}_rank"] for name in ORDERINGS}, names=["ordering"])
