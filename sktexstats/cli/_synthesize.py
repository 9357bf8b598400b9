"""``sktexstats synthesize``."""

import json
import re
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sktexstats._tables import SETS, find_columns
from sktexstats.images import as_source
from sktexstats.statistics import GazePooling, TextureStatistics
from sktexstats.synthesis import (
    HeegerBergenSynthesizer,
    StatisticsSynthesizer,
    check_format,
    check_record_file,
    has_deep_pixels,
    phase_scramble,
    record_file,
    save_image,
)

from ._names import is_file, read_names
from ._output import check_outputs

_DEFAULT_SET = "portilla_simoncelli"
_GAZE_OPTIONS = ("scaling", "fovea_radius")
_STATISTICS_ONLY = ("statistics", "include", "exclude", "top", "fixation", "tol", "weights")


def run(options: Namespace) -> None:
    files = _output_files(options.output, options.samples)
    is_matched = options.method == "statistics"
    sources = [as_source(image) for image in options.images]
    for source in sources:
        check_format(options.output, source.read(options.color))
    check_outputs([*files, *map(record_file, files if is_matched else ())], options.images)
    for file in files if is_matched else ():
        check_record_file(file)
    is_deep = any(has_deep_pixels(source, options.color) for source in sources)
    shared: dict[str, Any] = {
        "output_shape": _numbers("--size", options.size),
        "color": options.color,
        "n_scales": options.scales,
        "n_orientations": options.orientations,
        "random_state": options.seed,
        "device": options.device,
        "verbose": int(not options.quiet),
    }
    report = (_match_statistics if is_matched else _make_noise)(options, shared, files, is_deep)
    print(f"{report}Wrote {files[0]}" + (f" to {files[-1]}" if files[1:] else ""))
    if files[1:]:
        _warn_of_other_samples(options.output, files)


def _warn_of_other_samples(output: Path, files: list[Path]) -> None:
    pattern = rf"{re.escape(output.stem)}_\d+{re.escape(output.suffix)}"
    others = set(output.parent.iterdir()) - set(files)
    if names := sorted(file.name for file in others if re.fullmatch(pattern, file.name)):
        warnings.warn(f"These files are not from this run: {', '.join(names)}.", stacklevel=1)


def _output_files(output: Path, n_samples: int) -> list[Path]:
    if n_samples == 1:
        return [output]
    width = len(str(n_samples))
    return [output.with_stem(f"{output.stem}_{i + 1:0{width}}") for i in range(n_samples)]


def _make_noise(
    options: Namespace, shared: dict[str, Any], files: list[Path], is_deep: bool
) -> str:
    is_scrambled = options.method == "phase-scramble"
    unused = *_STATISTICS_ONLY, *_GAZE_OPTIONS, *("size", "iterations") * is_scrambled
    given = [name for name in unused if getattr(options, name) is not None]
    if given := given + ["boundary"] * (options.boundary != "auto"):
        advice = " Scramble a sample of that size." * (given[0] == "size")
        raise ValueError(f"{_flag(given[0])} does not apply to --method {options.method}.{advice}")
    if options.images[1:]:
        raise ValueError(f"--method {options.method} takes one image, and cannot blend several.")
    targets = options.images * len(files)
    if is_scrambled:
        images = phase_scramble(
            targets, color=options.color, in_range=True, random_state=options.seed
        )
    else:
        rounds = {"n_iter": options.iterations} if options.iterations else {}
        images = HeegerBergenSynthesizer(**rounds, **shared).transform(targets)
    for image in images:  # Before any is written.
        check_format(options.output, image)
    for image, file in zip(images, files, strict=True):
        save_image(image, file, deep=is_deep)
    return ""


