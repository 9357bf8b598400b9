"""Ranking the statistics of a set of images, by weight and by Shapley value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from sktexstats._utils import Device, Execution, Memory, Seed, check_int, draw_seeds
from sktexstats.images import Color, Cropper, Crops, Images, Skipping
from sktexstats.selection import ContrastiveStatSelector, ShapRanker
from sktexstats.statistics import SteerableStatsTransformer, measure_crops, worker_transformer

from ._intervals import ORDERINGS, find_intervals, find_mean_intervals, rank_halves


@dataclass(frozen=True, repr=False)
class RankingResult:
    """The result of `~sktexstats.studies.ranking_study`."""

    ranking: pd.DataFrame
    """A row a statistic, best Shapley rank first: its ``group``, ``order``, ``scale`` and
    ``orientation``; ``weight_rank`` and ``shapley_rank``, averaged over the runs; their standard
    deviations, ``weight_rank_std`` and ``shapley_rank_std``, over
    those runs; the importances, ``weight`` and ``shapley``; and the ranks' 90% :ref:`intervals
    <intervals>`, ``weight_rank_low``, ``weight_rank_high``, ``shapley_rank_low`` and
    ``shapley_rank_high``. In colour, ``channel`` and ``second_channel`` follow."""
    run_ranks: pd.DataFrame
    """A row an ordering and run, and a column a statistic."""
    X: pd.DataFrame
    """The statistics of the crops."""
    y: np.ndarray
    """The position of each crop's image among the images, from 0."""
    selector: ContrastiveStatSelector
    """The fitted selector."""
    resample_ranks: pd.DataFrame | None = None
    """A row an ordering and resample, and a column a statistic; None with ``n_resamples=0``."""
    descriptions: pd.Series | None = None
    """What each statistic means, by name."""
    cropping: tuple[int, int | None, Color] | None = None
    """The crops' size, the seed of their flips, and their colour."""

    @property
    def group_ranks(self) -> pd.DataFrame:
        """Each group's mean rank under both orderings, best Shapley rank first."""
        ranks = self.ranking.groupby("group")[[f"{name}_rank" for name in ORDERINGS]].mean()
        return ranks.sort_values("shapley_rank")

    @property
    def group_intervals(self) -> pd.DataFrame:
        """`group_ranks`, with the 90% intervals of those means."""
        ranks, halves = self.group_ranks, self._resamples().T.groupby(self.ranking["group"]).mean()
        return ranks.join(find_mean_intervals(ranks, halves.T, len(self.ranking)))

    def _resamples(self) -> pd.DataFrame:
        if self.resample_ranks is None:
            raise ValueError(
                "This ranking has no intervals. Run it with n_resamples of 20 or more."
            )
        return self.resample_ranks

    def crops(
        self, images: Images, preprocess: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> Sequence[np.ndarray]:
        """Return the crop behind each row of `X`, for `~sktexstats.plotting.plot_extremes`.

        Parameters
        ----------
        images, preprocess
            As the study got them. An image is read each time that one of its crops is indexed.
        """
        if self.cropping is None:
            raise ValueError("This result is from a release that kept no record of its crops.")
        size, flip_seed, color = self.cropping
        return Crops(images, self.y, Cropper(size, 5, flip_seed, preprocess), color)

    def __repr__(self) -> str:
        groups = self.group_ranks if self.resample_ranks is None else self.group_intervals
        return f"RankingResult for {len(np.unique(self.y))} images\n{groups.round(1).to_string()}"


def ranking_study(
    images: Images,
    *,
    transformer: SteerableStatsTransformer | None = None,
    color: Color = False,
    selector: ContrastiveStatSelector | None = None,
    n_runs: int = 10,
    n_resamples: int = 20,
    size: int = 128,
    check_scale: bool = True,
    preprocess: Callable[[np.ndarray], np.ndarray] | None = None,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> RankingResult:
    """Rank statistics as StatTexNet does: five crops an image, a net, and two orderings.

    Images that are unreadable, or so small that their crops would be near copies, are skipped with
    a warning.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        One texture each; see :ref:`images`. Files are streamed.
    transformer : SteerableStatsTransformer, default=None
        None measures the ``"brown"`` set.
    color : bool or "bands", default=False
        As in `~sktexstats.extract_crop_statistics`.
    selector : ContrastiveStatSelector, default=None
        The net's settings, such as ``ContrastiveStatSelector(dropout=0)``. The study sets its
        runs, seed and workers.
    n_runs : int, default=10
        Number of nets whose ranks are averaged.
    n_resamples : int, default=20
        Number of random halves of the images that are ranked for the :ref:`intervals <intervals>`:
        at least 20, or 0 for none.
    size : int, default=128
        Side of a crop. A square image needs 1.37 times that.
    check_scale : bool, default=True
        Whether to name and leave out images on another scale than most; see :ref:`scales`.
    preprocess : callable, default=None
        Applied to each image before it is cropped.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the flips and the nets.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    RankingResult

    See Also
    --------
    sktexstats.plotting.plot_group_ranks : All ranks, by group.
    sktexstats.plotting.plot_extremes : The images that score lowest and highest.
    sktexstats.studies.smallest_matching_set : The fewest statistics that do as well as all.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.studies import ranking_study
    >>> result = ranking_study(make_textures(12, random_state=0), n_runs=1, random_state=0)
    >>> result.ranking.shape, result.group_ranks.shape
    ((150, 14), (9, 2))
    """
    worker = worker_transformer(transformer, device, color)
    study = Study(worker, selector, n_runs, size, random_state, device, n_jobs, memory, verbose)
    if check_int("n_resamples", n_resamples, 0):
        check_int("n_resamples, if not 0,", n_resamples, 20)
    return study.rank(*study.measure(images, preprocess, check_scale), n_resamples)


class Study:
    """The checked settings of a ranking, and its two steps."""

    def __init__(
        self,
        worker: SteerableStatsTransformer,
        selector: ContrastiveStatSelector | None,
        n_runs: int,
        size: int,
        random_state: Seed,
        device: Device,
        n_jobs: int | None,
        memory: Memory,
        verbose: int,
    ) -> None:
        crop_seed, net_seed = draw_seeds(random_state, 2)
        self.shared: Execution = {"n_jobs": n_jobs, "memory": memory, "verbose": verbose}
        if not isinstance(selector, ContrastiveStatSelector | None):
            raise ValueError(f"selector must be a ContrastiveStatSelector; got {selector!r}.")
        self.net = ContrastiveStatSelector() if selector is None else clone(selector)
        self.net.set_params(
            n_runs=check_int("n_runs", n_runs, 1), random_state=net_seed, **self.shared
        )
        if device != "auto":
            self.net.set_params(device=device)
        self.net._check_settings(1, 2)  # A bad setting must fail before the images are measured.
        self.worker = worker
        self.cropper = Cropper.from_parameters(size, "five", True, crop_seed)

    def measure(
        self,
        images: Images,
        preprocess: Callable[[np.ndarray], np.ndarray] | None,
        check_scale: bool,
    ) -> tuple[pd.DataFrame, np.ndarray]:
        cropper = self.cropper._replace(
            preprocess=preprocess, check_scale=check_scale, distinct=True
        )
        skipping = Skipping.from_policies("skip", "skip")
        return measure_crops(images, self.worker, cropper, skipping, **self.shared)

    def rank(self, X: pd.DataFrame, y: np.ndarray, n_resamples: int = 0) -> RankingResult:
        if y[0] == y[-1]:
            raise ValueError("Ranking needs at least two usable images; there is one.")
        net = clone(self.net).fit(X, y)
        ranker = ShapRanker(net, prefit=True, random_state=net.random_state, n_jobs=net.n_jobs).fit(
            X, y
        )

        fitted = dict(zip(ORDERINGS, (net, ranker), strict=True))
        info = self.worker.get_feature_info()
        ranking = info.filter(["group", "order", "scale", "orientation", "region"]).assign(
            **{f"{name}_rank": one.run_rankings_.mean(0) for name, one in fitted.items()},
            **{f"{name}_rank_std": one.run_rankings_.std(0) for name, one in fitted.items()},
            **{name: one.feature_importances_ for name, one in fitted.items()},
        )
        halves = rank_halves(self.net, X, y, n_resamples) if n_resamples else None
        if halves is not None:
            ranking = ranking.join(find_intervals(ranking, halves, len(ranking)))
        ranking = ranking.join(info[["channel", "second_channel"] if self.worker.color else []])
        ranking = ranking.sort_values(["shapley_rank", "weight_rank"])
        run_ranks = pd.concat(
            {
                name: pd.DataFrame(one.run_rankings_, columns=info.index)
                for name, one in fitted.items()
            },
            names=["ordering", "run"],
        )
        cropping = self.cropper.size, self.cropper.flip_seed, self.worker.color
        return RankingResult(ranking, run_ranks, X, y, net, halves, info["description"], cropping)
