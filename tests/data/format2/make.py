"""How the files in this folder were made. Run it with version 0.2.0 (commit b5eac56) alone.

Each ``.pickle`` file is a pickled ``(object, {method: (arguments, result)})``. A result under the
name of an attribute has the arguments None. Each ``.json`` file is the record of a synthesis, in
format 1, and lies beside its image. ``csv_columns.txt`` has the first line of each CSV file that
the commands write.
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sktexstats as sk
from sktexstats import segmentation
from sktexstats.cli import main as run_command

FOLDER = Path(__file__).parent


def store(name, stored, **calls):
    # The calls go to a copy, so that the stored object is as `fit` left it.
    results, used = {}, pickle.loads(pickle.dumps(stored))
    for method, arguments in calls.items():
        found = getattr(used, method)
        found = found if arguments is None else found(*arguments)
        found = found.values if method in ("get_explanation", "explain") else found
        results[method] = arguments, np.asarray(found)
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps((stored, results)))


def store_transformers(photos):
    images = photos[1:, :64, :64].copy()
    colored = np.moveaxis(photos[:, :64, :64], 0, -1)[None].copy()
    named = {"transform": (images,), "get_feature_names_out": ()}
    for name in ("brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito"):
        store(name, sk.SteerableStatsTransformer(name).fit(images), transform=(images[:1],))
    for color in (True, "bands"):
        invariant = sk.SteerableStatsTransformer("invariant", color=color).fit(colored)
        store(f"invariant_{color}", invariant, **named | {"transform": (colored,)})
    for pooling in (sk.GridPooling(48), sk.GazePooling((20, 30), 2, fovea_radius=20)):
        settings = {"n_scales": 2, "include": ["pixel", "end_stop"]}
        pooled = sk.SteerableStatsTransformer(pooling=pooling, **settings).fit(images)
        store(type(pooling).__name__, pooled, **named)
    module = sk.statistics.TextureStatistics("invariant", exclude="exposure")
    store("TextureStatistics", module, forward=(torch.tensor(images[0, None] / np.float32(255)),))

    heeger_bergen = sk.HeegerBergenSynthesizer(n_iter=1, random_state=0)
    store("HeegerBergenSynthesizer", heeger_bergen, transform=(images[:1],))
    matcher = sk.StatisticsSynthesizer("brown", include="pixel", random_state=0)
    store("StatisticsSynthesizer", matcher, transform=(images[:1],))

    crops, sources = sk.make_crops(photos, size=64, random_state=0)
    selector = sk.ContrastiveStatSelector(5, n_components=3, max_epochs=4, random_state=0)
    pipeline = make_pipeline(sk.SteerableStatsTransformer(), StandardScaler(), selector)
    store("Pipeline", pipeline.fit(crops, sources), **named)


def store_selectors():
    X, y = sk.datasets.make_planted_table(12, n_informative=2, n_noise=4, random_state=0)
    X, classes = X.to_numpy(), y % 3
    selected = {"transform": (X,), "score": (X, y), "ranking_": None}
    net = {"n_components": 3, "max_epochs": 4, "random_state": 0}

    linear = sk.ContrastiveStatSelector(2, loss="neighbors", n_runs=2, **net).fit(X, y)
    store("ContrastiveStatSelector", linear, embed=(X,), loss_curve_=None, **selected)
    store("ForwardStatSelector", sk.ForwardStatSelector(2, random_state=0).fit(X, y), **selected)
    by_class = sk.ForwardStatSelector(2, random_state=0).fit(X, classes, y)
    store("ForwardStatSelector_classes", by_class, **selected | {"score": (X, classes, None, y)})
    store("TextureKFold", sk.TextureKFold(3, shuffle=True, random_state=0), get_n_splits=())

    ranker = sk.ShapRanker(sk.ContrastiveStatSelector(**net), random_state=0).fit(X, y)
    store("ShapRanker_net", ranker, embed=(X,), get_explanation=(), explain=(X[:2],), **selected)
    explained = {**selected, "get_explanation": (), "score": (X, classes)}
    for name, model, count in (
        ("linear", LogisticRegression(), None),
        ("forest", RandomForestClassifier(2), None),
        ("rounds", LogisticRegression(), 2),
        ("sampled", KNeighborsClassifier(algorithm="brute"), 2),
    ):
        ranker = sk.ShapRanker(model, n_features_to_select=count, random_state=0).fit(X, classes)
        more = {} if count else {"explain": (X[:2],)}
        store(f"ShapRanker_{name}", ranker, **explained, **more)

    store("AbsoluteDifference", segmentation.AbsoluteDifference().fit(X), transform=(X,))
    wide = np.arange(150.0)[None]
    columns = segmentation.ColumnSelector("first", include="end_stop", statistics="brown")
    store("ColumnSelector", columns.fit(wide), transform=(wide,))
    for observer in (segmentation.LinearObserver(), segmentation.NetObserver((3,), random_state=0)):
        store(type(observer).__name__, observer.fit(X, y % 2), predict_proba=(X,))


def store_records(photos):
    grass, gravel = photos[1:, :64, :64]
    shared = {"tol": 0.5, "max_iter": 5, "random_state": 0}
    sk.StatisticsSynthesizer(**shared).sample(gravel, 2)[1].save(FOLDER / "image.png")
    started = sk.StatisticsSynthesizer(initial_image=grass, **shared)
    started.synthesize(gravel).save(FOLDER / "started.png")
    pooled = sk.StatisticsSynthesizer(n_scales=2, pooling=sk.GridPooling(48), **shared)
    pooled.synthesize(gravel).save(FOLDER / "pooled.png")
    transformer = sk.SteerableStatsTransformer("brown_normalized", include="first")
    row = pd.Series(transformer.transform([gravel])[0], transformer.get_feature_names_out())
    of_row = sk.StatisticsSynthesizer("brown_normalized", output_shape=64, **shared)
    of_row.synthesize(row).save(FOLDER / "row.png")


def store_columns():
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name, "textures"), Path(name, "output")
        folder.mkdir()
        for index, image in enumerate(sk.datasets.make_textures(12, random_state=0)):
            Image.fromarray(np.uint8(255 * image)).save(folder / f"{index}.png")
        for command in ("rank", "depletion", "segmentation"):
            run_command([command, str(folder), "-o", str(output / command), "--quiet"])
        run_command(["stats", str(folder), "-o", str(output / "stats" / "stats.csv"), "--quiet"])
        lines = [
            f"{file.relative_to(output).as_posix()} {file.read_text().splitlines()[0]}\n"
            for file in sorted(output.rglob("*.csv"))
        ]
    (FOLDER / "csv_columns.txt").write_text("".join(lines))


if __name__ == "__main__":
    samples = np.uint8(255 * sk.datasets.load_sample_textures().images)
    store_transformers(samples)
    store_selectors()
    store_records(samples)
    store_columns()
