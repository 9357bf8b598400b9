"""Rows that several sets share."""

from collections.abc import Iterator

from sktexstats._core import Axis, Column, Measure, families


def pixel_mean(order: str) -> Column:
    measure = Measure(families.mean, 1, ("pixels",))
    return Column("pixel_mean", "pixel", order, "mean", "Mean of the pixels.", measure, degree=1)


def moments(measure: Measure, what: str) -> Iterator[tuple[str, Column]]:
    """Yield the variance, skew and kurtosis by those names, for a table to name and group."""
    scale = None if measure.planes == ("pixels",) else measure.level
    for position, name in enumerate(("variance", "skew", "kurtosis")):
        description = f"{name.capitalize()} of {what}."
        column = Column(name, "", "", "shape", description, measure, position, scale=scale)
        yield name, column if position else column._replace(kind="energy", degree=2)


def pair(
    level: int, planes: tuple[str, str], across: Axis, *, normalized: bool, centered: bool, of: str
) -> Column:
    """Return a correlation or a mean product, for a table to name, group and place."""
    family = families.correlations if normalized else families.products
    description = f"{'Correlation' if normalized else 'Mean product'} of {of}."
    measure = Measure(family, level, planes, centered, across=across)
    degree = 0 if normalized else 2
    return Column("", "", "higher", "correlation", description, measure, 0, degree, level)
