"""Accuracy, size and time of texture descriptors: python -m benchmarks.descriptors KTH DTD.

The arguments are folders of KTH-TIPS2-b, in colour, and of DTD's images.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import sktexstats as sk

from . import peer_descriptors as peers
from .harness import seconds

Describe = Callable[[list[np.ndarray]], np.ndarray]


class Task(NamedTuple):
    images: list[np.ndarray]
    y: np.ndarray
    splits: list[tuple[np.ndarray, np.ndarray]]

    def accuracy(self, X: np.ndarray, *tests: np.ndarray) -> np.ndarray:
        """Train on ``X``, and score on each other version of its rows, in percent."""
        scores = []
        for train, test in self.splits:
            lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
            model = make_pipeline(StandardScaler(), lda).fit(X[train], self.y[train])
            scores.append([model.score(rows[test], self.y[test]) for rows in (X, *tests)])
        return 100 * np.mean(scores, axis=0)


def load_task(folder: Path, is_kth: bool, half: int | None) -> Task:
    files = sk.datasets.load_image_folder(folder).filenames
    y, inner = np.array([Path(file).relative_to(folder).parts[:2] for file in files]).T
    if half is not None:  # The first half is the one on which the invariant set was designed.
        rng = np.random.default_rng(0)
        kth = np.concatenate([rng.permutation(12) < 6 for _ in range(44)])
        dtd = np.concatenate([rng.permutation(40) < 20 for _ in range(10)])
        kept = (kth if is_kth else dtd) == (half == 1)
        files, y, inner = files[kept], y[kept], inner[kept]
    pictures = [Image.open(file).convert("RGB") for file in files]
    if is_kth:  # One physical sample of each material trains, and the other three test.
        splits = [(inner == sample, inner != sample) for sample in np.unique(inner)]
    else:
        pictures = [ImageOps.fit(picture, (200, 200), Image.LANCZOS) for picture in pictures]
        splits = list(RepeatedStratifiedKFold(n_repeats=10, random_state=0).split(y, y))
    return Task([np.array(picture) for picture in pictures], y, splits)


def turned(image: np.ndarray, angle: float) -> np.ndarray:
    """Turn an image, and keep the central square that every angle fills, or 64 px."""
    side = max(int(min(image.shape[:2]) / 2**0.5), 64)
    top, left = ((length - side) // 2 for length in image.shape[:2])
    picture = Image.fromarray(image).rotate(angle, Image.BICUBIC)
    return np.array(picture)[top : top + side, left : left + side]


def descriptors() -> Iterator[tuple[str, Describe]]:
    for color in (True, False):
        suffix = ", colour" * color
        make = partial(sk.SteerableStatsTransformer, color=color, device="cpu")
        yield f"invariant{suffix}", make("invariant").transform
        yield f"invariant, no exposure{suffix}", make("invariant", exclude="exposure").transform
        yield f"brown_normalized{suffix}", make("brown_normalized").transform
        for peer in (peers.lbp, peers.glcm, peers.gabor, peers.scattering, peers.pooled_scattering):
            yield f"{peer.__name__}{suffix}", partial(peer, color=color)
    yield "portilla_simoncelli", sk.SteerableStatsTransformer("portilla_simoncelli").transform
    yield "ResNet-18", partial(peers.resnet, color=True)


def assess(describe: Describe, kth: Task, dtd: Task) -> dict[str, float]:
    describe(dtd.images[:16])
    elapsed = np.median([seconds(partial(describe, dtd.images[:48])) for _ in range(3)])
    row = {"ms": 1e3 * elapsed / 48}
    for name, task in (("KTH", kth), ("DTD", dtd)):
        whole = [describe(task.images), describe([image // 2 for image in task.images])]
        squares = [describe([turned(x, angle) for x in task.images]) for angle in (0, 30, 90)]
        with threadpool_limits(1, "blas"):
            (plain, dim), (square, *others) = (
                task.accuracy(*np.float64(x)) for x in (whole, squares)
            )
        row |= {"columns": whole[0].shape[1], name: plain, f"{name} dim": dim - plain}
        row |= {f"{name} {a}°": one - square for a, one in zip((30, 90), others, strict=True)}
    return row


def selectors(kth: Task) -> pd.DataFrame:
    """Return the accuracy of a logistic regression on ten selected columns."""
    model, table = LogisticRegression(max_iter=1000), {}
    methods = {
        "ShapRanker": [sk.ShapRanker(model, n_features_to_select=10)],
        "ShapRanker, step=None": [sk.ShapRanker(model, n_features_to_select=10, step=None)],
        "RFE": [RFE(model, n_features_to_select=10)],
        "ForwardStatSelector": [sk.ForwardStatSelector(10, random_state=0)],
        "all": [],
    }
    for name, color in (("brown", False), ("brown_normalized", False), ("invariant", True)):
        X = np.float64(sk.SteerableStatsTransformer(name, color=color).transform(kth.images))
        for method, steps in methods.items():
            pipeline = make_pipeline(StandardScaler(), *steps, model)
            with threadpool_limits(1, "blas"):
                scores = [pipeline.fit(X[a], kth.y[a]).score(X[b], kth.y[b]) for a, b in kth.splits]
            table.setdefault(name, {})[method] = 100 * np.mean(scores)
    return pd.DataFrame(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.descriptors", description=__doc__)
    parser.add_argument("folders", nargs=2, type=Path)
    parser.add_argument("--only", default="", help="descriptors whose names hold this text")
    parser.add_argument("--half", type=int, choices=(1, 2), help="of 528 and of 400 images")
    options = parser.parse_args()
    kth, dtd = (load_task(f, index == 0, options.half) for index, f in enumerate(options.folders))
    rows = {name: assess(one, kth, dtd) for name, one in descriptors() if options.only in name}
    print(pd.DataFrame(rows).T.round(1).to_string())
    if not options.only:
        print(selectors(kth).round(1).to_string())
