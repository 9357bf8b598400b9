"""The figures on rankings in the docs: python -m benchmarks.rankings FOLDER dtd|kth [SECTION ...].

authors_rankings.csv holds the ranks that the StatTexNet authors stored, from the whole data sets.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit
from sklearn.preprocessing import QuantileTransformer, StandardScaler

import sktexstats as sk
from sktexstats.studies import ranking_study, smallest_matching_set

from .harness import seconds

ORDERINGS = ("weight", "shapley")


def coverage(files: np.ndarray, _: str) -> None:
    """Print the share of one half's ranks that fall in the other half's intervals."""
    for seed in range(2):
        halves = np.array_split(np.random.default_rng(seed).permutation(files), 2)
        first, second = (ranking_study(half, n_runs=3, random_state=seed) for half in halves)
        for one, other in ((first, second), (second, first)):
            shares = [
                ranks[f"{by}_rank"]
                .sort_index()
                .between(*(bounds[f"{by}_rank_{end}"].sort_index() for end in ("low", "high")))
                .mean()
                for ranks, bounds in (
                    (other.ranking, one.ranking),
                    (other.group_ranks, one.group_intervals),
                )
                for by in ORDERINGS
            ]
            print("statistics, then groups, by weight and Shapley value:", np.round(shares, 2))


def losses(files: np.ndarray, _: str) -> None:
    """Print held-out MAP@R, as the mean of five splits in half."""
    X, y = sk.extract_crop_statistics(files, on_small="skip", random_state=0)
    rows = []
    for train, test in GroupShuffleSplit(5, test_size=0.5, random_state=0).split(X, y, y):
        row = {}
        for scaler in (StandardScaler(), QuantileTransformer(output_distribution="normal")):
            name, Z = (
                type(scaler).__name__,
                scaler.fit(X.iloc[train].astype(float)).transform(X.astype(float)),
            )
            seen, unseen = (Z[train], y[train]), (Z[test], y[test])
            row[name, "input"] = sk.retrieval_score(*unseen)
            row[name, "forward, ten"] = (
                sk.ForwardStatSelector(10, random_state=0).fit(*seen).score(*unseen)
            )
            for loss in ("lifted", "neighbors"):
                net = sk.ContrastiveStatSelector(10, loss=loss, random_state=0)
                row[name, f"{loss}, seconds"] = seconds(lambda net=net, seen=seen: net.fit(*seen))
                row[name, f"{loss}, embedding"] = sk.embedding_scorer(net, *unseen)
                row[name, f"{loss}, ten"] = net.score(*unseen)
        rows.append(pd.Series(row))
    print(pd.DataFrame(rows).mean().unstack(0).round(3))


def authors(files: np.ndarray, name: str) -> None:
    """Print Spearman's correlation with the authors' ranks, and the groups' mean ranks."""
    theirs = pd.read_csv(Path(__file__).with_name("authors_rankings.csv"), index_col="name")
    X, y = sk.extract_crop_statistics(files, on_small="skip", random_state=0)
    groups = sk.SteerableStatsTransformer().get_feature_info()["group"]
    for scaler in (
        StandardScaler(),
        QuantileTransformer(output_distribution="normal", random_state=0),
    ):
        net = sk.ContrastiveStatSelector(n_runs=10, random_state=0)
        ranker = sk.ShapRanker(net).fit(scaler.fit_transform(X.astype(float)), y)
        ranks = pd.DataFrame(
            {
                by: one.run_rankings_.mean(0)
                for by, one in zip(ORDERINGS, (ranker.estimator_, ranker), strict=True)
            },
            X.columns,
        )
        print(
            scaler,
            [
                ranks[by].corr(theirs[f"{name}_original_{by}"], "spearman").round(2)
                for by in ORDERINGS
            ],
        )
        print(ranks.groupby(groups).mean().round().sort_values("shapley"))
        print("best by weight:", *ranks.nsmallest(6, "weight").index, sep="\n  ")
    print(theirs.filter(like=f"{name}_original").groupby(groups).mean().round())


def wider_sets(files: np.ndarray, _: str) -> None:
    """Print the groups and the smallest set, for the Portilla-Simoncelli set and in colour."""
    for settings in ({"statistics": "portilla_simoncelli"}, {"color": True}):
        transformer = sk.SteerableStatsTransformer(**settings)
        result = ranking_study(files, transformer=transformer, n_runs=3, random_state=0)
        smallest = smallest_matching_set(result.X, result.y, random_state=0)
        print(
            settings,
            result,
            f"{len(smallest.names)} score {smallest.score:.3f}, and all {smallest.full_score:.3f}",
            sep="\n",
        )
        if transformer.color:
            within = result.ranking[result.ranking["second_channel"].isna()]
            print(within.groupby("channel")["shapley_rank"].mean().round())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, name, *chosen = sys.argv[1:]
    for section in (coverage, losses, authors, wider_sets):
        if section.__name__ in (chosen or [section.__name__]):
            print(f"\n== {section.__name__}", flush=True)
            section(sk.datasets.load_image_folder(folder).filenames, name)
