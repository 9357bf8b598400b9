"""Every estimator and function, on small and large inputs of every kind."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import sktexstats as sk
from sktexstats import datasets, segmentation
from sktexstats.pyramid import SteerablePyramid
from sktexstats.statistics import TextureStatistics

from .harness import Bench, seconds

CROP_PIXELS = 128 * 128


def run(bench: Bench) -> None:
    print("Milliseconds for 128×128 pixels of one channel, so equal figures mean linear time.")
    _sizes(bench)
    _images(bench)
    _tables(bench)


def _sizes(bench: Bench) -> None:
    """Time first calls, which include building the filters, in grey and in colour."""
    photo = np.tile(datasets.load_sample_textures().images.transpose(1, 2, 0), (4, 4, 1))
    shapes = {
        "64": [(64, 64)] * 400,
        "200": [(200, 200)] * 40,
        "321×481": [(321, 481)] * 10,
        "257": [(257, 257)] * 20,
        "1,009": [(1009, 1009)] * 2,
        "2,048": [(2048, 2048)],
        "mixed": np.random.default_rng(0).integers(100, 500, (20, 2)),
    }
    print(f"{'':36}", *(f"{label:>8}" for label in shapes))
    for color in (False, True):
        for name, (work, share) in _image_calls(color, bench.device).items():
            times = []
            for sides in shapes.values():
                kept = sides[: math.ceil(len(sides) * share / (3 if color else 1))]
                images = [photo[:h, :w] if color else photo[:h, :w, 2] for h, w in kept]
                area = sum(image.size for image in images) / CROP_PIXELS
                is_too_slow = share < 0.1 and area > 70
                times.append(np.nan if is_too_slow else seconds(partial(work, images)) / area)
            title = name + ", colour" * color
            print(f"{title:36}", *(f"{1e3 * time:8.1f}" for time in times), flush=True)


def _image_calls(color: bool, device: str) -> dict[str, tuple[Callable, float]]:
    """Return each call on a list of images, with the share of the images that it is timed on."""
    shared = {"color": color, "device": device}
    make = partial(sk.SteerableStatsTransformer, **shared)

    def each(work):
        return lambda images: [work(image) for image in images]

    def halves(image):
        return np.indices(image.shape[:2])[1] * 2 // image.shape[1]

    def with_specks(image):
        image = image.copy()
        image[::50, ::50] = np.nan
        return image

    omitting = make("invariant", nan_policy="omit")
    synthesizer = sk.StatisticsSynthesizer(max_iter=10, tol=0, random_state=0, **shared)
    return {
        **{
            name: (make(name).transform, 1)
            for name in ("brown", "portilla_simoncelli", "invariant")
        },
        "brown, two regions": (each(lambda x: make().transform_regions(x, labels=halves(x))), 0.25),
        "brown, GridPooling": (
            each(lambda x: make(pooling=sk.GridPooling(64)).fit_transform([x])),
            0.25,
        ),
        "invariant, with gaps": (each(lambda x: omitting.transform([with_specks(x)])), 0.25),
        "invariant, map": (each(omitting.transform_map), 0.25),
        "invariant, map with gaps": (each(lambda x: omitting.transform_map(with_specks(x))), 0.05),
        "phase_scramble": (partial(sk.phase_scramble, color=color), 1),
        "Heeger-Bergen": (sk.HeegerBergenSynthesizer(**shared).transform, 0.25),
        "synthesis, ten steps": (synthesizer.transform, 0.01),
    }


def _images(bench: Bench) -> None:
    def per_area(name, work, images):
        area = sum((sk.load_image(x) if isinstance(x, str) else x).size for x in images)
        bench.time(name, partial(work, images), area / CROP_PIXELS, repeats=1)

    make = partial(sk.SteerableStatsTransformer, device=bench.device)
    square, files = datasets.load_sample_textures().images[2], bench.files[::20]
    per_area("brown, 10,000 crops", make().transform, [*bench.crops] * (10_000 // len(bench.crops)))
    per_area("brown, float64", make().transform, bench.crops[:200].astype(float))
    per_area("brown, 8 bands", make(color="bands").fit_transform, [np.dstack([square] * 8)] * 4)
    per_area("brown, reflect", make(boundary="reflect").transform, [square] * 4)
    per_area(
        "brown, GazePooling", make(pooling=sk.GazePooling((256, 256))).fit_transform, [square] * 8
    )
    per_area("load_image", lambda files: [sk.load_image(file) for file in files], files)
    per_area("make_crops", sk.make_crops, files)
    per_area(
        "extract_image_statistics", partial(sk.extract_image_statistics, device=bench.device), files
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
            "… with loss='neighbors'": partial(clone(net).set_params(loss="neighbors").fit, X, y),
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
    ranker = sk.ShapRanker(LogisticRegression(), n_features_to_select=10)
    once("… in rounds, down to 10 columns", partial(ranker.fit, X, y % 3))
    once("ShapRanker.explain, one row", partial(ranker.explain, X[:1]))
    once("smallest_matching_set", partial(sk.studies.smallest_matching_set, X, y, **shared))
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
