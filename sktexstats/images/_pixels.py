"""The pixel rules: range, colour, transparency and missing pixels."""

import math
from typing import Any

import numpy as np

from ._raster import Color, Raster, check_pixel_count

# Alpha is judged on about this many pixels, spread over the whole image.
_JUDGED_PIXELS = 2**18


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
    shape, pixels = raster.samples.shape[:2], to_float(raster)
    missing: Any = find_missing(raster, pixels)
    load = {False: 1, True: 3, "bands": pixels.shape[2]}[color] * pixels.itemsize // 4
    check_pixel_count(shape, name, load)
    if raster.samples.dtype.kind == "f" and not np.isfinite(pixels).all():
        if omit_nan:
            missing = np.isnan(pixels).any(-1) | (False if missing is None else missing)
        if missing is None or not (np.isfinite(pixels).all(-1) | missing).all():
            advice = (
                ""
                if omit_nan
                else " To leave NaN out, mask it, or measure with nan_policy='omit' (--omit-nan)."
            )
            raise ValueError(f"{name} contains NaN or infinity.{advice}")
    if missing is None or not missing.any():
        return pixels if color == "bands" else _to_colors(pixels, raster, name, color)
    check_pixel_count(shape, name, 2 * load)
    if missing.all():
        raise AllMissing(f"{name} has no pixel that is not missing.")
    # A real pixel stands in for the missing ones, so that they sway no rule.
    pixels = np.where(missing[..., None], pixels[np.unravel_index(missing.argmin(), shape)], pixels)
    image = pixels if color == "bands" else _to_colors(pixels, raster, name, color)
    return np.ma.array(image, mask=missing.repeat(image.size // missing.size))


def find_missing(raster: Raster, pixels: np.ndarray) -> np.ndarray | None:
    """Return the ``(h, w)`` mask of the pixels that are declared missing or are not opaque.

    ``pixels`` is the raster's `to_float`. The result is None if the raster declares nothing.
    """
    found = [(mask == 0).any(-1) for mask in raster.masks]
    if raster.alpha == "opacity":
        found.append(pixels[..., -1] != 1)
    if raster.no_data is not None:
        has_alpha = raster.alpha == "opacity" and raster.samples.shape[2] > 1
        bands = np.moveaxis(raster.samples[..., : -1 if has_alpha else None], -1, 0)
        matches = list(map(_holds, bands, np.resize(raster.no_data.values, len(bands))))
        found.append(np.all(matches, 0) if raster.no_data.in_all_bands else np.any(matches, 0))
    return np.any(found, axis=0) if found else None


def _holds(samples: np.ndarray, value: float) -> np.ndarray:
    if samples.dtype.kind != "f":
        return samples == value
    # The value was stored as text, which often rounds the extremes of float32 to six digits.
    if math.isclose(abs(value), float(np.finfo(samples.dtype).max), rel_tol=1e-5):
        return np.sign(value) * (samples / 2) >= abs(value) * (0.5 - 1e-5)
    return np.isnan(samples) if math.isnan(value) else samples == samples.dtype.type(value)


def count_opacities(raster: Raster) -> tuple[int, int]:
    """Count, in a sample of the last band, the opaque pixels and those neither opaque nor clear."""
    step = math.ceil(math.sqrt(raster.samples[..., 0].size / _JUDGED_PIXELS))
    alpha = to_float(raster.part(slice(None, None, step), slice(None, None, step)))[..., -1]
    return int((alpha == 1).sum()), int(((alpha != 0) & (alpha != 1)).sum())


def to_float(raster: Raster) -> np.ndarray:
    """Return the ``(h, w, bands)`` values that the samples stand for. They may share memory."""
    samples = raster.samples
    if raster.calibration is not None:
        offset, gain = raster.calibration
        return (samples * np.float64(gain) + offset).astype(np.float32)
    if raster.white is None:
        is_wide = samples.dtype.itemsize > (4 if samples.dtype.kind == "f" else 2)
        return samples.astype(np.float64 if is_wide else np.float32, copy=False)
    if raster.palette is None:
        return np.divide(samples, raster.white, dtype=np.float32)
    extras = np.divide(samples[..., 1:], raster.white, dtype=np.float32)
    return np.dstack([raster.palette.take(samples[..., 0], axis=0), extras])


def channels_first(image: np.ndarray) -> np.ndarray:
    return image[None] if image.ndim == 2 else image.transpose(2, 0, 1)


def _to_colors(pixels: np.ndarray, raster: Raster, name: str, color: bool) -> np.ndarray:
    colors, extras = pixels[..., : raster.n_colors], pixels[..., raster.n_colors :]
    if raster.n_colors == 4:
        colors = (1 - colors[..., :3]) * (1 - colors[..., 3:])
    is_padding = extras.shape[-1] == 1 and not raster.alpha and 0 < extras.min() == extras.max()
    if extras.shape[-1] and raster.alpha != "opacity" and not is_padding:
        raise ValueError(_explain_bands(name, pixels.shape[-1], extras.shape[-1]))
    if colors.shape[-1] == 1:
        return colors.repeat(3, axis=-1) if color else colors[..., 0]
    if color:
        return colors
    # BT.601, arranged so that a grey pixel keeps its exact value.
    red, green, blue = np.moveaxis(colors, -1, 0)
    return green + 0.299 * (red - green) + 0.114 * (blue - green)


def _explain_bands(name: str, n_bands: int, n_extras: int) -> str:
    if n_extras > 1:
        return (
            f'{name} has {n_bands} bands, which are not grey or RGB. Pass color="bands" (--bands).'
        )
    return (
        f"{name} has {n_bands} bands, and the last may be a measurement, such as infrared. To keep "
        'every band, pass color="bands" (--bands). The last band counts as alpha only if most of '
        "the pixels that are not clear are fully opaque: 1 in floats, and otherwise the largest "
        "value of the type. If it is alpha all the same, pass the colours as a masked array."
    )
