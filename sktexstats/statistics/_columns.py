"""What a table of statistics is made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor


class Measure(NamedTuple):
    """One call of a statistic family on the named planes of a level."""

    family: Callable[..., Tensor]
    level: int
    planes: tuple[str, ...]
    centered: bool = False
    options: tuple[Any, ...] = ()


class Column(NamedTuple):
    """One statistic: value number ``position`` of a measure, times ``gain``."""

    name: str
    group: str
    order: str
    measure: Measure
    position: int = 0
    scale: int | None = None
    orientation: int | None = None
    gain: float = 1.0
