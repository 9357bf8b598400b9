"""Peak memory and time at scale, each case in a new process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import sktexstats as sk

from .harness import Bench, peak_bytes, seconds


def _fit_and_score(n_images: int, device: str) -> None:
    X, y = sk.datasets.make_planted_table(n_images, n_noise=145, random_state=0)
    sk.ContrastiveStatSelector(device=device).fit(X, y).score(X, y)


def _mongrel(device: str) -> None:
    synthesizer = sk.StatisticsSynthesizer(
        pooling=sk.GazePooling((150, 250)), random_state=0, device=device
    )
    synthesizer.synthesize(sk.datasets.load_sample_scene())


def _measure(work: partial) -> tuple[float, float]:
    _ = sk.StatisticsSynthesizer, sk.ContrastiveStatSelector  # Imports are not part of the time.
    return seconds(work), peak_bytes() / 1e9


def run(bench: Bench) -> None:
    extract = partial(sk.extract_crop_statistics, device=bench.device)
    cases = {
        f"Statistics of {5 * n:,} crops from files": partial(extract, np.resize(bench.files, n))
        for n in (400, 4000, 10_000)
    }
    cases["fit and score, 250,000 rows"] = partial(_fit_and_score, 50_000, bench.device)
    cases["A 512 px mongrel"] = partial(_mongrel, bench.device)
    for name, work in cases.items():
        before = bench.yardstick()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            elapsed, peak = process.submit(_measure, work).result()
        yardstick = (before + bench.yardstick()) / 2
        print(f"{name:45} {elapsed:7.1f} s {elapsed / yardstick:8.0f} Y {peak:6.2f} GB", flush=True)
