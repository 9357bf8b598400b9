"""The commands, start-up included, and the studies that no command runs."""

import subprocess
import sys
from functools import partial

import sktexstats as sk

from .harness import Bench


def run(bench: Bench) -> None:
    bench.time(
        "import sktexstats", partial(subprocess.run, [sys.executable, "-c", "import sktexstats"])
    )
    bench.time("sktexstats --help", partial(bench.command, "--help"))
    out, gravel = bench.scratch / "out", sk.datasets.load_sample_textures().filenames[2]
    scenes = bench.folder if bench.data is None else bench.data / "bsds500"
    for name, arguments in {
        "rank, built-in textures": ["rank", "-o", out],
        "rank": ["rank", bench.folder, "-o", out],
        "stats": ["stats", bench.folder, "-o", out / "stats.csv"],
        "stats --color": ["stats", bench.folder, "-o", out / "stats.csv", "--color"],
        "rank --color": ["rank", bench.folder, "-o", out, "--color"],
        "depletion": ["depletion", bench.folder, "-o", out],
        "segmentation": ["segmentation", scenes, "-o", out],
        "synthesize, 512 px": ["synthesize", gravel, "-o", out / "a.png"],
    }.items():
        bench.time(f"sktexstats {name}", partial(bench.command, *arguments), repeats=1)

    shared = {"random_state": 0, "device": bench.device}
    X, y = sk.extract_crop_statistics(bench.files, **shared)
    bench.time("selection_curve", partial(sk.studies.selection_curve, X, y, **shared), repeats=1)
    ablate = partial(sk.studies.ablation_study, bench.crops[:1], **shared)
    bench.time("ablation_study, 128 px, 10 conditions", ablate, repeats=1)
