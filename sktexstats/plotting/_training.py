"""Figures of a net and of the table that it learns from."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.manifold import TSNE

from sktexstats._utils import Seed, draw_seeds, make_rng
from sktexstats.selection import ContrastiveStatSelector

from ._style import INDIGO, PALETTE, get_axes, group_color, group_legend

# Clustering takes cubic time, and more columns would be under a pixel wide.
_MAX_MAP_COLUMNS = 3000


def plot_loss_curve(
    selector: ContrastiveStatSelector,
    *,
    label: str | None = None,
    color: str = INDIGO,
    ax: Axes | None = None,
) -> Axes:
    """Show a net's training loss by epoch.

    Parameters
    ----------
    selector : ContrastiveStatSelector
        Fitted.
    label : str, default=None
        An entry for the legend.
    color : str, default=indigo
        The line's colour.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.ContrastiveStatSelector : Rank by a contrastive net's weights.
    sktexstats.plotting.plot_embedding : The net's embedding.

    Examples
    --------
    >>> from sktexstats import ContrastiveStatSelector
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.plotting import plot_loss_curve
    >>> ax = plot_loss_curve(ContrastiveStatSelector(max_epochs=20).fit(*make_planted_table()))
    """
    ax = get_axes(ax, (5, 3.5))
    ax.plot(range(1, len(selector.loss_curve_) + 1), selector.loss_curve_, color=color, label=label)
    ax.set(xlabel="Epoch", ylabel="Training loss")
    if label is not None:
        ax.legend(frameon=False)
    return ax


def plot_embedding(
    embedding: ArrayLike,
    y: ArrayLike,
    *,
    n_images: int = 20,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Show a t-SNE map of the crops of a few random images (StatTexNet's Figure 4).

    Parameters
    ----------
    embedding : array-like of shape (n_rows, n_components)
        From `~sktexstats.ContrastiveStatSelector.embed`.
    y : array-like of shape (n_rows,)
        Each row's source image. An image's crops share a colour and a marker.
    n_images : int, default=20
        How many images to show.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of images and t-SNE.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.plotting.plot_correlation_map : Which statistics are near copies.
    sktexstats.plotting.plot_loss_curve : How the training went.

    Examples
    --------
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.plotting import plot_embedding
    >>> ax = plot_embedding(*make_planted_table(n_noise=0), n_images=5)
    """
    rng, y = make_rng(random_state), np.asarray(y)
    images = rng.permutation(np.unique(y))[:n_images]
    shown = np.isin(y, images)
    perplexity = min(10, (shown.sum() - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init="random", random_state=draw_seeds(rng, 1)[0])
    points = np.asarray(tsne.fit_transform(np.asarray(embedding)[shown]))
    ax = get_axes(ax, (4.5, 4.5))
    for index, image in enumerate(images):
        turn, color = divmod(index, len(PALETTE))
        u, v = points[y[shown] == image].T
        ax.scatter(u, v, color=PALETTE[color], marker="os^Dv"[turn % 5], edgecolor="white", s=55)
    ax.set(xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])
    return ax


def plot_correlation_map(
    X: ArrayLike, groups: pd.Series | ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Show the Spearman correlations of statistics, clustered (StatTexNet's Figure 7).

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        A constant column is shown as uncorrelated.
    groups : Series or array-like of shape (n_features,), default=None
        Each column's group, drawn as a strip of colour. A Series is looked up by name.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.plotting.plot_embedding : The net's embedding.
    sktexstats.ForwardStatSelector : Choose a small set without near copies.

    Examples
    --------
    >>> from sktexstats.datasets import make_planted_table
    >>> from sktexstats.plotting import plot_correlation_map
    >>> ax = plot_correlation_map(make_planted_table()[0])
    """
    table = pd.DataFrame(X)
    if not 2 <= table.shape[1] <= _MAX_MAP_COLUMNS:
        raise ValueError(f"X must have 2 to {_MAX_MAP_COLUMNS} columns; got {table.shape[1]}.")
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.nan_to_num(np.corrcoef(table.rank(), rowvar=False))
    np.fill_diagonal(correlations, 1)
    distances = (1 - correlations)[np.triu_indices_from(correlations, 1)].clip(0)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))

    ax = get_axes(ax, (7.5, 7))
    picture = ax.imshow(correlations[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    ax.figure.colorbar(picture, ax=ax, label="Spearman correlation", shrink=0.7)
    ax.set(xticks=[], yticks=[], title="Statistics, clustered by correlation")
    if groups is not None:
        by_name = isinstance(groups, pd.Series) and isinstance(X, pd.DataFrame)
        labels = np.asarray(pd.Series(groups)[table.columns] if by_name else groups)
        colors = np.array([to_rgb(group_color(label)) for label in labels[order]])
        for bounds, strip in (
            ((-0.04, 0, 0.03, 1), colors[:, None]),
            ((0, -0.04, 1, 0.03), colors[None]),
        ):
            inset = ax.inset_axes(bounds)
            inset.imshow(strip, aspect="auto", interpolation="nearest")
            inset.set_axis_off()
        ax.legend(
            handles=group_legend(labels),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.05),
            ncols=3,
            fontsize=9,
            frameon=False,
        )
    return ax
