"""Whether a ranking's images can support a conclusion, and what its leaders really measure."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from sktexstats.studies import RankingResult

N_LEADERS = 10
# An image has five rows: four corners, of which the first and last are opposite, and its centre.
_N_CROPS, _N_CORNERS = 5, 4
# Under this MAP@R, a crop hardly ever finds another crop of its own image.
_LEAST_RETRIEVAL = 0.05
# Opposite corners may share 40% of their pixels, so even pure noise can agree by about 0.4.
_LEAST_AGREEMENT = 0.6
# Copies differ by less than this share of what the corners of one image differ by.
_COPY_TOLERANCE = 0.05


class Evidence(NamedTuple):
    retrieval: float | None
    """The best MAP@R on held-out images; None if there are too few images to hold some out."""
    agreement: float
    """The median rank correlation of the first leaders between an image's opposite corners."""
    copies: list[np.ndarray]
    """For each picture that is there more than once, the positions of its images."""
    exposure: pd.DataFrame
    """The size of each leader's rank correlation with the crops' brightness and contrast."""

    @property
    def tells_images_apart(self) -> bool:
        retrieves = self.retrieval is None or self.retrieval >= _LEAST_RETRIEVAL
        return retrieves and self.agreement >= _LEAST_AGREEMENT


def find_leaders(result: RankingResult) -> pd.Index:
    """Return the best statistics of each ordering."""
    by_weight = result.ranking.nsmallest(N_LEADERS, "weight_rank").index
    return result.ranking.index[:N_LEADERS].union(by_weight, sort=False)


def weigh_evidence(result: RankingResult, retrieval: float | None) -> Evidence:
    leaders, exposure = result.X[find_leaders(result)], _find_exposure(result.X)
    first = leaders.iloc[:, : N_LEADERS // 2].to_numpy()
    agreements = _rank_correlations(first[::_N_CROPS], first[_N_CORNERS - 1 :: _N_CROPS])
    correlations = _rank_correlations(leaders.to_numpy(), exposure.to_numpy())
    images = result.y[::_N_CROPS]
    return Evidence(
        retrieval,
        float(np.median(agreements.diagonal())),
        [images[members] for members in _find_copies(exposure.to_numpy())],
        pd.DataFrame(np.abs(correlations), leaders.columns, exposure.columns),
    )


def _find_exposure(X: pd.DataFrame) -> pd.DataFrame:
    """Return each crop's mean and standard deviation. Every set starts with those, in some form."""
    mean, second = X.iloc[:, 0].astype(float), X.iloc[:, 1].astype(float)
    variance = {
        "pixel_moment2": lambda: (second - mean**2).clip(0),
        "pixel_variance": lambda: second,
        "log_contrast": lambda: np.exp(2 * second),
    }[X.columns[1].split()[0]]()
    return pd.DataFrame({"brightness": mean, "contrast": np.sqrt(variance)})


def _rank_correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From ``(rows, a)`` and ``(rows, b)`` to ``(a, b)``. A constant column correlates by 0."""
    units = []
    for table in (first, second):
        centered = pd.DataFrame(table).rank().to_numpy() - (len(table) + 1) / 2
        units.append(centered / np.linalg.norm(centered, axis=0).clip(1e-12))
    return units[0].T @ units[1]


def _find_copies(exposure: np.ndarray) -> list[np.ndarray]:
    """Group the images whose corners have the same brightness and contrast.

    That survives flips, and saving again in another format. ``exposure`` is ``(n_crops, 2)``.
    """
    corners = np.sort(exposure.reshape(-1, _N_CROPS, 2)[:, :_N_CORNERS], axis=1)
    spreads = np.ptp(corners, axis=1).min(axis=1)
    points = corners.reshape(len(corners), -1)
    radii = _COPY_TOLERANCE * spreads + 1e-6 * np.abs(points).max(axis=1)
    tree, labels = KDTree(points), np.full(len(points), -1)
    for image, (point, radius) in enumerate(zip(points, radii, strict=True)):
        if labels[image] < 0:
            labels[tree.query_ball_point(point, radius, p=np.inf)] = image
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]
