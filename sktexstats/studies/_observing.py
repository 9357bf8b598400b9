"""Training and testing observers on splits of pairs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from sktexstats._utils import Memory, Names, run_tasks
from sktexstats.segmentation import AbsoluteDifference, ColumnSelector, Pairs

ORDERS = ("pixel", "spectral", "higher")

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Task:
    """The same-or-different task: absolute differences, labels and groups."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    info: pd.DataFrame

    @classmethod
    def from_pairs(cls, pairs: Pairs) -> "Task":
        X = np.asarray(AbsoluteDifference().fit_transform(pairs.X), np.float32)
        return cls(X, pairs.y, pairs.groups, pairs.feature_info)

    def columns(self, orders: Names | None = None, **selection: Any) -> np.ndarray:
        return ColumnSelector(orders, statistics=self.info, **selection).fit(self.X[:1]).support_

    def combinations(self) -> dict[str, np.ndarray]:
        """Return the columns of each of the seven combinations of orders."""
        chosen = (orders for count in (1, 2, 3) for orders in combinations(ORDERS, count))
        return {"+".join(orders): self.columns(orders) for orders in chosen}

    def random_splits(self, n_splits: int, test_size: float, seed: int) -> list[Split]:
        splitter = GroupShuffleSplit(n_splits, test_size=test_size, random_state=seed)
        return list(splitter.split(self.X, groups=self.groups))


@dataclass(frozen=True)
class Runner:
    """Runs many fits, a task a split."""

    n_jobs: int | None
    memory: Memory
    verbose: int

    def predict(
        self,
        task: Task,
        models: Mapping[Any, tuple[Any, np.ndarray]],
        splits: Iterable[Split],
        title: str,
    ) -> list[dict[Any, np.ndarray]]:
        """Fit each (observer, columns) on each split, and return its test predictions."""
        return run_tasks(
            [partial(_predict_split, task, models, *split) for split in splits],
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            memory=self.memory,
            description=title,
            unit="split",
        )

    def accuracy(
        self,
        task: Task,
        models: Mapping[Any, tuple[Any, np.ndarray]],
        splits: list[Split],
        title: str,
        key_names: tuple[str, ...] = ("statistics",),
    ) -> pd.DataFrame:
        """Return a row for each model and split, with the share of test pairs that it got right."""
        predictions = self.predict(task, models, splits, title)
        rows = [
            (*np.atleast_1d(key).tolist(), number, np.mean(predicted[key] == task.y[test]))
            for key in models
            for number, (predicted, (_, test)) in enumerate(zip(predictions, splits, strict=True))
        ]
        return pd.DataFrame(rows, columns=[*key_names, "split", "accuracy"])


def _predict_split(
    task: Task, models: Mapping[Any, tuple[Any, np.ndarray]], train: np.ndarray, test: np.ndarray
) -> dict[Any, np.ndarray]:
    predictions = {}
    for key, (observer, columns) in models.items():
        seen, unseen = task.X[train][:, columns], task.X[test][:, columns]
        observer = clone(observer)
        if isinstance(observer, Pipeline):
            reducer, observer = observer[:-1], observer[-1]
            seen, unseen = reducer.fit_transform(seen), reducer.transform(unseen)
        grouping = {"groups": task.groups[train]} if has_fit_parameter(observer, "groups") else {}
        predictions[key] = observer.fit(seen, task.y[train], **grouping).predict(unseen)
    return predictions
