"""``sktexstats stats``."""

import sys
from argparse import Namespace
from pathlib import Path

import pandas as pd

from sktexstats.datasets import IMAGE_SUFFIXES, load_image_folder
from sktexstats.statistics import extract_image_statistics

from ._options import execution, make_transformer
from ._output import check_outputs, is_stream, resumable, write_table


def run(options: Namespace) -> None:
    listing = load_image_folder(options.folder)
    files = [Path(name) for name in listing.filenames]
    check_outputs([options.output], files)
    if options.output.suffix.lower() in IMAGE_SUFFIXES:
        raise ValueError(f"{options.output} is named like an image; name it FILE.csv.")
    with resumable(options.output) as store:
        table = extract_image_statistics(
            files,
            make_transformer(options),
            on_error="skip",
            check_scale=options.check_scale,
            **execution(options, store),
        )
        labels = pd.DataFrame(
            {
                "path": [file.relative_to(options.folder).as_posix() for file in files],
                "class": [listing.target_names[target] for target in listing.target],
            }
        )
        write_table(labels.join(table, how="inner"), options.output)
    console = sys.stderr if is_stream(options.output) else sys.stdout
    print(f"Wrote {len(table)} of {len(files)} images to {options.output}", file=console)
