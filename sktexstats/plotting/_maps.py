"""A map over its image."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from sktexstats.images import Blocks, ImageLike, as_source
from sktexstats.statistics import TextureMap

from ._style import PALETTE, get_axes

_MOST_PIXELS_SHOWN = 2000
_MOST_LABELS = 20


def plot_map(
    texture_map: TextureMap,
    values: ArrayLike,
    image: ImageLike | None = None,
    *,
    alpha: float = 0.6,
    ax: Axes | None = None,
) -> Axes:
    """Draw a statistic, or any result for each window, over the image.

    Parameters
    ----------
    texture_map : TextureMap
        From `~sktexstats.SteerableStatsTransformer.transform_map`.
    values : str, or array-like of shape (rows * columns,) or (rows, columns)
        A statistic's name, or a result for each window. Text, booleans and up to 20 different
        integers are labels, with a legend; other numbers get a colour bar. NaN is left clear.
    image : array, tensor, Pillow image or path, default=None
        The image that was mapped, to show in grey underneath.
    alpha : float, default=0.6
        The map's opacity over the image.
    ax : Axes, default=None
        Where to draw; None makes a figure. Its coordinates are the image's pixels.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.TextureMap : Dense windows, on an image of any size.

    Examples
    --------
    >>> from sktexstats import SteerableStatsTransformer
    >>> from sktexstats.datasets import load_sample_textures
    >>> from sktexstats.plotting import plot_map
    >>> image = load_sample_textures().images[0]
    >>> texture_map = SteerableStatsTransformer("invariant").transform_map(image)
    >>> ax = plot_map(texture_map, "anisotropy 1", image)
    """
    title = values if isinstance(values, str) else getattr(values, "name", None)
    grid = texture_map.to_grid(values)
    grid = grid[..., 0] if grid.shape[2:] == (1,) else grid
    if grid.ndim != 2:
        raise ValueError(f"Expected one value for each window; got {grid.shape[2:]} of them.")
    height, width = texture_map.image_shape
    shades = None if image is None else _thinned(image, texture_map.image_shape)
    ax = get_axes(ax, (6.5, float(np.clip(5 * height / width, 2, 8))))
    if shades is not None:
        ax.imshow(shades, "gray", extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    first = (texture_map.window - 1 - texture_map.stride) / 2
    bottom, right = first + texture_map.stride * np.array(grid.shape)
    style: dict[str, Any] = {
        "extent": (first, right, bottom, first),
        "alpha": 1 if image is None else alpha,
    }
    if grid.dtype.kind == "f" or (grid.dtype.kind in "iu" and len(np.unique(grid)) > _MOST_LABELS):
        ax.figure.colorbar(ax.imshow(grid, **style), ax=ax, shrink=0.8)
    else:
        _draw_labels(grid, ax, style)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    if title is not None:
        ax.set_title(str(title), parse_math=False)
    return ax


def _thinned(image: ImageLike, shape: tuple[int, int]) -> np.ndarray:
    blocks = Blocks(as_source(image), "bands", omit_nan=True)
    if blocks.shape != shape:
        raise ValueError(f"The image has the shape {blocks.shape}, but the map is of {shape}.")
    every = slice(None, None, math.ceil(max(shape) / _MOST_PIXELS_SHOWN))
    return blocks.read(every, every).mean(axis=0)


def _draw_labels(grid: np.ndarray, ax: Axes, style: dict[str, Any]) -> None:
    codes, labels = pd.factorize(np.asarray(grid).ravel(), sort=True)
    colors: Any = PALETTE[: len(labels)]
    if len(labels) > _MOST_LABELS:
        colors = colormaps["turbo"](np.linspace(0, 1, len(labels)))
    elif len(labels) > len(PALETTE):  # The ten strong colours come before their pale twins.
        colors = colormaps["tab20"](np.r_[0:20:2, 1:20:2][: len(labels)])
    shown = np.ma.array(
        codes.reshape(grid.shape), mask=(codes < 0) | np.ma.getmaskarray(grid).ravel()
    )
    limits: dict[str, Any] = {"vmin": -0.5, "vmax": len(labels) - 0.5}
    ax.imshow(shown, ListedColormap(colors), interpolation="nearest", **limits, **style)
    patches = [Patch(color=color, alpha=style["alpha"]) for color in colors]
    legend = ax.legend(
        patches, map(str, labels), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
