"""Figures of the segmentation study."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import t as student

from sktexstats._utils import Seed, check_choice, make_rng
from sktexstats.images import Images
from sktexstats.studies import SegmentationResult

from ._images import draw_grid
from ._style import BLACK, GREY, INDIGO, TEAL, WINE, get_axes, group_color, spaced

_CONDITIONS = {
    "alone": "Alone",
    "added": "Added to spectral",
    "removed": "Removed from both orders",
}


def _require(result: SegmentationResult, table: str, analysis: str) -> pd.DataFrame:
    if getattr(result, table) is None:
        raise ValueError(f"This figure needs segmentation_study(..., analyses={analysis!r}).")
    return getattr(result, table)


def plot_accuracy(accuracy: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Show each split's accuracy and their mean (Herrera-Esposito et al.'s Figures 3 and 4).

    Parameters
    ----------
    accuracy : DataFrame
        A study's ``accuracy``, ``pca`` or ``nonlinear`` table.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.studies.segmentation_study : The whole segmentation study.
    sktexstats.plotting.plot_families : What each family adds.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktexstats.plotting import plot_accuracy
    >>> ax = plot_accuracy(pd.DataFrame({"statistics": "pixel", "accuracy": [0.78, 0.8]}))
    """
    ax = get_axes(ax, (6.5, 4))
    percents = (100 * accuracy["accuracy"]).groupby(accuracy["statistics"], sort=False)
    rng = np.random.default_rng(0)
    for x, (_, values) in enumerate(percents):
        jitter = rng.uniform(-0.15, 0.15, len(values))
        ax.scatter(x + jitter, values, s=18, facecolor="none", edgecolor=GREY)
        ax.scatter(x, values.mean(), s=80, color=INDIGO, zorder=3)
        ax.annotate(f"{values.mean():.1f}", (x + 0.2, values.mean()), va="center", fontsize=9)
    ax.set_xticks(range(len(percents)), [name.replace("+", "\n+ ") for name, _ in percents])
    ax.set(ylabel="Accuracy on held-out images (%)", xlim=(-0.5, len(percents) - 0.3))
    return ax


