"""How much two kinds of statistics say the same."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

from sktexstats._utils import check_real

from ._pairs import Pairs


def pair_angles(pairs: Pairs) -> pd.DataFrame:
    """Return the angle between the two regions of each pair, in each order of statistics.

    Each statistic is first standardised over all regions.

    Parameters
    ----------
    pairs : Pairs
        From `make_scene_pairs` or `make_texture_pairs`.

    Returns
    -------
    DataFrame
        A row a pair, with each order's angle in degrees, and ``matched``.

    See Also
    --------
    sktexstats.plotting.plot_angles : Draw the angles.
    sktexstats.segmentation.intrinsic_dimension : How many components a table needs.

    Examples
    --------
    >>> from sktexstats.datasets import make_textures
    >>> from sktexstats.segmentation import make_texture_pairs, pair_angles
    >>> pairs = make_texture_pairs(make_textures(4, random_state=0), random_state=0)
    >>> pair_angles(pairs).columns.tolist()
    ['pixel', 'spectral', 'higher', 'matched']
    """
    standardized = _standardize(pairs.statistics)
    orders = pairs.feature_info["order"]
    angles = {}
    for order in orders.unique():
        directions = normalize(standardized[:, (orders == order).to_numpy()])
        cosines = (directions[pairs.index[:, 0]] * directions[pairs.index[:, 1]]).sum(axis=1)
        angles[order] = np.degrees(np.arccos(cosines.clip(-1, 1)))
    return pd.DataFrame(angles).assign(matched=pairs.y == 1)


def intrinsic_dimension(X: ArrayLike, *, variance: float = 0.95) -> int:
    """Count the principal components that explain a share of the standardised columns' variance.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Any table.
    variance : float, default=0.95
        The share.

    Returns
    -------
    int

    See Also
    --------
    sktexstats.segmentation.pair_angles : The angles between a pair's regions.

    Examples
    --------
    >>> import numpy as np
    >>> from sktexstats.segmentation import intrinsic_dimension
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> intrinsic_dimension(np.hstack([X, 2 * X, -X]))
    2
    """
    share = check_real("variance", variance, 0, 1, ends="()")
    return int(PCA(share, svd_solver="full").fit(_standardize(X)).n_components_)


def _standardize(X: ArrayLike) -> np.ndarray:
    return StandardScaler().set_output(transform="default").fit_transform(np.asarray(X, float))
