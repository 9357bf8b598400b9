"""Keeping finished work on disk, under a key that covers everything the work depends on."""

import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import joblib

from .files import sidecars_of

Memory: TypeAlias = str | os.PathLike[str] | joblib.Memory | None
Result = TypeVar("Result")

# The libraries whose versions are in every key. Nothing can vouch for other code: what a function
# does also depends on its globals, on what it calls and on the files that it opens.
_LIBRARIES = {
    "numpy": "numpy",
    "pandas": "pandas",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "torch": "torch",
}
_KNOWN_MODULES = {"builtins", "collections", "copyreg", "functools", "sktexstats", *_LIBRARIES}


class Transient(Exception):
    """Carries a result that must not be stored, since another try may do better."""


class _Fingerprinter(pickle.Pickler):
    """Pickles a path as the content of its file and its sidecars, and refuses unknown code."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            return str, ("".join(map(_digest_file, [value, *sidecars_of(value)])),)
        is_code = isinstance(value, type | FunctionType)
        if is_code and str(value.__module__).partition(".")[0] not in _KNOWN_MODULES:
            raise pickle.PicklingError(value)
        return NotImplemented


def _digest_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:  # Reading the file will report it.
        return repr(error)


@cache
def _installation() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return repr([*map(_digest_file, sources), *map(version, _LIBRARIES.values())]).encode()


def fingerprint(task: Callable[[], Any]) -> str | None:
    """Return a digest of a task's code, data and files; None if it holds a user's code."""
    digest = hashlib.sha256(_installation())
    pickler = _Fingerprinter(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # No back references, which depend on how equal objects came about.
    try:
        pickler.dump(task)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return digest.hexdigest()


def call_stored(task: Callable[[], Result], memory: Memory) -> Result:
    """Call a task, or return what the same task gave before."""
    try:
        if memory is None or (key := fingerprint(task)) is None:
            return task()
        store = memory if isinstance(memory, joblib.Memory) else joblib.Memory(memory, verbose=0)
        return store.cache(_call, ignore=["task"])(task, key)
    except Transient as unstored:
        return unstored.args[0]


def _call(task: Callable[[], Result], key: str) -> Result:
    return task()
