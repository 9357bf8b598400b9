"""Portilla-Simoncelli synthesis: its speed, and a race with plenoptic's Metamer."""

import time
from functools import partial
from pathlib import Path

import numpy as np

import sktexstats as sk

from .harness import Bench, seconds
from .looks import central_crop, scored_files

TOLERANCE = 0.002
PEER_STEPS = 50
# Our tolerance bounds the worst group, so the race tries these in turn.
OUR_TOLERANCES = [0.32 / 2**halvings for halvings in range(9)]


def run(bench: Bench) -> None:
    files = scored_files(bench.data / "dtd") if bench.data else bench.files[23::40][:10]
    make = partial(
        sk.StatisticsSynthesizer, boundary="reflect", random_state=0, device=bench.device
    )
    grey = [central_crop(file, False) for file in files]
    for rule in ("reflect", "wrap"):
        _time_steps(bench, make(boundary=rule, tol=0), grey[1])
    for color in (False, True):
        targets = [central_crop(file, color) for file in files]
        name = f"Default synthesis, 256 px, {'colour' if color else 'grey'}, mean of ten"
        bench.time(name, partial(make(color=color).transform, targets), len(targets), repeats=1)
    bench.compare(
        "Eight samples at once, against eight alone",
        lambda: seconds(partial(make().sample, grey[1], 8)),
        lambda: seconds(partial(make().transform, [grey[1]] * 8)),
    )
    _race(bench)


def _time_steps(bench: Bench, synthesizer: sk.StatisticsSynthesizer, target: np.ndarray) -> None:
    def run_for(n_steps: int) -> float:
        return seconds(partial(synthesizer.set_params(max_iter=n_steps).synthesize, target))

    pairs = [((run_for(45) - run_for(5)) / 40, bench.yardstick()) for _ in range(5)]
    step, yardstick = np.median(pairs, axis=0)
    name = f"A step, 256 px, boundary={synthesizer.boundary!r}"
    print(f"{name:60} {1e3 * step:11.2f} ms {step / yardstick:10.2f} Y", flush=True)


def _race(bench: Bench) -> None:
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
        if not np.isfinite(error):
            continue
        # Where plenoptic never gets there, the race is to the error that it does reach.
        goal = max(error, TOLERANCE)
        ours, our_error = _reach(bench, target, goal)
        ratios.append(theirs / ours if our_error <= goal else 0)
        print(
            f"{name:20} ours {our_error:.4f} in {ours:5.1f} s, "
            f"plenoptic {error:.4f} in {theirs:5.1f} s",
            flush=True,
        )
    print(
        f"Median over the {len(ratios)} that plenoptic can measure: {np.median(ratios):.1f}× sooner"
    )


def _reach(bench: Bench, target: np.ndarray, goal: float) -> tuple[float, float]:
    """Return the seconds of the first run to reach plenoptic's error, and that error."""
    for tol in OUR_TOLERANCES:
        start = time.perf_counter()
        synthesizer = sk.StatisticsSynthesizer(tol=tol, random_state=0, device=bench.device)
        result = synthesizer.synthesize(target)
        elapsed = time.perf_counter() - start
        np.save(bench.scratch / "pair.npy", [target, result.image])
        error = bench.ask_peer("error", str(bench.scratch / "pair.npy"))
        if error <= goal or not result.converged:
            break
    return elapsed, error
