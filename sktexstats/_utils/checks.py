"""Parameter checks whose errors name the parameter."""

import math
from collections.abc import Collection, Iterable, Iterator
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Shape: TypeAlias = tuple[int, int]
Names: TypeAlias = str | Collection[str]


def check_int(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {bounds}; got {value!r}.")
    return int(value)


def check_real(
    name: str, value: object, low: float, high: float = math.inf, *, ends: str = "[)"
) -> float:
    """Check that a number lies in an interval; ``ends`` are the interval's brackets."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    above = number >= low if ends[0] == "[" else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below):
        interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def as_names(names: object) -> list[str]:
    """Read one name, or any collection of names, as a list."""
    if isinstance(names, Iterator):
        raise ValueError("Names are read more than once, so an iterator won't do. Pass a list.")
    found = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in found:
        if not isinstance(name, str):
            raise ValueError(
                f"Expected names, such as get_feature_names_out() gives; got {name!r}."
            )
    return [str(name) for name in found]


def make_rng(random_state: Seed) -> np.random.Generator:
    """Return a generator that is independent of numpy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_int("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def draw_seeds(random_state: Seed, count: int) -> list[int]:
    return make_rng(random_state).integers(2**31, size=count).tolist()


def is_out_of_memory(error: BaseException) -> bool:
    # torch, MKL, oneDNN and mmap each raise an error in words of their own.
    words = ("allocate memory", "out of memory", "not enough memory", "bad_alloc")
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError | OSError)
        and any(word in str(error).lower() for word in words)
    )
