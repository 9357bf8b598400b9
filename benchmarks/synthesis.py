"""Portilla-Simoncelli synthesis beside plenoptic's Metamer."""

import time
from pathlib import Path

import numpy as np

import sktexstats as sk

from .harness import Bench

TOLERANCE = 0.002
PEER_STEPS = 50


def run(bench: Bench) -> None:
    samples = sk.datasets.load_sample_textures()
    targets = dict(zip(samples.names, samples.images, strict=True))
    targets |= {Path(file).stem: sk.load_image(file) for file in bench.files[23::40][:10]}
    ratios = []
    for name, image in targets.items():
        target = np.ascontiguousarray(image[:256, :256])
        np.save(bench.scratch / "target.npy", target)
        theirs, error = bench.ask_peer(
            "synthesis", str(bench.scratch / "target.npy"), TOLERANCE, PEER_STEPS
        )
        # Where plenoptic never gets there, the race is to the error that it does reach.
        goal = max(error, TOLERANCE) if np.isfinite(error) else TOLERANCE
        start = time.perf_counter()
        result = sk.StatisticsSynthesizer(tol=goal, random_state=0, device=bench.device).synthesize(
            target
        )
        ours = time.perf_counter() - start
        if np.isfinite(error):
            ratios.append(theirs / ours if result.converged else 0)
        print(
            f"{name:20} ours {result.error:.4f} in {ours:5.1f} s, "
            f"plenoptic {error:.4f} in {theirs:5.1f} s",
            flush=True,
        )
    print(
        f"Median over the {len(ratios)} that plenoptic can measure: {np.median(ratios):.1f}× sooner"
    )
