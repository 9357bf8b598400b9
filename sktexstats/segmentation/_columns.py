"""From a pair's statistics to the columns that an observer sees."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sktexstats._tables import find_columns
from sktexstats._utils import Estimator, Names, all_or_nothing, as_names, check_choice
from sktexstats.statistics import SteerableStatsTransformer

PAIR_PREFIXES = ("first: ", "second: ")


class AbsoluteDifference(TransformerMixin, Estimator):
    """Turn two regions' statistics, side by side in a row, into their absolute differences.

    Attributes
    ----------
    n_features_in_ : int
        Number of columns seen in `fit`: twice the number of statistics.
    feature_names_in_ : ndarray of str
        Their names, if `fit` was given any.

    See Also
    --------
    sktexstats.segmentation.ColumnSelector : Keep some orders or groups.
    sktexstats.segmentation.LinearObserver : The linear observer.

    Examples
    --------
    >>> from sktexstats.segmentation import AbsoluteDifference
    >>> AbsoluteDifference().fit_transform([[1.0, 5.0, 3.0, 4.0]]).tolist()
    [[2.0, 1.0]]
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the columns of ``X``, of shape (n_pairs, 2 * n_statistics); ``y`` is ignored."""
        if validate_data(self, X).shape[1] % 2:
            raise ValueError(
                "X must hold one region's statistics and then the other's, as Pairs.X does, but "
                f"has an odd number of columns: {self.n_features_in_} feature(s)."
            )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the differences, of shape (n_pairs, n_statistics)."""
        check_is_fitted(self)
        first, second = np.hsplit(
            validate_data(self, X, dtype=[np.float64, np.float32], reset=False), 2
        )
        return np.abs(first - second)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the statistics' names, from ``input_features`` or else from `fit`."""
        check_is_fitted(self)
        if input_features is None:
            numbered = [f"x{index}" for index in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", numbered)
        first = input_features[: self.n_features_in_ // 2]
        return np.array([name.removeprefix(PAIR_PREFIXES[0]) for name in first], dtype=object)


class ColumnSelector(SelectorMixin, Estimator):
    """Keep statistics by their name, group or order, as a step that a search can vary.

    A column is kept if ``orders`` or ``include`` names it, and ``exclude`` does not. With neither
    of the first two, all are kept.

    Parameters
    ----------
    orders : str or collection of str, default=None
        Such as ``["pixel", "spectral"]``, or ``"pixel+spectral"``.
    include, exclude : str or collection of str, default=None
        Columns, groups, orders or channels, as everywhere; see :ref:`subsets`.
    statistics : str or DataFrame, default="herrera_esposito"
        What the columns are: a set's name or, for other than its default settings, the result of
        ``get_feature_info()``. Columns are looked up by name if ``X`` has names.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        Which columns are kept.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `fit` was given any.

    See Also
    --------
    sktexstats.segmentation.AbsoluteDifference : From a pair's statistics to their differences.
    sktexstats.SteerableStatsTransformer : Measure images, in a Pipeline.

    Examples
    --------
    >>> import numpy as np
    >>> from sktexstats.segmentation import ColumnSelector
    >>> ColumnSelector("pixel+spectral").fit_transform(np.zeros((2, 705))).shape
    (2, 153)
    """

    def __init__(
        self,
        orders: Names | None = None,
        *,
        include: Names | None = None,
        exclude: Names | None = None,
        statistics: str | pd.DataFrame = "herrera_esposito",
    ) -> None:
        self.orders = orders
        self.include = include
        self.exclude = exclude
        self.statistics = statistics

    def _migrate(self, stored_format: int) -> None:
        if stored_format == 1:
            self.include = self.__dict__.pop("groups")

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the columns to keep in ``X``, of shape (n_rows, n_statistics); ``y`` is ignored."""
        validate_data(self, X)
        info = self._describe_columns()

        def labels_of(parameter: str) -> list[str]:
            value = getattr(self, parameter)
            return [] if value is None else [*filter(None, "+".join(as_names(value)).split("+"))]

        def named(parameter: str) -> np.ndarray:
            mask, unknown = find_columns(info, labels_of(parameter))
            if unknown:
                raise ValueError(
                    f"{parameter}: {unknown[0]!r} is no column or group of X. "
                    f"Its groups are {', '.join(info['group'].unique())}."
                )
            return mask

        known = info["order"].unique().tolist()
        orders = [check_choice("orders", order, known) for order in labels_of("orders")]
        everything = self.orders is None and self.include is None
        kept = everything | info["order"].isin(orders).to_numpy() | named("include")
        kept = kept & ~named("exclude")
        if not kept.any():
            raise ValueError("The selection is empty: it leaves no column of X.")
        self.support_ = kept
        return self

    def _describe_columns(self) -> pd.DataFrame:
        info = self.statistics
        if not isinstance(info, pd.DataFrame):
            info = SteerableStatsTransformer(info).get_feature_info()
        advice = "Set statistics to the get_feature_info() of X, or to a grey set's name."
        if not hasattr(self, "feature_names_in_"):
            if len(info) != self.n_features_in_:
                raise ValueError(f"X has {self.n_features_in_} columns, not {len(info)}. {advice}")
            return info
        for name in self.feature_names_in_:
            if name not in info.index:
                raise ValueError(f"X has the unknown column {name!r}. {advice}")
        return info.loc[self.feature_names_in_]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_
