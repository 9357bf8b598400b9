"""What all estimators promise: pickles that outlive releases, and no half-finished fit."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator

PICKLE_FORMAT = 3
_FORMAT_KEY = "_sktexstats_format"

Fit = TypeVar("Fit", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """An estimator whose pickle says its format, and gains newer parameters at their defaults."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _FORMAT_KEY: PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        stored_format = state.pop(_FORMAT_KEY, 1)
        if stored_format > PICKLE_FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was pickled in format {stored_format}, and this "
                f"release reads up to {PICKLE_FORMAT}. Upgrade sktexstats."
            )
        parameters = inspect.signature(type(self)).parameters.values()
        super().__setstate__({p.name: p.default for p in parameters if p.default is not p.empty})
        super().__setstate__(state)
        self._migrate(stored_format)

    def _migrate(self, stored_format: int) -> None:
        """Bring attributes that were loaded from an earlier format up to date."""


def all_or_nothing(fit: Fit) -> Fit:
    """Make a ``fit`` that fails, or is interrupted, leave its estimator as it was."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)
