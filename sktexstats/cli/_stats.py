"""``sktexstats stats``."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

from sktexstats.datasets import load_image_folder
from sktexstats.statistics import extract_image_statistics

from ._options import execution, make_transformer
from ._output import check_writable, resumable, write_table


def run(options: Namespace) -> None:
    listing = load_image_folder(options.folder)
    files = [Path(name) for name in listing.filenames]
    if options.output.exists() and any(options.output.samefile(f) for f in files if f.exists()):
        raise ValueError(f"{options.output} is one of the images; choose another output.")
    check_writable(options.output)
    with resumable(options.output) as store:
        table = extract_image_statistics(
            files, make_transformer(options), on_error="skip", **execution(options, store)
        )
        labels = pd.DataFrame(
            {
                "path": [file.relative_to(options.folder).as_posix() for file in files],
                "class": [listing.target_names[target] for target in listing.target],
            }
        )
        write_table(labels.join(table, how="inner"), options.output)
    print(f"Wrote {len(table)} of {len(files)} images to {options.output}")