def plot_angles(angles: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Show higher-order against spectral angles (Herrera-Esposito et al.'s Figure 2).

    Parameters
    ----------
    angles : DataFrame
        From `~sktexstats.segmentation.pair_angles`.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.segmentation.pair_angles : The angles between a pair's regions.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_angles
    >>> from sktexstats.segmentation import make_texture_pairs, pair_angles
    >>> ax = plot_angles(pair_angles(make_texture_pairs(make_textures(4))))
    """
    ax = get_axes(ax, (5, 4.5))
    for matched, label, color, marker in ((1, "same", TEAL, "o"), (0, "different", WINE, "^")):
        own = angles[angles["matched"] == matched]
        ax.scatter(
            own["spectral"], own["higher"], 12, color, marker=marker, alpha=0.5, lw=0, label=label
        )
    ax.set(
        xlabel="Angle between spectral statistics (°)",
        ylabel="Angle between higher-order statistics (°)",
        title=f"r = {angles['spectral'].corr(angles['higher']):.2f}",
    )
    ax.legend(frameon=False, markerscale=2, title="Segment")
    return ax


def plot_families(
    result: SegmentationResult, condition: str = "alone", *, ax: Axes | None = None
) -> Axes:
    """Show what each higher-order family gives (Herrera-Esposito et al.'s Figure 6).

    Error bars are 95% intervals of the mean over the splits.

    Parameters
    ----------
    result : SegmentationResult
        With the ``"families"`` analysis.
    condition : {"alone", "added", "removed"}, default="alone"
        Which panel to draw.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.studies.segmentation_study : The whole segmentation study.
    sktexstats.plotting.plot_accuracy : Draw the accuracies.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_families
    >>> from sktexstats.studies import segmentation_study
    >>> ax = plot_families(segmentation_study(make_textures(8), analyses="families", n_splits=1))
    """
    table = _require(result, "families", "families")
    table = table[table["condition"] == check_choice("condition", condition, _CONDITIONS)]
    percents = (100 * table["accuracy"]).groupby(table["family"], sort=False)
    mean = percents.mean()
    interval = (percents.sem() * student.ppf(0.975, percents.size() - 1)).fillna(0)
    ax = get_axes(ax, (5.5, 4))
    labels = [spaced(family).replace(" ", "\n") for family in mean.index]
    ax.bar(labels, mean, 0.65, yerr=interval, color=[group_color(name) for name in mean.index])
    references = 100 * result.summary["mean"][["spectral", "spectral+higher"]]
    for (name, value), style in zip(references.items(), ("--", "-"), strict=True):
        ax.axhline(value, color=BLACK, ls=style, lw=1, label=name.replace("+", " + "))
    low, high = min(mean.min(), references.min()), max(mean.max(), references.max())
    span = high - low + 2 * interval.max() + 1
    ax.set(title=_CONDITIONS[condition], ylabel="Accuracy (%)")
    ax.set_ylim(low - 0.4 * span, high + 0.4 * span)
    ax.tick_params(axis="x", labelsize=9)
    ax.legend(frameon=False, ncols=2, loc="upper center")
    return ax


def plot_confusion(result: SegmentationResult, *, ax: Axes | None = None) -> Axes:
    """Show how well rescued pairs are foreseen (Herrera-Esposito et al.'s Tables 1 and 2).

    Parameters
    ----------
    result : SegmentationResult
        With the ``"rescue"`` analysis.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.studies.segmentation_study : The whole segmentation study.
    sktexstats.plotting.plot_example_pairs : Examples of rescued pairs.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_confusion
    >>> from sktexstats.studies import segmentation_study
    >>> ax = plot_confusion(segmentation_study(make_textures(8), analyses="rescue", n_splits=1))
    """
    table = _require(result, "confusion", "rescue")
    counts = table.to_numpy()
    ax = get_axes(ax, (4, 3.6))
    ax.imshow(counts, cmap="Blues", vmin=0, vmax=1.8 * counts.max())
    for (row, column), count in np.ndenumerate(counts):
        ax.text(column, row, f"{count:,}", ha="center", va="center", fontsize=13)
    ax.set_xticks([0, 1], table.columns)
    ax.set_yticks([0, 1], table.index, rotation=90, va="center")
    ax.set(xlabel="Observed", ylabel="Predicted", title="Rescued by higher-order statistics")
    return ax


def plot_example_pairs(
    result: SegmentationResult,
    images: Images,
    segmentations: Any = None,
    *,
    n_examples: int = 3,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Show unmatched pairs by which observer got them right (Herrera-Esposito et al.'s Figure 5).

    Parameters
    ----------
    result : SegmentationResult
        With the ``"rescue"`` analysis.
    images, segmentations
        What the study was given.
    n_examples : int, default=3
        Most pairs to show for each outcome.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.studies.segmentation_study : The whole segmentation study.
    sktexstats.plotting.plot_confusion : How well rescued pairs are foreseen.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_example_pairs
    >>> from sktexstats.studies import segmentation_study
    >>> images = make_textures(8)
    >>> ax = plot_example_pairs(segmentation_study(images, analyses="rescue", n_splits=1), images)
    """
    table, rng = _require(result, "rescue", "rescue"), make_rng(random_state)
    outcomes = {"both right": 3, "only higher right": 1, "only spectral right": 2, "both wrong": 0}
    codes = (2 * table["spectral_correct"] + table["higher_correct"])[~table["matched"]]
    rows = []
    for code in outcomes.values():
        chosen = rng.permutation(codes.index[codes == code].to_numpy(copy=True))[:n_examples]
        regions = result.pairs.index[chosen].ravel()
        rows.append([result.pairs.get_patch(r, images, segmentations).clip(0, 1) for r in regions])
    n_pairs = max(map(len, rows)) // 2
    ax = draw_grid(
        rows, list(outcomes), [f"pair {n + 1}{s}" for n in range(n_pairs) for s in "ab"], ax
    )
    for boundary in range(1, n_pairs):
        ax.axvline(2 * boundary - 0.5, color=BLACK, lw=2)
    return ax
