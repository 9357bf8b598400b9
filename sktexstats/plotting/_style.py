"""Colours, labels and axes that all the figures share."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

# Paul Tol's muted scheme, which is safe for colour-blind readers.
INDIGO, CYAN, TEAL, GREEN, OLIVE = "#332288", "#88CCEE", "#44AA99", "#117733", "#999933"
SAND, ROSE, WINE, PURPLE, GREY, BLACK = (
    "#DDCC77",
    "#CC6677",
    "#882255",
    "#AA4499",
    "#999999",
    "#000",
)
PALETTE = (INDIGO, ROSE, GREEN, SAND, CYAN, WINE, TEAL, OLIVE, PURPLE)

GROUP_COLORS: dict[str, str] = {
    "pixel": INDIGO,
    "magnitude_mean": GREEN,
    "phase_correlation": ROSE,
    # The Brown sets
    "bandpass_variance": PURPLE,
    "lowpass": CYAN,
    "nonoriented": TEAL,
    "magnitude_variance": OLIVE,
    "magnitude_correlation": SAND,
    "end_stop": WINE,
    # The Portilla-Simoncelli sets
    "highpass_variance": PURPLE,
    "lowpass_skew": CYAN,
    "lowpass_kurtosis": TEAL,
    "lowpass_autocorrelation": OLIVE,
    "lowpass_std": BLACK,
    "magnitude_std": GREEN,
    "magnitude_autocorrelation": WINE,
    "orientation_correlation": SAND,
    "scale_correlation": GREY,
    # The invariant set
    "exposure": BLACK,
    "energy": GREEN,
    "sparsity": OLIVE,
    "polarity": PURPLE,
    "direction": SAND,
    "local_shape": CYAN,
    "across_scales": ROSE,
    "persistence": WINE,
    "regularity": TEAL,
    # Between colour channels
    "color_energy": "#EE7733",
    "color_correlation": "#0077BB",
    "color_lowpass": "#EE7733",
    "color_magnitude": "#0077BB",
    "color_phase": "#663300",
}
"""The colour of each group of statistics; distinct within a set."""


def group_color(group: object) -> str:
    return GROUP_COLORS.get(str(group), GREY)


def spaced(name: object) -> str:
    return str(name).replace("_", " ")


def group_legend(groups: Iterable[str]) -> list[Patch]:
    return [Patch(color=group_color(g), label=spaced(g)) for g in dict.fromkeys(groups)]


def get_axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=size, layout="compressed")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def make_figure(
    n_rows: int = 1, n_columns: int = 1, *, size: tuple[float, float]
) -> tuple[Figure, Any]:
    """Make a figure for saving, without pyplot, a screen or any global state.

    Parameters
    ----------
    n_rows, n_columns : int, default=1
        The grid of axes.
    size : tuple of float
        Width and height, in inches.

    Returns
    -------
    figure : Figure
    axes : Axes or ndarray of Axes

    See Also
    --------
    sktexstats.plotting.plot_group_ranks : All ranks, by group.

    Examples
    --------
    >>> from sktexstats.plotting import make_figure
    >>> make_figure(1, 2, size=(8, 3))[1].shape
    (2,)
    """
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(n_rows, n_columns)
