"""Herrera-Esposito et al.'s study: what higher-order statistics add to spectral ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import pearsonr
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sktexstats._utils import (
    Device,
    Execution,
    Memory,
    Names,
    Seed,
    as_names,
    check_choice,
    check_int,
    draw_seeds,
)
from sktexstats.images import Color, Images
from sktexstats.segmentation import (
    LinearObserver,
    NetObserver,
    Pairs,
    intrinsic_dimension,
    make_scene_pairs,
    make_texture_pairs,
    pair_angles,
)

from ._observing import ORDERS, Runner, Split, Task
from ._rescue import rescue_analysis

ANALYSES = ("families", "rescue", "pca", "nonlinear", "transfer")
_MIN_GROUPS = 4


@dataclass(frozen=True, repr=False)
class SegmentationResult:
    """The result of `~sktexstats.studies.segmentation_study`.

    An analysis that was not asked for leaves None. Accuracies are shares of test pairs, from 0
    to 1.
    """

    pairs: Pairs
    """The pairs that were studied."""
    accuracy: pd.DataFrame
    """Figures 3 and 4: ``statistics``, such as ``"pixel+spectral"``; ``split``; ``accuracy``."""
    angles: pd.DataFrame
    """Figure 2: each pair's angles, from `~sktexstats.segmentation.pair_angles`."""
    angle_correlation: pd.Series
    """Pearson's ``r`` between spectral and higher-order angles, its 95% interval from ``low`` to
    ``high``, and ``p``."""
    families: pd.DataFrame | None = None
    """Figure 6: each higher-order ``family`` in the ``condition`` ``"alone"``, ``"added"`` to the
    spectral statistics, or ``"removed"`` from the spectral and higher-order ones."""
    rescue: pd.DataFrame | None = None
    """For each pair, which of the spectral and higher-order observers got it right; whether only
    the second did (``rescued``); and whether a classifier foresaw that."""
    confusion: pd.DataFrame | None = None
    """Tables 1 and 2: that classifier's predictions against the observed outcome."""
    rescue_tests: pd.Series | None = None
    """The shares of rescued pairs, that classifier's accuracy, and exact McNemar and Fisher tests.
    Only Fisher's tests association."""
    pca: pd.DataFrame | None = None
    """Accuracy once spectral and higher-order statistics are each cut to one number of principal
    components, ``n_components``: the smaller of their intrinsic dimensions."""
    dimensions: pd.DataFrame | None = None
    """Each order's number of columns, and the principal components that explain 95% of the
    variance of its regions and of its pairs' differences."""
    nonlinear: pd.DataFrame | None = None
    """As `accuracy`, for `~sktexstats.segmentation.NetObserver`."""
    transfer: pd.DataFrame | None = None
    """Accuracy when trained on all pairs of one data set (``train``) and tested on the other."""

    @property
    def summary(self) -> pd.DataFrame:
        """The mean and standard deviation of `accuracy` over the splits."""
        return self.accuracy.groupby("statistics", sort=False)["accuracy"].agg(["mean", "std"])

    def tables(self) -> dict[str, pd.DataFrame | pd.Series]:
        """Return every table that the study made, by name."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: x for name, x in found.items() if isinstance(x, pd.DataFrame | pd.Series)}

    def __repr__(self) -> str:
        return f"SegmentationResult for {self.pairs}\n{self.summary.round(3)}"


def segmentation_study(
    images: Images | Pairs,
    segmentations: Sequence[ArrayLike] | np.ndarray | None = None,
    *,
    color: Color = False,
    analyses: Names = (),
    transfer: Pairs | None = None,
    n_splits: int = 20,
    check_scale: bool = True,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> SegmentationResult:
    """Test how well each order of statistics tells whether two regions belong together.

    Splits are by image: 80/20 for scenes and 50/50 for textures. Scaling, penalties and principal
    components are learned on the training side.

    Parameters
    ----------
    images : Pairs, array, tensor, or sequence of arrays, Pillow images or paths
        Scenes or textures, or pairs made from them already.
    segmentations : sequence of integer arrays, default=None
        A label image for each scene. None means that the images are textures.
    color : bool or "bands", default=False
        As in `~sktexstats.extract_crop_statistics`.
    analyses : str or collection of str, default=()
        What to run besides the seven combinations and the angles: any of ``"families"``,
        ``"rescue"``, ``"pca"``, ``"nonlinear"`` and ``"transfer"``, or ``"all"``.
    transfer : Pairs, default=None
        The pairs of a second data set. Giving them adds the ``"transfer"`` analysis.
    n_splits : int, default=20
        Number of random splits.
    check_scale : bool, default=True
        Whether to name and leave out scenes on another scale than most; see :ref:`scales`.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the pairs, the splits and the net.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    SegmentationResult

    See Also
    --------
    sktexstats.segmentation.make_scene_pairs : Pairs of segments from scenes.
    sktexstats.segmentation.make_texture_pairs : Pairs of patches from textures.
    sktexstats.plotting.plot_accuracy : Draw the accuracies.

    References
    ----------
    Herrera-Esposito, Gómez-Sena and Coen-Cagli (2021), "Redundancy between spectral and
    higher-order texture statistics for natural image segmentation", Vision Research.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.studies import segmentation_study
    >>> result = segmentation_study(make_textures(8, random_state=0), n_splits=1, random_state=0)
    >>> result.accuracy.columns.tolist(), len(result.accuracy)
    (['statistics', 'split', 'accuracy'], 7)
    """
    wanted = check_analyses(analyses, transfer is not None)
    check_int("n_splits", n_splits, 1)
    if not isinstance(transfer, Pairs | None):
        raise ValueError("transfer must be Pairs, from make_scene_pairs or make_texture_pairs.")
    pair_seed, seed = draw_seeds(random_state, 2)
    shared: Execution = {"n_jobs": n_jobs, "memory": memory, "verbose": verbose}
    if isinstance(images, Pairs):
        pairs = images
    elif segmentations is None:
        pairs = make_texture_pairs(
            images, color=color, random_state=pair_seed, device=device, **shared
        )
    else:
        pairs = make_scene_pairs(
            images, segmentations, color=color, check_scale=check_scale, device=device, **shared
        )
    _check_pairs(pairs, transfer)

    task, runner = Task.from_pairs(pairs), Runner(**shared)
    splits = task.random_splits(n_splits, 0.2 if pairs.size is None else 0.5, seed)
    linear = {name: (LinearObserver(), columns) for name, columns in task.combinations().items()}
    accuracy = runner.accuracy(task, linear, splits, "Observing")

    extras: dict[str, Any] = {}
    if "families" in wanted:
        extras["families"] = _families(task, runner, splits)
    if "rescue" in wanted:
        extras |= rescue_analysis(task, runner, seed)
    if "pca" in wanted:
        extras["pca"] = _matched_dimensions(task, runner, splits)
        extras["dimensions"] = _dimensions(pairs, task)
    if "nonlinear" in wanted:
        net = NetObserver(random_state=seed)
        nets = {name: (net, columns) for name, (_, columns) in linear.items()}
        extras["nonlinear"] = runner.accuracy(task, nets, splits, "Non-linear observer")
    if transfer is not None:
        extras["transfer"] = _transfer(pairs, transfer, linear, runner)

    angles = pair_angles(pairs)
    test = pearsonr(angles["spectral"], angles["higher"])
    correlation = pd.Series(
        [test.statistic, *test.confidence_interval(), test.pvalue],
        pd.Index(["r", "low", "high", "p"], name="measure"),
        name="value",
    )
    return SegmentationResult(pairs, accuracy, angles, correlation, **extras)


def check_analyses(analyses: Names, has_second_set: bool) -> set[str]:
    wanted = {check_choice("analyses", name, (*ANALYSES, "all")) for name in as_names(analyses)}
    if "transfer" in wanted and not has_second_set:
        raise ValueError("The transfer analysis needs a second data set; give it as transfer.")
    return set(ANALYSES) if "all" in wanted else wanted


def _check_pairs(pairs: Pairs, transfer: Pairs | None) -> None:
    if set(pairs.feature_info["order"]) != set(ORDERS):
        raise ValueError(
            "The study needs pixel, spectral and higher-order statistics. Make the pairs with "
            "statistics='herrera_esposito' or 'portilla_simoncelli'."
        )
    if len(np.unique(pairs.groups)) < _MIN_GROUPS:
        raise ValueError(
            f"Splitting needs at least {_MIN_GROUPS} usable scenes or {2 * _MIN_GROUPS} usable "
            f"textures; there are {pairs.regions['image'].nunique()}."
        )
    if transfer is not None and not transfer.feature_info.index.equals(pairs.feature_info.index):
        raise ValueError("transfer must have the same statistics as the pairs under study.")


def _families(task: Task, runner: Runner, splits: list[Split]) -> pd.DataFrame:
    models = {}
    for family in task.info["group"][task.info["order"] == "higher"].unique():
        for condition, columns in (
            ("alone", task.columns(include=family)),
            ("added", task.columns("spectral", include=family)),
            ("removed", task.columns("spectral+higher", exclude=family)),
        ):
            models[family, condition] = LinearObserver(), columns
    return runner.accuracy(task, models, splits, "Families", ("family", "condition"))


def _matched_dimensions(task: Task, runner: Runner, splits: list[Split]) -> pd.DataFrame:
    reduced = ("spectral", "higher")
    # Only this count comes from all the pairs. The components are fitted within each split.
    count = min(intrinsic_dimension(task.X[:, task.columns(order)]) for order in reduced)
    count = min(count, *(len(train) - 1 for train, _ in splits))
    reducer = make_pipeline(StandardScaler(), PCA(count, svd_solver="covariance_eigh"))
    models = {}
    for name, columns in task.combinations().items():
        orders = task.info["order"].to_numpy()[columns]
        steps = [(order, reducer, orders == order) for order in reduced if order in orders]
        projection = ColumnTransformer(steps, remainder="passthrough")
        models[name] = make_pipeline(projection, LinearObserver()), columns
    return runner.accuracy(task, models, splits, "Principal components").assign(n_components=count)


def _dimensions(pairs: Pairs, task: Task) -> pd.DataFrame:
    rows = {}
    for order in ORDERS:
        columns = task.columns(order)
        rows[order] = {
            "n_columns": columns.sum(),
            "regions": intrinsic_dimension(pairs.statistics.loc[:, columns]),
            "differences": intrinsic_dimension(task.X[:, columns]),
        }
    return pd.DataFrame(rows).T.rename_axis("order")


def _transfer(first: Pairs, second: Pairs, models: dict[str, Any], runner: Runner) -> pd.DataFrame:
    names = ["scenes" if pairs.size is None else "textures" for pairs in (first, second)]
    names[1] = f"other {names[1]}" if names[0] == names[1] else names[1]
    a, b = Task.from_pairs(first), Task.from_pairs(second)
    both = Task(np.vstack([a.X, b.X]), np.append(a.y, b.y), np.append(a.groups, b.groups), a.info)
    rows = np.arange(len(a.y)), len(a.y) + np.arange(len(b.y))
    table = runner.accuracy(both, models, [rows, rows[::-1]], "Transfer")
    direction = table.pop("split").to_numpy()
    table.insert(1, "train", np.array(names)[direction])
    table.insert(2, "test", np.array(names)[1 - direction])
    return table