def _match_statistics(
    options: Namespace, shared: dict[str, Any], files: list[Path], is_deep: bool
) -> str:
    include, exclude = (
        read_names(words, options.top) for words in (options.include, options.exclude)
    )
    has_file = any(map(is_file, [*(options.include or ()), *(options.exclude or ())]))
    if options.top and not has_file:
        raise ValueError("--top needs a CSV file in --include or --exclude.")
    statistics, report = options.statistics or _DEFAULT_SET, ""
    if has_file and not options.statistics:
        statistics = _find_set([*(include or ()), *(exclude or ())], options)
        report = f"The names were taken for those of --statistics {statistics}.\n"
    synthesizer = StatisticsSynthesizer(
        statistics,
        include=include,
        exclude=exclude,
        boundary=options.boundary,
        pooling=_pooling(options),
        max_iter=options.iterations or "auto",
        tol="auto" if options.tol is None else options.tol,
        **shared,
    )
    weights = _shares(options.weights, len(options.images))
    target = (
        _blend(options.images, weights, synthesizer) if options.images[1:] else options.images[0]
    )
    results = synthesizer.sample(target, len(files))
    records = []
    for result, file in zip(results, files, strict=True):
        if result.recipe is not None:  # A blend's row does not tell its images' depth.
            result.recipe["target"]["over_8_bits"] = is_deep
        records.append(json.loads(result.save(file).read_bytes()))  # It has the file's own errors.
        label = f"{file.name}: relative" if files[1:] else "Relative"
        report += f"{label} error {records[-1]['error']:.4f} after {result.n_iter} steps.\n"
    worst = pd.DataFrame([record["group_errors"] for record in records]).max()
    heading = "By group, at worst:" if files[1:] else "By group:"
    return f"{report}{heading}\n{worst.round(4).to_string()}\n"


def _find_set(names: list[str], options: Namespace) -> str:
    """Return the set that has most of these names. Ties go to the default of ``rank``."""

    def count_known(statistics: str, color: bool) -> int:
        settings = {"n_scales": options.scales, "n_orientations": options.orientations}
        info = TextureStatistics(statistics, color=color, **settings).get_feature_info()
        return len(names) - len(find_columns(info, names)[1])

    # What is left out must be compared with the default set, if that can be meant.
    sets = [*SETS] if options.include else [_DEFAULT_SET, *SETS]
    best = max(sets, key=lambda statistics: count_known(statistics, True))
    if not options.color and count_known(best, False) < count_known(best, True):
        raise ValueError("These are the names of statistics in colour. Add --color.")
    return best


def _pooling(options: Namespace) -> GazePooling | None:
    given = {
        name: getattr(options, name) for name in _GAZE_OPTIONS if getattr(options, name) is not None
    }
    if (fixation := _numbers("--fixation", options.fixation)) is not None:
        return GazePooling(fixation, **given)
    if given:
        raise ValueError(f"{_flag(next(iter(given)))} needs --fixation.")
    return None


def _shares(weights: list[float] | None, n_images: int) -> np.ndarray:
    shares = np.array(weights or [1.0] * n_images)
    if len(shares) != n_images:
        raise ValueError(f"--weights has {len(shares)} number(s) for {n_images} image(s).")
    if not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
        raise ValueError("--weights must be finite and not negative, and not all 0.")
    return shares / shares.sum()


def _blend(images: list[Path], shares: np.ndarray, synthesizer: StatisticsSynthesizer) -> pd.Series:
    """Return the weighted mean of the images' rows. The first image sets the default size."""
    if synthesizer.output_shape is None:
        synthesizer.set_params(output_shape=as_source(images[0]).read(synthesizer.color).shape[:2])
    meter = synthesizer._make_transformer()
    return pd.Series(shares @ meter.fit_transform(images), meter.get_feature_names_out())


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _numbers(flag: str, words: list[str] | None) -> tuple[int, ...] | None:
    """Read ``128 256``, ``128,256`` or ``128x256``."""
    if words is None:
        return None
    try:
        return tuple(int(number) for number in re.split(r"[\s,x×]+", " ".join(words)))
    except ValueError:
        raise ValueError(f"{flag} takes whole numbers; got {' '.join(words)!r}.") from None
