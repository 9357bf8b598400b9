"""How the files in this folder were made. Run it with version 0.1.0 (commit 9a21d10) alone.

Each file is a pickled ``(object, {method: (arguments, result)})``. A result under the name of an
attribute has the arguments None.
"""

import pickle
from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sktexstats as sk
from sktexstats import segmentation


def store(name, stored, **calls):
    results = {}
    for method, arguments in calls.items():
        found = getattr(stored, method)
        found = found if arguments is None else found(*arguments)
        found = found.values if method == "get_explanation" else found
        results[method] = arguments, np.asarray(found)
    Path(__file__).with_name(f"{name}.pickle").write_bytes(pickle.dumps((stored, results)))


def main():
    photos = np.uint8(255 * sk.datasets.load_sample_textures().images)
    images = photos[1:, :64, :64].copy()
    X, y = sk.datasets.make_planted_table(12, n_informative=2, n_noise=4, random_state=0)
    X, classes = X.to_numpy(), y % 2
    named = {"transform": (images,), "get_feature_names_out": ()}
    selected = {"transform": (X,), "score": (X, y), "ranking_": None}
    net = {"n_components": 3, "max_epochs": 4, "random_state": 0}

    for name in ("brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito"):
        store(name, sk.SteerableStatsTransformer(name).fit(images), **named)
    for pooling in (sk.GridPooling(48), sk.GazePooling((20, 30), 2, fovea_radius=20)):
        pooled = sk.SteerableStatsTransformer(n_scales=2, pooling=pooling).fit(images)
        store(type(pooling).__name__, pooled, **named)
    module = sk.statistics.TextureStatistics(include=["end_stop", "pixel_mean"])
    store("TextureStatistics", module, forward=(torch.tensor(images[0, None] / np.float32(255)),))

    linear = sk.ContrastiveStatSelector(2, n_runs=2, **net).fit(X, y)
    store("ContrastiveStatSelector", linear, embed=(X,), loss_curve_=None, **selected)
    deep = sk.ContrastiveStatSelector(hidden_layer_sizes=(4,), normalize=False, **net)
    ranker = sk.ShapRanker(deep, random_state=0).fit(X, y)
    store("ShapRanker_net", ranker, embed=(X,), get_explanation=(), **selected)
    for name, model in (("linear", LogisticRegression()), ("forest", RandomForestClassifier(2))):
        ranker = sk.ShapRanker(model, random_state=0).fit(X, classes)
        store(
            f"ShapRanker_{name}", ranker, get_explanation=(), **selected | {"score": (X, classes)}
        )
    store("ForwardStatSelector", sk.ForwardStatSelector(2, random_state=0).fit(X, y), **selected)
    store("TextureKFold", sk.TextureKFold(3, shuffle=True, random_state=0), get_n_splits=())

    crops, sources = sk.make_crops(photos, size=64, random_state=0)
    steps = sk.SteerableStatsTransformer(), StandardScaler(), sk.ContrastiveStatSelector(5, **net)
    store("Pipeline", make_pipeline(*steps).fit(crops, sources), **named)

    store("AbsoluteDifference", segmentation.AbsoluteDifference().fit(X), transform=(X,))
    wide = np.arange(150.0)[None]
    columns = segmentation.ColumnSelector("first", exclude="pixel", statistics="brown")
    store("ColumnSelector", columns.fit(wide), transform=(wide,))
    for observer in (segmentation.LinearObserver(), segmentation.NetObserver((3,), random_state=0)):
        store(type(observer).__name__, observer.fit(X, classes), predict_proba=(X,))

    heeger_bergen = sk.HeegerBergenSynthesizer(n_iter=1, random_state=0)
    store("HeegerBergenSynthesizer", heeger_bergen, transform=(images[:1],))
    matcher = sk.StatisticsSynthesizer("brown", include="pixel", random_state=0)
    store("StatisticsSynthesizer", matcher, transform=(images[:1],))


if __name__ == "__main__":
    main()
