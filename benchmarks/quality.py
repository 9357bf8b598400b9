"""The figures of the "Which set, which selector" page: python -m benchmarks.quality FOLDER."""

import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import sktexstats as sk

if __name__ == "__main__":
    listing = sk.datasets.load_image_folder(sys.argv[1])
    for name in ("brown", "brown_normalized", "portilla_simoncelli", "invariant"):
        transformer = sk.SteerableStatsTransformer(name)
        X, y = sk.extract_crop_statistics(
            listing.filenames, transformer, on_small="skip", random_state=0
        )
        methods = (
            ["forward", "weight", "shapley", "anova", "random"] if name == "brown" else "forward"
        )
        sizes = [3, 4, 5, 6, 7, 10, 15] if name == "brown" else [10]
        curve = sk.studies.selection_curve(X, y, sizes=sizes, methods=methods, random_state=0)
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        halves = GroupShuffleSplit(5, test_size=0.5, random_state=0)
        with threadpool_limits(1, "blas"):
            accuracy = np.mean(
                cross_val_score(classifier, X, listing.target[y], groups=y, cv=halves)
            )
        print(f"\n{name}: class accuracy {accuracy:.3f}, and held-out MAP@R")
        print(curve.pivot_table("score", "method", "n_statistics").round(3).to_string(na_rep=""))
