"""How well rows retrieve their siblings, or their class."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from sktexstats._utils import plain_torch

from ._siblings import Siblings, encode_labels, find_siblings

BLOCK_ROWS = 10_000
# Larger labels are split between blocks in pieces of this size.
_PIECE_ROWS = 100
# The number of distances held at once.
_CHUNK_DISTANCES = 2**20


def retrieval_score(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Return the mean average precision at R (MAP@R) under Euclidean distance.

    Each row is a query for the R other rows with its label. Its score is the mean, over the first
    R results, of the precision at each hit, with 0 for a miss. A tie counts against the query, so
    row order does not matter. A row with no sibling is a distractor but no query.

    More than 10,000 rows are scored in blocks of about that size, so that time stays linear.
    Images are dealt whole into blocks by a fixed shuffle; a label with over 100 rows is dealt in
    pieces. The score falls as a set, or block, holds more images: compare sets of one size.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Used as it is: standardise raw statistics first.
    y : array-like of shape (n_rows,)
        Each row's source image, or its class.
    sample_weight : array-like of shape (n_rows,), default=None
        Weights of the queries.
    groups : array-like of shape (n_rows,), default=None
        With classes as ``y``, each row's source image. A query then ignores its own source's rows.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    See Also
    --------
    sktexstats.embedding_scorer : Score a net's embedding in a search.
    sktexstats.studies.selection_curve : Retrieval against the number of statistics.

    Examples
    --------
    >>> from sktexstats import retrieval_score
    >>> retrieval_score([[0.0], [0.1], [5.0], [5.1]], ["a", "a", "b", "b"])
    1.0
    """
    X = np.asarray(check_array(X, dtype=[np.float64, np.float32], input_name="X"))
    siblings = find_siblings(y, groups)
    check_consistent_length(X, siblings.codes, sample_weight)
    precisions = np.empty(len(X))
    for rows in _blocks(siblings):
        sources = None if siblings.sources is None else torch.from_numpy(siblings.sources[rows])
        precisions[rows] = _average_precisions(X[rows], siblings.codes[rows], sources)
    queries = ~np.isnan(precisions)
    return float(np.average(precisions[queries], weights=_query_weights(sample_weight, queries)))


def _query_weights(sample_weight: ArrayLike | None, queries: np.ndarray) -> np.ndarray:
    """Check the rows' weights, and return those of the rows in the mask ``queries``."""
    weights = np.ones(len(queries)) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.ndim != 1 or not ((weights >= 0).all() and 0 < weights[queries].sum() < math.inf):
        raise ValueError("sample_weight must be finite, not negative, and not zero on all queries.")
    return weights[queries]


def _blocks(siblings: Siblings) -> Iterator[np.ndarray]:
    """Yield the rows of each block, with each label's rows adjacent."""
    n_rows = len(siblings.rows)
    within_label = np.arange(n_rows) - np.repeat(siblings.starts, siblings.sizes)
    pieces = np.cumsum(within_label % _PIECE_ROWS == 0) - 1
    n_blocks = math.ceil(n_rows / BLOCK_ROWS)
    blocks = np.random.default_rng(0).permutation(pieces[-1] + 1)[pieces] % n_blocks
    for block in range(n_blocks):
        yield siblings.rows[blocks == block]


