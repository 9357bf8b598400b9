"""Figures that show what statistics mean."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sktexstats._utils import check_int
from sktexstats.images import Images, as_source, list_sources
from sktexstats.statistics import SteerableStatsTransformer

from ._images import draw_grid, read_for_display
from ._style import PALETTE, get_axes, spaced


def plot_extremes(
    images: Images,
    values: ArrayLike,
    *,
    y: ArrayLike | None = None,
    n_each: int = 4,
    ax: Axes | None = None,
) -> Axes:
    """Show the images that score lowest and highest on a statistic, or on each of several.

    All are shown on one scale of brightness.

    Parameters
    ----------
    images : array, tensor, or sequence of arrays, Pillow images or paths
        One for each row of ``values``, such as the crops of `~sktexstats.make_crops` or of
        `sktexstats.studies.RankingResult.crops`. Only those that are shown are read.
    values : DataFrame, Series or array-like of shape (n_images,) or (n_images, n_statistics)
        The statistics to show, such as ``X[["end_stop 1 0"]]``. Each gets a row of the figure.
    y : array-like of shape (n_images,), default=None
        Each crop's source image, so that none comes twice at one end.
    n_each : int, default=4
        How many to show at each end.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    plot_statistics : All the statistics of a few images.

    Examples
    --------
    >>> from sktexstats import SteerableStatsTransformer
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_extremes
    >>> images = make_textures(12, size=64, random_state=0)
    >>> X = SteerableStatsTransformer("invariant").set_output(transform="pandas").transform(images)
    >>> ax = plot_extremes(images, X[["anisotropy 2", "sparsity 1"]])
    """
    table = pd.DataFrame(values).reset_index(drop=True)
    if not isinstance(images, Sequence) or isinstance(images, str):
        images = list_sources(images)
    sources = pd.Series(table.index if y is None else np.asarray(y))
    if not len(images) == len(table) == len(sources):
        raise ValueError(
            f"There are {len(images)} images, but values has {len(table)} rows"
            + ("." if y is None else f" and y {len(sources)}.")
        )
    if table.shape[1] > 30:
        raise ValueError(f"values has {table.shape[1]} columns. Pass those to show, as X[names].")
    count = min(check_int("n_each", n_each, 1), sources.nunique(), max(len(table) // 2, 1))
    rows = []
    for _, column in table.items():
        order = column.dropna().sort_values(kind="stable").index
        low, high = (sources[end].drop_duplicates().index[:count] for end in (order, order[::-1]))
        rows.append([*low, *[None] * (2 * count - len(low) - len(high)), *high[::-1]])
    shown = {
        index: read_for_display(as_source(images[index], f"Image {index}"))
        for index in {index for row in rows for index in row if index is not None}
    }
    least = min((np.nanmin(one) for one in shown.values()), default=0)
    span = max((np.nanmax(one) for one in shown.values()), default=1) - least or 1
    tiles = [[None if i is None else (shown[i] - least) / span for i in row] for row in rows]
    labels = [textwrap.fill(str(name), 24, break_long_words=False) for name in table.columns]
    ends = ["lowest", *[""] * (2 * count - 2), "highest"]
    ax = draw_grid(tiles, labels, ends, ax)
    ax.tick_params(axis="y", labelrotation=0)
    ax.axvline(count - 0.5, color="black", lw=3)
    return ax


def plot_statistics(
    X: ArrayLike, info: pd.DataFrame | SteerableStatsTransformer, *, ax: Axes | None = None
) -> Axes:
    """Show the statistics of one or several images side by side, by group and scale.

    Each point is a statistic. Units differ, so it is divided by the largest size of its group and
    kind, in any of the images. A row without a number holds the statistics that have no one scale.

    Parameters
    ----------
    X : DataFrame, Series or array-like of shape (n_images, n_statistics) or (n_statistics,)
        A row an image. A DataFrame may hold only some columns, and its index names the images.
    info : transformer or DataFrame
        The transformer that measured them, or its ``get_feature_info()``.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    plot_extremes : The images that score lowest and highest on a statistic.

    Examples
    --------
    >>> from sktexstats import SteerableStatsTransformer
    >>> from sktexstats.datasets import load_sample_textures
    >>> from sktexstats.plotting import plot_statistics
    >>> transformer = SteerableStatsTransformer("brown_normalized")
    >>> ax = plot_statistics(transformer.transform(load_sample_textures().images), transformer)
    """
    info = info.get_feature_info() if hasattr(info, "get_feature_info") else info
    table = _named(X, info.index)
    if len(table) > len(PALETTE):
        raise ValueError(f"X has {len(table)} rows, but only {len(PALETTE)} can be told apart.")
    info = info.loc[table.columns]
    sizes = table.abs().max().groupby([info["group"], info["kind"]]).transform("max")
    groups = pd.Categorical(info["group"], info["group"].unique())
    cells = info.groupby([groups, info["scale"].fillna(-1)], observed=True)
    places, keys = cells.ngroup().to_numpy(), cells.size().index
    ax = get_axes(ax, (7.5, 1 + (0.12 + 0.04 * len(table)) * len(keys)))
    for index, (name, row) in enumerate((table / sizes.where(sizes > 0, 1)).iterrows()):
        offset = 0.7 * ((index + 0.5) / len(table) - 0.5)
        ax.scatter(row, places + offset, s=9, color=PALETTE[index], lw=0, label=str(name))
    for place in np.flatnonzero(np.diff(keys.codes[0])):
        ax.axhline(place + 0.5, color="0.8", lw=0.8)
    ax.axvline(0, color="0.8", lw=0.8, zorder=0)
    labels = [spaced(group) + (f" {scale}" if scale >= 0 else "") for group, scale in keys]
    ax.set_yticks(range(len(keys)), labels, fontsize="small")
    ax.set(ylim=(len(keys) - 0.5, -0.5), xlabel="Value, over the largest of its group and kind")
    ax.set_ylabel("Group and scale (1 is the finest)")
    for text in ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set_parse_math(False)
    return ax


def _named(X: ArrayLike, names: pd.Index) -> pd.DataFrame:
    table = X.to_frame().T if isinstance(X, pd.Series) else X
    if not isinstance(table, pd.DataFrame):
        rows = np.atleast_2d(X)
        if rows.shape[1] != len(names):
            raise ValueError(f"X has {rows.shape[1]} columns, but info describes {len(names)}.")
        return pd.DataFrame(rows, columns=names)
    if len(unknown := table.columns.difference(names)):
        raise ValueError(f"info does not describe the column {unknown[0]!r} of X.")
    return table.astype(float)
