"""The pairs that higher-order statistics rescue, and whether they can be told in advance."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest, fisher_exact
from sklearn.model_selection import GroupKFold

from sktexstats.segmentation import LinearObserver

from ._observing import Runner, Task

_N_FOLDS = 10


def rescue_analysis(task: Task, runner: Runner, seed: int) -> dict[str, Any]:
    def cross_predict(task: Task, orders: list[str], seed: int) -> dict[str, np.ndarray]:
        n_folds = min(_N_FOLDS, len(np.unique(task.groups)))
        splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
        folds = list(splitter.split(task.X, groups=task.groups))
        # With next to no rescued pairs, a fold may have only one class to learn from.
        trainable = [(train, test) for train, test in folds if np.ptp(task.y[train])]
        models = {name: (LinearObserver(), task.columns(name)) for name in orders}
        predictions = {name: np.zeros_like(task.y) for name in orders}
        found = runner.predict(task, models, trainable, "Rescued pairs") if trainable else []
        for predicted, (_, test) in zip(found, trainable, strict=True):
            for name in orders:
                predictions[name][test] = predicted[name]
        return predictions

    answers = cross_predict(task, ["spectral", "higher"], seed)
    spectral, higher = answers["spectral"] == task.y, answers["higher"] == task.y
    rescued = higher & ~spectral
    (guessed,) = cross_predict(
        replace(task, y=rescued.astype(int)), ["spectral+higher"], seed + 1
    ).values()

    counts = np.bincount(2 * guessed + rescued, minlength=4).reshape(2, 2)
    labels = ["not rescued", "rescued"]
    discordant = int(counts[0, 1] + counts[1, 0])
    tests = {
        "rescued_by_higher": rescued.mean(),
        "rescued_by_spectral": (spectral & ~higher).mean(),
        "spectral_errors_rescued": rescued.sum() / max((~spectral).sum(), 1),
        "identification_accuracy": np.trace(counts) / counts.sum(),
        "mcnemar_p": binomtest(int(counts[0, 1]), discordant).pvalue if discordant else 1.0,
        "fisher_p": fisher_exact(counts).pvalue,
    }
    outcomes = {
        "matched": task.y == 1,
        "spectral_correct": spectral,
        "higher_correct": higher,
        "rescued": rescued,
        "predicted_rescued": guessed == 1,
    }
    return {
        "rescue": pd.DataFrame(outcomes).rename_axis("pair"),
        "confusion": pd.DataFrame(
            counts, pd.Index(labels, name="predicted"), pd.Index(labels, name="observed")
        ),
        "rescue_tests": pd.Series(tests, name="value").rename_axis("measure"),
    }
