"""Every estimator and function, on small and large inputs of every kind."""

from functools import partial

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

import sktexstats as sk
from sktexstats import datasets, segmentation
from sktexstats.pyramid import SteerablePyramid
from sktexstats.statistics import TextureStatistics

from .harness import Bench

CROP_PIXELS = 128 * 128


def run(bench: Bench) -> None:
    _images(bench)
    _tables(bench)


def _images(bench: Bench) -> None:
    print("Times are for 128×128 pixels of input, so equal figures mean linear time.")
    photo = np.tile(datasets.load_sample_textures().images[2], (4, 4))
    rng = np.random.default_rng(0)
    inputs = {
        "64 px": [photo[:64, :64]] * 800,
        "200 px": [photo[:200, :200]] * 80,
        "321×481": [photo[:321, :481]] * 20,
        "257 px, a prime": [photo[:257, :257]] * 40,
        "1,009 px, a prime": [photo[:1009, :1009]] * 2,
        "2,048 px": [photo],
        "mixed sizes": [photo[:h, :w] for h, w in rng.integers(100, 500, (40, 2))],
        "float64": bench.crops[:200].astype(float),
        "files": bench.files[::20],
    }

    def per_area(name, work, images):
        area = sum((sk.load_image(x) if isinstance(x, str) else x).size for x in images)
        bench.time(name, partial(work, images), area / CROP_PIXELS, repeats=1)

    for name in ("brown", "portilla_simoncelli"):
        transform = sk.SteerableStatsTransformer(name, device=bench.device).transform
        for label, images in inputs.items():
            per_area(f"{name}, {label}", transform, images)
    transformer = sk.SteerableStatsTransformer(device=bench.device)
    per_area(
        "brown, 10,000 crops", transformer.transform, [*bench.crops] * (10_000 // len(bench.crops))
    )
    labels = np.indices((512, 512)).sum(0) // 200
    per_area(
        "transform_regions, 5 labels",
        lambda x: transformer.transform_regions(x[0], labels.clip(0, 4)),
        [photo[:512, :512]],
    )
    square = photo[:512, :512]
    for label, parameters, image in (
        ("colour", {"color": True}, np.dstack([square] * 3)),
        ("8 bands", {"color": "bands"}, np.dstack([square] * 8)),
        ("reflect", {"boundary": "reflect"}, square),
        ("missing pixels", {}, np.ma.array(square, mask=labels == 2)),
    ):
        variant = sk.SteerableStatsTransformer(device=bench.device, **parameters)
        per_area(f"brown, 512 px, {label}, a channel", variant.fit_transform, [image] * 4)
    for pooling in (sk.GridPooling(64), sk.GazePooling((256, 256))):
        pooled = sk.SteerableStatsTransformer(pooling=pooling, device=bench.device)
        per_area(f"brown, {type(pooling).__name__}", pooled.fit_transform, [photo[:512, :512]] * 8)
    deplete = sk.HeegerBergenSynthesizer(device=bench.device).transform
    for label in ("64 px", "200 px", "321×481", "257 px, a prime", "2,048 px", "mixed sizes"):
        per_area(f"Heeger-Bergen, {label}", deplete, inputs[label][: len(inputs[label]) // 4 + 1])
    per_area("load_image", lambda files: [sk.load_image(file) for file in files], inputs["files"])
    per_area("make_crops", sk.make_crops, inputs["files"])
    per_area(
        "extract_image_statistics",
        partial(sk.extract_image_statistics, device=bench.device),
        inputs["files"],
    )

    tensor = torch.tensor(bench.crops[:20], device=bench.device, requires_grad=True)
    pyramid, module = SteerablePyramid(), TextureStatistics("portilla_simoncelli")
    bench.time(
        "SteerablePyramid and back", lambda: pyramid.reconstruct(pyramid(tensor.detach())).cpu(), 20
    )
    bench.time(
        "TextureStatistics with gradient",
        lambda: torch.autograd.grad(module(tensor).sum(), tensor)[0].cpu(),
        20,
    )
    bench.time("make_textures", partial(datasets.make_textures, 24), 24 * 4, 1)


def _tables(bench: Bench) -> None:
    print("Times are for the whole call.")
    once = partial(bench.time, repeats=1)
    shared = {"random_state": 0, "device": bench.device}
    sk.ContrastiveStatSelector(max_epochs=1, **shared).fit(*datasets.make_planted_table())
    for n_groups in (50, 5000, 50_000):
        X, y = datasets.make_planted_table(n_groups, n_informative=20, n_noise=130, random_state=0)
        net = sk.ContrastiveStatSelector(**shared)
        for name, work in {
            "ContrastiveStatSelector.fit": partial(net.fit, X, y),
            "ShapRanker.fit, prefit": partial(sk.ShapRanker(net, prefit=True).fit, X, y),
            "ForwardStatSelector.fit, 50 of 150": partial(
                sk.ForwardStatSelector(**shared).fit, X, y
            ),
            "score": partial(net.score, X, y),
            "TextureKFold": lambda X=X, y=y: list(sk.TextureKFold().split(X, y)),
        }.items():
            once(f"{name}, {n_groups:,} images", work)

    X, y = datasets.make_planted_table(400, n_informative=20, n_noise=130, random_state=0)
    deep = sk.ContrastiveStatSelector(hidden_layer_sizes=(64,), **shared)
    once("ShapRanker.fit, a hidden layer, 400 images", partial(sk.ShapRanker(deep).fit, X, y))
    once("embedding_scorer, 400 images", partial(sk.embedding_scorer, deep.fit(X, y), X, y))
    once("ShapRanker.fit, a classifier", partial(sk.ShapRanker(LogisticRegression()).fit, X, y % 3))
    forward = sk.ForwardStatSelector(5, **shared)
    once(
        "bootstrap_ranking, 5 resamples",
        partial(sk.bootstrap_ranking, forward, X, y, n_resamples=5),
    )
    pairs = segmentation.make_texture_pairs(bench.files[::2], **shared)
    differences = segmentation.AbsoluteDifference().fit_transform(pairs.X)
    for observer in (segmentation.LinearObserver(), segmentation.NetObserver()):
        once(
            f"{type(observer).__name__}.fit, {len(pairs.y):,} pairs",
            partial(observer.fit, differences, pairs.y),
        )
    once("pair_angles", partial(segmentation.pair_angles, pairs))
    once("intrinsic_dimension", partial(segmentation.intrinsic_dimension, differences))
