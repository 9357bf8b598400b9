"""Writing files whole or not at all, and keeping finished work for a second try."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_writable(*files: Path) -> None:
    """Make the files' folders, and fail now if a file could not be written later."""
    for file in files:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=file.parent).close()
        except OSError as error:
            raise OSError(f"Cannot write to {file.parent}: {error.strerror}.") from error
        if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
            raise OSError(
                f"Cannot write {file}: it is {'read-only' if file.is_file() else 'no file'}."
            )


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the file's place once it is complete."""
    file = file.resolve()
    with tempfile.TemporaryDirectory(prefix=".sktexstats-", dir=file.parent) as scratch:
        draft = Path(scratch, file.name)
        yield draft
        draft.replace(file)


@contextmanager
def resumable(output: Path) -> Iterator[Path]:
    """Yield a hidden folder beside a file for finished work; it goes once the command succeeds."""
    store = output.with_name(f".{output.name}.resume")
    yield store
    shutil.rmtree(store, ignore_errors=True)


def write_table(table: pd.DataFrame | pd.Series, file: Path) -> None:
    """Write a CSV file, with the index if that has a name."""
    frame = pd.DataFrame(table)
    frame = frame.reset_index(drop=not any(frame.index.names))
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(_keep_as_text)
    with replacing(file) as draft:
        frame.to_csv(draft, index=False, errors="backslashreplace")


def _keep_as_text(cell: Any) -> Any:
    # A spreadsheet would run such a cell as a formula.
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def write_figure(figure: Any, file: Path) -> None:
    with replacing(file) as draft:
        figure.savefig(draft, dpi=200, bbox_inches="tight")
