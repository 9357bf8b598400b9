"""The command line's arguments. This module must import nothing slow."""

import argparse
from collections.abc import Callable
from pathlib import Path

from sktexstats import __version__

_SETS = "brown, brown_normalized, portilla_simoncelli, herrera_esposito or invariant"


def _at_least(low: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < low:
            raise argparse.ArgumentTypeError(f"must be at least {low}")
        return int(text)

    return integer


def _path(text: str) -> Path:
    return Path(text).expanduser()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sktexstats", description="Compute, rank and check steerable-pyramid texture statistics."
    )
    parser.add_argument("--version", action="version", version=f"sktexstats {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(
        name: str, summary: str, output: str, default: str | None
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        command.add_argument(
            "-o",
            "--output",
            type=_path,
            metavar=output,
            required=default is None,
            default=default,
            help="where to write"
            + (" (default: %(default)s)" if default else "")
            + ("; - is standard output" if name == "stats" else ""),
        )
        return command

    def add_integer(
        command: argparse.ArgumentParser, flag: str, default: int, low: int, summary: str
    ) -> None:
        summary += " (default: %(default)s)"
        command.add_argument(flag, type=_at_least(low), default=default, metavar="N", help=summary)

    rank = add_command("rank", "rank the statistics of a folder of textures", "DIR", "ranking")
    rank.add_argument(
        "folder", nargs="?", type=_path, metavar="FOLDER", help="default: built-in textures"
    )
    add_integer(rank, "--runs", 3, 1, "nets to average")
    add_integer(rank, "--resamples", 20, 20, "random halves of the images, for the intervals")
    rank.add_argument(
        "--loss",
        choices=("lifted", "neighbors"),
        default="lifted",
        help="of the net (default: lifted)",
    )

    stats = add_command("stats", "write a row of statistics for each image", "FILE.csv", None)
    depletion = add_command("depletion", "repeat the StatTexNet study", "DIR", "depletion")
    add_integer(depletion, "--runs", 10, 1, "nets to average")
    segmentation = add_command(
        "segmentation", "repeat the segmentation study", "DIR", "segmentation"
    )
    for command in (stats, depletion):
        command.add_argument("folder", type=_path, metavar="FOLDER", help="images, at any depth")
    segmentation.add_argument(
        "folder", type=_path, metavar="FOLDER", help="a BSDS500 tree, or a folder of textures"
    )
    segmentation.add_argument(
        "--analyses",
        nargs="+",
        default=[],
        metavar="NAME",
        help="also run any of: families, rescue, pca, nonlinear, transfer; or all",
    )
    segmentation.add_argument(
        "--transfer", type=_path, metavar="FOLDER", help="a second data set, for transfer"
    )
    add_integer(segmentation, "--splits", 20, 1, "random splits")
    add_integer(segmentation, "--size", 128, 64, "side of a texture's patches")

    synthesize = add_command("synthesize", "synthesize an image like another", "FILE", None)
    _add_synthesis_arguments(synthesize)
    add_integer(synthesize, "--samples", 1, 1, "distinct samples; several are numbered")

    for command in (rank, depletion):
        add_integer(command, "--size", 128, 8, "side of a crop")
        command.add_argument(
            "--dropout",
            type=float,
            metavar="P",
            help="of the net (default: 0.5, or 0 for neighbors)",
        )
    for command in (rank, stats, depletion):
        sets = "brown or brown_normalized" if command is depletion else _SETS
        command.add_argument(
            "--statistics", default="brown", metavar="SET", help=f"{sets} (default: brown)"
        )
    for command in commands.choices.values():
        colors = command.add_mutually_exclusive_group()
        colors.add_argument("--color", action="store_true", help="use RGB, instead of luma")
        if command is not synthesize:
            colors.add_argument(
                "--bands",
                dest="color",
                action="store_const",
                const="bands",
                help="use every band as it is",
            )
    for command in (rank, stats, depletion, synthesize):
        command.add_argument(
            "--boundary",
            choices=["auto", "wrap", "zero", "reflect"],
            default="auto",
            help="what lies beyond an image's edge (default: the set's own rule)",
        )
    for command in (rank, stats, depletion):
        command.add_argument("--omit-nan", action="store_true", help="treat NaN pixels as missing")
    for command in (rank, stats, depletion, synthesize):
        add_integer(command, "--scales", 4, 1, "pyramid levels")
        add_integer(command, "--orientations", 4, 1, "bands a level")
    for command in (rank, depletion, segmentation, synthesize):
        add_integer(command, "--seed", 0, 0, "of all that is random")
    for command in (rank, stats, depletion, segmentation):
        command.add_argument("--jobs", type=int, metavar="N", help="processes; -1 is one a core")
        command.add_argument(
            "--any-scale",
            dest="check_scale",
            action="store_false",
            help="keep images whose pixels are on another scale than most",
        )
    for command in commands.choices.values():
        command.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
        command.add_argument("-q", "--quiet", action="store_true", help="show no progress bars")
    return parser


def _add_synthesis_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "images", type=_path, nargs="+", metavar="IMAGE", help="the target; several are blended"
    )
    command.add_argument(
        "--weights", type=float, nargs="+", metavar="W", help="each image's share (default: equal)"
    )
    command.add_argument(
        "--method",
        choices=["statistics", "heeger-bergen", "phase-scramble"],
        default="statistics",
        help="match statistics (the default), histograms, or the spectrum alone",
    )
    command.add_argument(
        "--statistics",
        metavar="SET",
        help=f"{_SETS} (default: portilla_simoncelli, or the set that a CSV file's names need)",
    )
    for flag, verb in (("--include", "match only"), ("--exclude", "leave out")):
        summary = f"{verb} these groups or columns, or those in a CSV file from rank"
        command.add_argument(flag, nargs="+", action="extend", metavar="NAME", help=summary)
    command.add_argument(
        "--top", type=_at_least(1), metavar="N", help="take the first N names of each CSV file"
    )
    command.add_argument(
        "--size", nargs="+", metavar="N", help="the output's side, or its height and width"
    )
    command.add_argument(
        "--fixation", nargs="+", metavar="N", help="row and column of gaze: make a mongrel"
    )
    command.add_argument(
        "--scaling", type=float, metavar="S", help="growth of a mongrel's windows (default: 0.5)"
    )
    command.add_argument(
        "--fovea-radius", type=float, metavar="R", help="pixels kept as they are (default: 16 / S)"
    )
    command.add_argument(
        "--iterations", type=_at_least(1), metavar="N", help="most steps, or Heeger-Bergen rounds"
    )
    command.add_argument(
        "--tol", type=float, metavar="E", help="stop at this relative error (default: 0.03)"
    )
