"""Writing files whole or not at all, and keeping finished work for a second try."""

import csv
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from sktexstats._utils import draft_of, replacing
from sktexstats.datasets import FIGURE_SOFTWARE

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# A spreadsheet can start a new cell at these, but Python's CSV writer sees no need to quote them.
_CELL_BREAKS = re.compile(r"[\r\t;]")
STANDARD_OUTPUT = Path("-")


def is_stream(file: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, which must never be replaced."""
    if file == STANDARD_OUTPUT or (file.exists() and not (file.is_file() or file.is_dir())):
        return True
    folder = file.parent.resolve()
    if folder.name == "fd" and folder.parts[1] in ("proc", "dev"):
        return True
    return file.is_symlink() and file.exists() and is_stream(file.parent / file.readlink())


def check_outputs(files: Iterable[Path], inputs: Iterable[Any] = ()) -> None:
    """Make the files' folders, and fail now if a file is an input or could not be written later."""
    files = list(files)
    existing = {_identity(file): file for file in files if file.exists()}
    for name in inputs if existing else ():
        if Path(name).exists() and (file := existing.get(_identity(Path(name)))):
            raise ValueError(
                f"{file} is one of the images, or the target itself; choose another output."
            )
    for file in files:
        if file.parent == STANDARD_OUTPUT:
            raise ValueError("This command writes several files; -o must name a folder.")
        if not is_stream(file):
            _check_writable(file)


def _identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino


def _check_writable(file: Path) -> None:
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
        raise OSError(f"Cannot write {file}: it is {'read-only' if file.is_file() else 'no file'}.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(file) as draft:
            # The suffix may ask for a compression that is not installed.
            _to_csv(pd.DataFrame(), draft, file)
    except OSError as error:
        raise OSError(f"Cannot write to {file.parent}: {error.strerror}.") from error
    except ImportError as error:
        raise ValueError(f"Cannot write {file}; try .gz instead. {error}") from error


@contextmanager
def resumable(output: Path) -> Iterator[Path | None]:
    """Yield a hidden folder beside a file for finished work; it goes once the command succeeds."""
    if is_stream(output):
        yield None
        return
    store = output.with_name(f".{output.name}.resume")
    yield store
    shutil.rmtree(store, ignore_errors=True)


def write_results(
    folder: Path, tables: Mapping[str, Any], figures: Iterable[tuple[str, Any]]
) -> None:
    """Write a study's files. None replaces an earlier one until all are complete."""
    with ExitStack() as drafts:
        for name, table in tables.items():
            draft = drafts.enter_context(replacing(folder / name))
            if isinstance(table, str):
                draft.write_text(table, encoding="utf-8", errors="backslashreplace")
            else:
                _to_csv(table, draft, folder / name)
        for name, figure in figures:
            draft = drafts.enter_context(replacing(folder / name))
            figure.savefig(
                draft, dpi=200, bbox_inches="tight", metadata={"Software": FIGURE_SOFTWARE}
            )


def write_table(table: pd.DataFrame | pd.Series, file: Path) -> None:
    if not is_stream(file):
        with replacing(file) as draft:
            _to_csv(table, draft, file)
    elif file == STANDARD_OUTPUT:
        _to_csv(table, sys.stdout.buffer, file)
        sys.stdout.flush()
    else:
        with file.open("ab") as stream:
            _to_csv(table, stream, Path())


def _to_csv(table: pd.DataFrame | pd.Series, destination: Any, file: Path) -> None:
    """Write a CSV file, with the index if that has a name."""
    frame = pd.DataFrame(table)
    frame = frame.reset_index(drop=not any(frame.index.names))
    quoting: Any = csv.QUOTE_MINIMAL
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(_keep_as_text)
        if any(_CELL_BREAKS.search(str(cell)) for cell in frame[column]):
            quoting = csv.QUOTE_NONNUMERIC
    compression = {"method": "infer"}
    if file.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")):
        # The file inside an archive would otherwise take the draft's name.
        compression["archive_name"] = file.stem.removesuffix(".tar")
    frame.to_csv(
        destination,
        index=False,
        errors="backslashreplace",
        compression=compression,
        quoting=quoting,
    )


def _keep_as_text(cell: object) -> Any:
    # A spreadsheet would run such a cell as a formula.
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
