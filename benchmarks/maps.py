"""The invariant set beside kymatio, and maps, each beside its target."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import sktexstats as sk

from .core import ratio, report
from .harness import Bench, peak_bytes, seconds


def run(bench: Bench) -> None:
    from .peer_descriptors import scattering  # Only this section needs kymatio.

    crops = sk.make_crops(bench.files[::8], size=200, color=True, on_small="skip", random_state=0)
    squares = list(np.uint8(255 * crops[0][:128]))
    ours = sk.SteerableStatsTransformer("invariant", color=True, device=bench.device).transform
    scattering(squares[:16], False)
    share = ratio(partial(ours, squares), partial(scattering, squares, False), 7)
    report("invariant in colour, over kymatio in grey", share, 0.7, "×")

    image = np.block([[bench.crops[8 * row + column] for column in range(8)] for row in range(8)])
    for name in ("brown", "brown_normalized", "invariant", "portilla_simoncelli"):
        meter = sk.SteerableStatsTransformer(name, device=bench.device)
        work = partial(meter.transform_map, image)
        share = ratio(work, partial(meter.transform, [image]), 7)
        title = f"{name}: a map of 1,024 px ({seconds(work):.2f} s), over the whole"
        report(title, share, np.inf if name == "portilla_simoncelli" else 6, "×")

    np.save(bench.scratch / "large.npy", np.tile(image, (12, 12))[:12_000, :12_000])
    for name in ("brown", "invariant"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            elapsed, used = process.submit(
                _map, name, bench.scratch / "large.npy", bench.device
            ).result()
        report(
            f"{name}: 12,000 px on disk ({elapsed:.0f} s), beside the result", used / 1e9, 2, "GB"
        )


def _map(name: str, file: Path, device: str) -> tuple[float, int]:
    meter, maps = sk.SteerableStatsTransformer(name, device=device), []
    elapsed = seconds(lambda: maps.append(meter.transform_map(np.load(file, mmap_mode="r"))))
    return elapsed, peak_bytes() - maps[0].values.nbytes
