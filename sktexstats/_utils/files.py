"""Writing a file whole or not at all, and finding the files that belong with an image."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# GDAL keeps an image's mask, and its no-data value, in files that have these endings added.
_SIDECAR_ENDINGS = (".msk", ".MSK", ".aux.xml")


def sidecars_of(image: Path) -> list[Path]:
    """List the files beside an image that can say which of its pixels are missing."""
    return [file for ending in _SIDECAR_ENDINGS if (file := Path(f"{image}{ending}")).is_file()]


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
