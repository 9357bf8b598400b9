"""Figures from results. Each function takes ``ax=`` and returns it."""

from matplotlib.figure import Figure as Figure

from ._images import plot_ablation, plot_pyramid, plot_syntheses
from ._maps import plot_map
from ._meaning import plot_extremes, plot_statistics
from ._rankings import plot_group_ranks, plot_rank_intervals, plot_selection_curve
from ._segmentation import (
    plot_accuracy,
    plot_angles,
    plot_confusion,
    plot_example_pairs,
    plot_families,
)
from ._style import GROUP_COLORS, make_figure
from ._training import plot_correlation_map, plot_embedding, plot_loss_curve

__all__ = [
    "GROUP_COLORS",
    "make_figure",
    "plot_ablation",
    "plot_accuracy",
    "plot_angles",
    "plot_confusion",
    "plot_correlation_map",
    "plot_embedding",
    "plot_example_pairs",
    "plot_extremes",
    "plot_families",
    "plot_group_ranks",
    "plot_loss_curve",
    "plot_map",
    "plot_pyramid",
    "plot_rank_intervals",
    "plot_selection_curve",
    "plot_statistics",
    "plot_syntheses",
]
