"""Families of random textures. Each function draws its parameters, then one image."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

Generator = np.random.Generator


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _canvas(size: int, shade: float) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    # Twice the size, so that reducing it smooths the edges.
    picture = Image.new("F", (2 * size, 2 * size), shade)
    return picture, ImageDraw.Draw(picture)


def _turned_coordinates(rng: Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.indices((size, size))
    angle = rng.uniform(0, math.pi)
    return x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)


def _noise(rng: Generator, size: int, slope: float, stretch: float, cutoff: float) -> np.ndarray:
    fy, fx = np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size)
    angle = rng.uniform(0, math.pi)
    along = fx * math.cos(angle) + fy * math.sin(angle)
    across = fy * math.cos(angle) - fx * math.sin(angle)
    amplitude = (np.hypot(along * stretch, across) + cutoff) ** -slope
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(size, size))) * amplitude, (size, size))
    return (noise - noise.mean()) / noise.std()


def filtered_noise(rng: Generator, size: int) -> np.ndarray:
    slope, stretch = rng.uniform(1, 3.5), _log_uniform(rng, 1, 6)
    noise = _noise(rng, size, slope, stretch, _log_uniform(rng, 0.02, 0.1))
    return [noise, np.abs(noise), np.tanh(3 * (noise - rng.uniform(-1, 1)))][rng.integers(3)]


def dead_leaves(rng: Generator, size: int) -> np.ndarray:
    least, aspect = _log_uniform(rng, 3, 14), _log_uniform(rng, 0.5, 2)
    picture, draw = _canvas(size, 0.5)
    shape = draw.ellipse if rng.random() < 0.7 else draw.rectangle
    count = math.ceil(3 * (size / least) ** 2)
    radii = least * np.minimum(rng.pareto(2, count) + 1, 5)
    for (x, y, shade), radius in zip(rng.random((count, 3)).tolist(), radii.tolist(), strict=True):
        x, y, half_width = 2 * size * x, 2 * size * y, radius * aspect
        shape((x - half_width, y - radius, x + half_width, y + radius), fill=shade)
    return np.asarray(picture.reduce(2))


def cells(rng: Generator, size: int) -> np.ndarray:
    spacing, wall = _log_uniform(rng, 8, 30), rng.uniform(0.8, 4)
    seeds = rng.uniform(-spacing, size + spacing, (math.ceil((size / spacing + 2) ** 2), 2))
    distances, nearest = KDTree(seeds).query(np.indices((size, size)).reshape(2, -1).T, k=2)
    inside = np.tanh((distances[:, 1] - distances[:, 0]) / wall)
    shades = 1 - rng.uniform(0, 0.8) * rng.random(len(seeds))
    dome = rng.uniform(0, 0.6) * distances[:, 0] / spacing
    return (inside * shades[nearest[:, 0]] - dome).reshape(size, size)


def weave(rng: Generator, size: int) -> np.ndarray:
    width = _log_uniform(rng, 4, 18)
    warp, weft = (
        coordinate / (width * rng.uniform(0.8, 1.25))
        + rng.uniform(0.03, 0.25) * _noise(rng, size, 3, 1, 0.01)
        for coordinate in _turned_coordinates(rng, size)
    )
    period = rng.integers(2, 5)
    warp_on_top = (np.floor(warp) + np.floor(weft)) % period < period // 2
    sharpness, weft_shade = rng.uniform(0.4, 2), rng.uniform(0.4, 1)
    threads = np.abs(np.sin(np.pi * np.where(warp_on_top, warp, weft))) ** sharpness
    return threads * np.where(warp_on_top, 1, weft_shade)


def strokes(rng: Generator, size: int) -> np.ndarray:
    length, width = _log_uniform(rng, 10, 70), int(rng.integers(2, 8))
    count = math.ceil(_log_uniform(rng, 0.6, 6) * size**2 / (length * width))
    angles = rng.uniform(0, math.pi) + _log_uniform(rng, 0.05, 2) * rng.normal(size=count)
    centers = rng.uniform(0, 2 * size, (count, 2))
    reach = length * np.column_stack([np.cos(angles), np.sin(angles)])
    picture, draw = _canvas(size, 0)
    for ends in np.hstack([centers - reach, centers + reach]).tolist():
        draw.line(ends, fill=rng.uniform(0.3, 1), width=width)
    return np.asarray(picture.reduce(2))


def dots(rng: Generator, size: int) -> np.ndarray:
    spacing = _log_uniform(rng, 16, 56)
    radius, jitter = spacing * rng.uniform(0.12, 0.4), spacing * _log_uniform(rng, 0.02, 0.4)
    rows, columns = np.indices((math.ceil(2 * size / spacing) + 1,) * 2).reshape(2, -1)
    centers = spacing * np.column_stack([columns + rng.choice([0, 0.5]) * (rows % 2), rows])
    centers += jitter * rng.normal(size=centers.shape)
    radii = radius * np.exp(rng.uniform(0, 0.3) * rng.normal(size=(len(centers), 1)))
    outline = max(round(radius * rng.choice([0.3, 3])), 1)
    picture, draw = _canvas(size, 0)
    for box in np.hstack([centers - radii, centers + radii]).tolist():
        draw.ellipse(box, outline=1, width=outline)
    return np.asarray(picture.reduce(2))


PATTERNS: dict[str, Callable[[Generator, int], np.ndarray]] = {
    pattern.__name__: pattern
    for pattern in (dead_leaves, cells, weave, strokes, dots, filtered_noise)
}
