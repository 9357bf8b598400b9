"""Names of statistics, from arguments and from the CSV files that ``rank`` writes."""

import csv
import re
from pathlib import Path

_HEADER = re.compile(r"""(?:^|([,;\t|]))[ "']*name[ "']*(?:([,;\t|])|$)""", re.IGNORECASE)


def is_file(word: str) -> bool:
    # No statistic has a dot or a slash in its name.
    return any(mark in word for mark in "./\\")


def read_names(words: list[str] | None, top: int | None) -> list[str] | None:
    names = []
    for word in words or ():
        if is_file(word):
            names += _read_file(Path(word).expanduser())[:top]
        else:  # Commas separate names, except within the brackets of a column's own name.
            names += [name.strip() for name in re.split(r",(?![^(]*\))", word)]
    return names or None


def _read_file(file: Path) -> list[str]:
    """Read the column ``name``, whatever else a spreadsheet has made of the file."""
    # Names are ASCII, so UTF-16's zeros and a byte-order mark are all that an encoding adds.
    lines = file.read_text("latin-1").replace("\0", "").lstrip("\xef\xbb\xbf\xff\xfe").split("\n")
    for start, line in enumerate(lines):
        if header := _HEADER.search(line):
            delimiter = header[1] or header[2] or "\t"
            first, *rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            column = [_tidy(cell).lower() for cell in first].index("name")
            cells = (_tidy(row[column]) for row in rows if len(row) > column)
            if names := [cell for cell in cells if cell and cell.lower() != "name"]:
                return names
    raise ValueError(f"{file} has no statistics under a heading 'name'. Save it as CSV.")


def _tidy(cell: str) -> str:
    return " ".join(cell.replace("\xc2\xa0", " ").strip(" '").split())
