"""Writing a file whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(file: Path) -> Iterator[Path]:
    # A sibling inherits the folder's rights. On Windows, a file from tempfile would not.
    name = f".draft-{secrets.token_hex(4)}{''.join(file.suffixes[-2:])}"
    draft = file.resolve().with_name(name)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the file's place once it is complete."""
    with draft_of(file) as draft:
        yield draft
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file.resolve())
