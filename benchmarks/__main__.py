"""Time sktexstats: python -m benchmarks [SECTION ...] [--data DIR] [--device cuda]."""

import argparse
import platform
import tempfile
import warnings
from pathlib import Path

import torch

from . import core, maps, memory, studies, sweep, synthesis, targets
from .harness import Bench

SECTIONS = {
    "core": core.run,
    "maps": maps.run,
    "targets": targets.run,
    "synthesis": synthesis.run,
    "sweep": sweep.run,
    "studies": studies.run,
    "memory": memory.run,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder that holds dtd/ and bsds500/; without it, generated images stand in",
    )
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")

    warnings.simplefilter("ignore")
    on_gpu = options.device.startswith("cuda")
    hardware = torch.cuda.get_device_name(options.device) if on_gpu else platform.machine()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {hardware}")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Bench(options.device, options.data, Path(scratch)) as bench,
    ):
        for name in options.sections or SECTIONS:
            print(f"\n== {name}")
            SECTIONS[name](bench)


if __name__ == "__main__":
    main()
