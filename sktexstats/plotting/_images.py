"""Figures made of images."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from torch import Tensor

from sktexstats.images import Images, Source, as_numpy, list_sources
from sktexstats.pyramid import PyramidCoefficients
from sktexstats.studies import AblationResult

from ._style import get_axes, spaced

_TILE = 0.96


def draw_grid(
    tiles: Sequence[Sequence[np.ndarray | None]],
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    ax: Axes | None,
) -> Axes:
    """Draw rows of images, each centred in a square cell. NaN is transparent."""
    n_rows, n_columns = len(tiles), max(map(len, tiles))
    ax = get_axes(ax, (1.8 * n_columns + 0.4, 1.8 * n_rows + 0.5))
    for y, row in enumerate(tiles):
        for x, tile in enumerate(row):
            if tile is not None:
                if tile.ndim == 3 and tile.shape[2] != 3:  # Bands are shown by their mean.
                    tile = tile.mean(axis=2)
                height, width = _TILE / 2 * np.divide(tile.shape[:2], max(tile.shape[:2]))
                low, high = min(np.nanmin(tile), 0), max(np.nanmax(tile), 1)
                extent = x - width, x + width, y + height, y - height
                ax.imshow((tile - low) / (high - low), "gray", vmin=0, vmax=1, extent=extent)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    ax.set_xticks(range(len(column_labels)), column_labels, parse_math=False)
    ax.set_yticks(range(len(row_labels)), row_labels, rotation=90, va="center", parse_math=False)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return ax


def plot_syntheses(
    originals: Images, syntheses: Images, *, titles: Sequence[str] = (), ax: Axes | None = None
) -> Axes:
    """Show originals above their syntheses (StatTexNet's Figure 3).

    Parameters
    ----------
    originals, syntheses : array, tensor, or sequence of arrays, Pillow images or paths
        Equally many of each.
    titles : sequence of str, default=()
        A title for each column.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.StatisticsSynthesizer : Match any statistics.
    sktexstats.HeegerBergenSynthesizer : Match histograms alone.

    Examples
    --------
    >>> from sktexstats import HeegerBergenSynthesizer
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_syntheses
    >>> images = make_textures(2, size=64)
    >>> ax = plot_syntheses(images, HeegerBergenSynthesizer().transform(images))
    """
    rows = [
        [read_for_display(source) for source in list_sources(images)]
        for images in (originals, syntheses)
    ]
    if len(rows[0]) != len(rows[1]):
        raise ValueError(f"There are {len(rows[0])} originals but {len(rows[1])} syntheses.")
    return draw_grid(rows, ["Original", "Synthesis"], titles, ax)


def read_for_display(source: Source) -> np.ndarray:
    # A float array of any other channels than RGB is what a synthesis in bands gives.
    is_bands = isinstance(source.item, np.ndarray) and source.item.dtype.kind == "f"
    return np.ma.filled(source.read_with_gaps("bands" if is_bands else True, omit_nan=True), np.nan)


def plot_ablation(result: AblationResult, *, ax: Axes | None = None) -> Axes:
    """Show a row a texture and a column a condition (StatTexNet's Figure 6).

    Parameters
    ----------
    result : AblationResult
        From `~sktexstats.studies.ablation_study`.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.studies.ablation_study : Synthesize with statistics left out.
    sktexstats.plotting.plot_syntheses : Originals above their syntheses.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.plotting import plot_ablation
    >>> from sktexstats.studies import ablation_study
    >>> ax = plot_ablation(ablation_study(make_textures(1, size=64), groups=[]))
    """
    conditions = next(iter(result.images.values()))
    return draw_grid(
        [list(row.values()) for row in result.images.values()],
        [name[-22:] for name in result.images],
        [textwrap.fill(spaced(label), 18) for label in conditions],
        ax,
    )


def plot_pyramid(coefficients: PyramidCoefficients, *, ax: Axes | None = None) -> Axes:
    """Show the planes of one image's pyramid, with each level scaled to its own range.

    Complex bands are shown by their magnitude. In real ones, grey is zero.

    Parameters
    ----------
    coefficients : PyramidCoefficients
        From `~sktexstats.pyramid.SteerablePyramid`, for one image.
    ax : Axes, default=None
        Where to draw; None makes a figure.

    Returns
    -------
    Axes

    See Also
    --------
    sktexstats.pyramid.SteerablePyramid : The pyramid itself.

    Examples
    --------
    >>> import torch
    >>> from sktexstats.plotting import plot_pyramid
    >>> from sktexstats.pyramid import SteerablePyramid
    >>> ax = plot_pyramid(SteerablePyramid()(torch.rand(64, 64)))
    """
    highpass, bands, lowpass = coefficients
    if highpass.numel() != highpass.shape[-2] * highpass.shape[-1]:
        raise ValueError(f"Expected the pyramid of one image; got {tuple(highpass.shape)}.")

    def scaled(tensor: Tensor) -> list[np.ndarray | None]:
        planes = as_numpy(tensor).reshape(-1, *tensor.shape[-2:])
        limit = np.quantile(np.abs(planes), 0.999) or 1
        shades = np.abs(planes) / limit if np.iscomplexobj(planes) else 0.5 + 0.5 * planes / limit
        return list(shades.clip(0, 1))

    rows = [scaled(level) for level in bands]
    count = len(rows[0])
    residuals = scaled(highpass) + scaled(lowpass - lowpass.mean())
    rows[0].append(residuals[0])
    rows[-1].append(residuals[1])
    titles = [f"orientation {k}" for k in range(count)] + ["high-pass (top),\nlow-pass (bottom)"]
    return draw_grid(rows, [f"level {level + 1}" for level in range(len(rows))], titles, ax)