@plain_torch()
def _average_precisions(
    X: np.ndarray, codes: np.ndarray, sources: torch.Tensor | None
) -> np.ndarray:
    """Score each row of a block whose siblings are adjacent; NaN for a row with no sibling."""
    points = torch.from_numpy(X - X.mean(axis=0, dtype=np.float64))
    squares = points.square().sum(1)
    _, starts, inverse, sizes = map(torch.from_numpy, np.unique_all(codes))
    starts, sizes = starts[inverse, None], sizes[inverse, None]

    precisions = []
    for queries in torch.arange(len(points)).split(max(_CHUNK_DISTANCES // len(points), 1)):
        # Squared distances, less each query's own squared length, which changes no order.
        distances = torch.addmm(squares, points[queries], points.T, alpha=-2)
        n_siblings = sizes[queries] - 1
        steps = torch.arange(int(n_siblings.max()) + 1)
        members = starts[queries] + steps.minimum(n_siblings)
        is_sibling = (steps <= n_siblings) & (members != queries[:, None])
        if sources is not None:
            is_kin = sources[queries, None] == sources
            distances.masked_fill_(is_kin, math.inf)
            is_sibling &= ~is_kin.gather(1, members)
            n_siblings = is_sibling.sum(1, keepdim=True)
        siblings = distances.gather(1, members).masked_fill(~is_sibling, math.inf).sort().values
        strangers = distances.scatter_(1, members, math.inf).topk(len(steps), largest=False).values

        round_off = 1e-13 * (siblings.abs() + 3 * squares[queries, None])
        ranks = steps + 1 + torch.searchsorted(strangers, siblings + round_off, right=True)
        hits = (ranks <= n_siblings) * (steps + 1.0).double() / ranks
        precisions.append(hits.sum(1) / n_siblings[:, 0])
    return torch.cat(precisions).numpy()


class KnownClasses(TypedDict):
    """What a selector keeps of the classes that it was fitted to."""

    labels: np.ndarray
    means: np.ndarray
    """The mean row of each class, of shape ``(n_classes, n_features)``."""
    has_groups: bool
    """Whether ``fit`` was given groups, so that the labels are surely classes."""


def score_held_out(
    selector: Any,
    place: Callable[[ArrayLike], np.ndarray],
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> float:
    """Score a fitted selector so that crops of one image cannot vouch for each other's class.

    ``place`` turns the selector's input into the points whose distances count.
    """
    points, known = place(X), getattr(selector, "_classes", None)
    if known is None or groups is not None:
        return retrieval_score(points, y, sample_weight=sample_weight, groups=groups)
    classes = pd.Index(known["labels"]).get_indexer(column_or_1d(y))
    if (classes < 0).all() and not known["has_groups"]:  # These are images with many crops.
        return retrieval_score(points, y, sample_weight=sample_weight)
    if (classes < 0).mean() > 0.5:
        raise ValueError(
            "Most of these rows have a class that was not seen in fit. Split with "
            "StratifiedGroupKFold, or pass the rows' groups to score. If y gives source images, "
            "split with TextureKFold."
        )

    check_consistent_length(points, classes, sample_weight)
    names = getattr(selector, "feature_names_in_", None)
    means = known["means"] if names is None else pd.DataFrame(known["means"], columns=names)
    hits = pairwise_distances_argmin(points, place(means).astype(points.dtype)) == classes
    weights, codes = _query_weights(sample_weight, np.ones(len(hits), bool)), encode_labels(y)
    totals, right = np.bincount(codes, weights), np.bincount(codes, weights * hits)
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def embedding_scorer(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike) -> float:
    """Score a net's embedding instead of its selected columns; pass it as ``scoring=``.

    The score is `retrieval_score` if ``y`` gives source images. With classes, it is the balanced
    accuracy that `ContrastiveStatSelector.score` describes.

    Parameters
    ----------
    estimator : fitted estimator
        A `ContrastiveStatSelector`, a `ShapRanker` around one, or a Pipeline that ends in either.
    X : array-like
        The estimator's input.
    y : array-like of shape (n_rows,)
        Each row's source image, or its class.

    Returns
    -------
    float

    See Also
    --------
    sktexstats.retrieval_score : The selectors' score.
    sktexstats.TextureKFold : Splits that keep an image's crops together.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sktexstats import ContrastiveStatSelector, TextureKFold, embedding_scorer
    >>> from sktexstats.datasets import make_planted_table
    >>> X, y = make_planted_table(random_state=0)
    >>> selector = ContrastiveStatSelector(max_epochs=50, random_state=0)
    >>> grid = {"n_components": [1, 8]}
    >>> search = GridSearchCV(selector, grid, cv=TextureKFold(2), scoring=embedding_scorer)
    >>> search.fit(X, y).best_params_
    {'n_components': 8}
    """
    while isinstance(estimator, Pipeline):
        X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        estimator = estimator[-1]
    if not hasattr(estimator, "embed"):
        raise ValueError(
            "embedding_scorer needs a ContrastiveStatSelector, or a Pipeline that ends in one; "
            f"{type(estimator).__name__} has no embedding."
        )
    return score_held_out(estimator, estimator.embed, X, y)
