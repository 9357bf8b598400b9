"""How syntheses look to a network, beside IPOL's: python -m benchmarks.looks DTD_FOLDER [OUTPUT].

ipol_scores.csv has the scores of Vacher and Briand's program (IPOL, 2021) on ten images of DTD.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import sktexstats as sk

IPOL = pd.read_csv(Path(__file__).with_name("ipol_scores.csv"), index_col="image")
SETTINGS: dict[str, dict[str, Any]] = {
    "grey": {},
    "color": {"color": True},
    "finer": {"n_scales": 5, "n_orientations": 8, "max_iter": 2000},
    "white": {"initial_image": "white"},
}
SEEDS = range(3)


def scored_files(folder: Path) -> list[Path]:
    return [folder / name for name in IPOL.index]


def central_crop(file: Path, color: bool) -> np.ndarray:
    image = sk.load_image(file, color=color)
    top, left = ((side - 256) // 2 for side in image.shape[:2])
    return image[top : top + 256, left : left + 256].copy()


def score(folder: Path, output: Path | None, name: str, seed: int) -> pd.DataFrame:
    from .judge import corner_ratio, gram_distance  # Only this needs the network's libraries.

    synthesizer = sk.StatisticsSynthesizer(boundary="reflect", random_state=seed, **SETTINGS[name])
    rows = []
    for file in scored_files(folder):
        target = central_crop(file, bool(synthesizer.color))
        result = synthesizer.synthesize(target)
        if output is not None:
            result.save(output / f"{name}_{seed}_{file.stem}.png")
        image = result.image
        rows.append((gram_distance(target, image), corner_ratio(target, image), result.converged))
    scores = pd.DataFrame(rows, IPOL.index, ["gram", "corner", "converged"])
    return scores.assign(
        over_ipol=scores.gram / IPOL["color_gram" if synthesizer.color else "grey_gram"]
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, output = Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None
    print(f"IPOL's medians\n{IPOL.median().round(3).to_string()}")
    for name in SETTINGS:
        for seed in SEEDS:
            scores = score(folder, output, name, seed)
            print(
                f"{name:6} seed {seed}: medians of Gram {scores.gram.median():.3f}, of its ratio "
                f"{scores.over_ipol.median():.3f}, of corners {scores.corner.median():.2f} (at "
                f"most {scores.corner.max():.1f}); {scores.converged.sum()} converged",
                flush=True,
            )
