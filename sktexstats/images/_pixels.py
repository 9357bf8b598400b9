"""The pixel rules: range, colour and transparency."""

from typing import Any

import numpy as np

from sktexstats._utils.checks import Shape

MAX_PIXELS = 8192 * 8192
MAX_CHANNELS = 4


def check_pixel_count(shape: Shape, name: str) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        raise ValueError(
            f"{name} is {shape[0]}×{shape[1]} pixels; the limit is {MAX_PIXELS:,} in all."
        )


def as_numpy(values: Any) -> np.ndarray:
    """View an array-like or a torch tensor, on any device, as a numpy array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # numpy has no bfloat16
    return np.asarray(values)


def array_to_image(values: Any, name: str, *, color: bool = False) -> np.ndarray:
    """Return a float ``(h, w)`` image, or ``(h, w, 3)`` if ``color``. It may share memory."""
    pixels = _channels_last(as_numpy(values), name)
    check_pixel_count((pixels.shape[0], pixels.shape[1]), name)
    pixels = _to_float(pixels, name)
    if pixels.shape[-1] in (2, 4):
        alpha = pixels[..., -1:]
        pixels = pixels[..., :-1] * alpha + (1 - alpha)
    if pixels.shape[-1] == 1:
        return pixels.repeat(3, axis=-1) if color else pixels[..., 0]
    if color:
        return pixels
    # BT.601, arranged so that a grey pixel keeps its exact value.
    red, green, blue = np.moveaxis(pixels, -1, 0)
    return green + 0.299 * (red - green) + 0.114 * (blue - green)


def _channels_last(pixels: np.ndarray, name: str) -> np.ndarray:
    if pixels.size and pixels.ndim == 2:
        return pixels[..., None]
    if pixels.size and pixels.ndim == 3:
        if pixels.shape[-1] <= MAX_CHANNELS:
            return pixels
        if pixels.shape[0] in (1, 3):
            return np.moveaxis(pixels, 0, -1)
    raise ValueError(
        f"{name} has the shape {pixels.shape}. An image is an (h, w) or (h, w, 3) array, "
        "a Pillow image or a path."
    )


def _to_float(pixels: np.ndarray, name: str) -> np.ndarray:
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        return pixels.astype(np.float32)
    if kind == "u" and size <= 2:
        return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32)
    if kind != "f":
        raise ValueError(
            f"{name} has pixels of type {pixels.dtype}, whose range is unknown. "
            "Convert it to uint8, uint16 or float."
        )
    if not np.isfinite(pixels).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return pixels.astype(np.float64 if size == 8 else np.float32, copy=False)
