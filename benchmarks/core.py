"""Crops, colour, subsets and large images, each beside its target."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import sktexstats as sk

from .harness import Bench, peak_bytes, seconds

SETS = ("brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito")
CROP_TARGETS = {"brown": 0.30, "portilla_simoncelli": 0.25}
N_SAMPLED_COLUMNS = 25


def report(name: str, value: float, target: float, unit: str) -> None:
    verdict = "met" if value <= target else "NOT MET"
    print(f"{name:62} {value:7.2f} {unit:6} target {target:6.2f}  {verdict}", flush=True)


def ratio(work: Callable[[], Any], base: Callable[[], Any], repeats: int) -> float:
    """Return the median ratio of two times that are taken in turn."""
    work()
    return float(np.median([seconds(work) / seconds(base) for _ in range(repeats)]))


def run(bench: Bench) -> None:
    crops = bench.crops[:480]
    colored = sk.make_crops(bench.files[::4][:32], color=True, random_state=0)[0]
    large = np.block([[crops[16 * row + column] for column in range(16)] for row in range(16)])
    for name in SETS:
        make = partial(sk.SteerableStatsTransformer, name, device=bench.device)
        whole = partial(make().transform, crops)
        whole()
        if name in CROP_TARGETS:
            in_y = np.median([seconds(whole) / len(crops) / bench.yardstick() for _ in range(11)])
            report(f"{name}: a crop in a batch", in_y, CROP_TARGETS[name], "Y")
        in_color = ratio(partial(make(color=True).transform, colored), whole, 11)
        report(f"{name}: colour over grey", in_color * len(crops) / len(colored), 3.3, "×")

        columns = np.random.default_rng(0).choice(
            make().get_feature_names_out(), N_SAMPLED_COLUMNS, False
        )
        shares = [ratio(partial(make(include=one).transform, crops), whole, 1) for one in columns]
        title = f"{name}: one column, median (worst {max(shares):.2f})"
        report(title, float(np.median(shares)), 0.25, "×")
        X, y = sk.extract_crop_statistics(bench.files[::2], make(), random_state=0)
        seven = sk.ForwardStatSelector(7, random_state=0).fit(X, y).get_feature_names_out()
        share = ratio(partial(make(include=seven).transform, crops), whole, 7)
        report(f"{name}: seven forward-selected columns", share, 0.5, "×")

        per_pixel = ratio(partial(make().transform, [large]), whole, 11) * crops.size / large.size
        report(f"{name}: a pixel of 2,048 px over one of a crop", per_pixel, 1.4, "×")
        for shape in ((2048, 2048), (4000, 6000)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                elapsed, used = process.submit(_measure_large, name, shape, bench.device).result()
            title = f"{name}: memory a pixel, {shape[0]}×{shape[1]} ({elapsed:.1f} s)"
            report(title, used / np.prod(shape), 100, "bytes")


def _measure_large(name: str, shape: tuple[int, int], device: str) -> tuple[float, int]:
    """Return the seconds of a first call, and the bytes that it adds to the process's peak."""
    transformer = sk.SteerableStatsTransformer(name, device=device)
    image = np.random.default_rng(0).random(shape, np.float32)
    transformer.transform([image[:64, :64]])
    before = peak_bytes()
    return seconds(partial(transformer.transform, [image])), peak_bytes() - before
