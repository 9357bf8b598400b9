"""The ``sktexstats`` command: argument parsing and file output."""

from ._main import main

__all__ = ["main"]
