"""The pixel rules: range, colour, transparency and missing pixels."""

from typing import Any

import numpy as np

from ._raster import Color, Raster, check_pixel_count


class AllMissing(ValueError):
    """No pixel holds data."""


def check_color(color: object) -> Color:
    if isinstance(color, bool | np.bool_):
        return bool(color)
    if not isinstance(color, str) or color != "bands":
        raise ValueError(f"color must be False, True or 'bands'; got {color!r}.")
    return "bands"


def to_image(raster: Raster, name: str, color: Color, omit_nan: bool = False) -> np.ndarray:
    """Return a float ``(h, w)`` image, or ``(h, w, channels)`` in colour. It may share memory.

    It is a masked array if pixels are missing. A pixel that lacks one channel lacks all.
    """
    shape, n_bands = raster.samples.shape[:2], raster.samples.shape[2]
    pixels = _to_float(raster)
    hidden: Any = raster.hidden
    load = {False: 1, True: 3, "bands": n_bands}[color] * pixels.itemsize // 4
    check_pixel_count(shape, name, load)
    if raster.samples.dtype.kind == "f" and not np.isfinite(pixels).all():
        if omit_nan:
            hidden = np.where(False if hidden is None else hidden, True, np.isnan(pixels))
        if hidden is None or not (np.isfinite(pixels) | hidden.any(-1, keepdims=True)).all():
            advice = (
                ""
                if omit_nan
                else " To leave NaN out, mask it, or measure with nan_policy='omit' (--omit-nan)."
            )
            raise ValueError(f"{name} contains NaN or infinity.{advice}")
    if hidden is None or not hidden.any():
        return pixels if color == "bands" else _to_colors(pixels, raster, name, color)
    check_pixel_count(shape, name, 2 * load)
    hidden = hidden.any(-1, keepdims=True)
    if hidden.all():
        raise AllMissing(f"{name} has no pixel that is not missing.")
    # A real pixel stands in for the missing ones, so that they sway no rule.
    pixels = np.where(hidden, pixels[np.unravel_index(hidden.argmin(), hidden.shape)[:2]], pixels)
    image = pixels if color == "bands" else _to_colors(pixels, raster, name, color)
    return np.ma.array(image, mask=hidden.repeat(image.size // hidden.size, -1))


def float_type(raster: Raster) -> type[np.floating[Any]]:
    stored = raster.samples.dtype
    is_wide = raster.white is None and stored.itemsize > (4 if stored.kind == "f" else 2)
    return np.float64 if is_wide else np.float32


def _to_float(raster: Raster) -> np.ndarray:
    if raster.white is not None:
        return np.divide(raster.samples, raster.white, dtype=np.float32)
    return raster.samples.astype(float_type(raster), copy=False)


def channels_first(image: np.ndarray) -> np.ndarray:
    return image[None] if image.ndim == 2 else image.transpose(2, 0, 1)


def _to_colors(pixels: np.ndarray, raster: Raster, name: str, color: bool) -> np.ndarray:
    colors, extras = pixels[..., : raster.n_colors], pixels[..., raster.n_colors :]
    if raster.n_colors == 4:
        colors = (1 - colors[..., :3]) * (1 - colors[..., 3:])
    is_padding = extras.shape[-1] == 1 and 0 < extras.min() == extras.max()
    if extras.shape[-1] == 1 and raster.alpha and _is_opacity(extras, raster):
        opaque = colors if raster.alpha == "premultiplied" else colors * extras
        colors = opaque + (1 - extras)
    elif extras.shape[-1] and not is_padding:
        raise ValueError(_explain_bands(name, pixels.shape[-1], extras.shape[-1]))
    if colors.shape[-1] == 1:
        return colors.repeat(3, axis=-1) if color else colors[..., 0]
    if color:
        return colors
    # BT.601, arranged so that a grey pixel keeps its exact value.
    red, green, blue = np.moveaxis(colors, -1, 0)
    return green + 0.299 * (red - green) + 0.114 * (blue - green)


def _is_opacity(alpha: np.ndarray, raster: Raster) -> bool:
    """Whether declared alpha can be composited on white, which only [0, 1] has."""
    is_float = raster.samples.dtype.kind == "f"
    return raster.white is not None or (is_float and 0 <= alpha.min() <= alpha.max() <= 1)


def _explain_bands(name: str, n_bands: int, n_extras: int) -> str:
    if n_extras > 1:
        return (
            f'{name} has {n_bands} bands, which are not grey or RGB. Pass color="bands" (--bands).'
        )
    return (
        f"{name} has {n_bands} bands, and the last may be a measurement or alpha. To keep every "
        'band, pass color="bands" (--bands). If it is alpha, drop it, or use uint8 RGBA.'
    )
