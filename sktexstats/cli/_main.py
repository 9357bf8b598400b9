"""Running a command, and turning its faults into messages."""

import gc
import importlib
import io
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from ._parser import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = build_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack a name's characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _load(options.command, owns_process=arguments is None).run(options)
    except KeyboardInterrupt:
        advice = "" if options.command == "synthesize" else " Run the same command to go on."
        print(f"\nsktexstats: interrupted.{advice}", file=sys.stderr)
        return 130
    except (ValueError, OSError, MemoryError, RuntimeError) as error:
        from sktexstats._utils import is_out_of_memory

        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        print(f"sktexstats: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    return 0


def _load(command: str, owns_process: bool) -> ModuleType:
    """Import a command only now, so that --help need not wait for torch."""
    if owns_process:  # Searching the libraries for garbage takes half a second, and finds none.
        gc.disable()
    module = importlib.import_module(f"{__package__}._{command}")
    if owns_process:
        gc.freeze()
        gc.enable()
    return module


def _show_warning(message: object, *_: object, **__: object) -> None:
    print(f"sktexstats: warning: {message}", file=sys.stderr)
