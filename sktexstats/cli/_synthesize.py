"""``sktexstats synthesize``."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from sktexstats.images import load_image
from sktexstats.statistics import GazePooling
from sktexstats.synthesis import HeegerBergenSynthesizer, StatisticsSynthesizer

from ._output import check_outputs, replacing

_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".webp")
_STATISTICS_ONLY = ("statistics", "include", "exclude", "fixation", "scaling")


def run(options: Namespace) -> None:
    target = load_image(options.image, color=options.color)
    if options.output.exists() and options.output.samefile(options.image):
        raise ValueError(f"{options.output} is the target itself; choose another output.")
    _check_format(options.output, target)
    check_outputs([options.output])
    shared: dict[str, Any] = {
        "output_shape": _numbers("--size", options.size),
        "color": options.color,
        "n_scales": options.scales,
        "n_orientations": options.orientations,
        "random_state": options.seed,
        "device": options.device,
        "verbose": int(not options.quiet),
    }
    synthesize = _heeger_bergen if options.method == "heeger-bergen" else _match_statistics
    image, report = synthesize(options, shared)
    with replacing(options.output) as draft:
        _save(image, target if options.color else load_image(options.image, color=True), draft)
    print(f"{report}Wrote {options.output}")


def _heeger_bergen(options: Namespace, shared: dict[str, Any]) -> tuple[np.ndarray, str]:
    for name in _STATISTICS_ONLY:
        if getattr(options, name) is not None:
            raise ValueError(f"--{name} does not apply to --method heeger-bergen.")
    rounds = {"n_iter": options.iterations} if options.iterations else {}
    synthesizer = HeegerBergenSynthesizer(**rounds, **shared)
    return synthesizer.transform([options.image])[0], ""


def _match_statistics(options: Namespace, shared: dict[str, Any]) -> tuple[np.ndarray, str]:
    pooling = None
    if options.fixation is not None:
        scaling = {} if options.scaling is None else {"scaling": options.scaling}
        pooling = GazePooling(_numbers("--fixation", options.fixation), **scaling)
    elif options.scaling is not None:
        raise ValueError("--scaling needs --fixation.")
    result = StatisticsSynthesizer(
        options.statistics or "portilla_simoncelli",
        include=_names(options.include),
        exclude=_names(options.exclude),
        pooling=pooling,
        max_iter=options.iterations or "auto",
        **shared,
    ).synthesize(options.image)
    return result.image, (
        f"Relative error {result.error:.4f} after {result.n_iter} steps. By group:\n"
        f"{result.group_errors.rename_axis(None).round(4).to_string()}\n"
    )


def _numbers(flag: str, words: list[str] | None) -> tuple[int, ...] | None:
    """Read ``128 256``, ``128,256`` or ``128x256``."""
    if words is None:
        return None
    try:
        return tuple(int(number) for number in re.split(r"[\s,x×]+", " ".join(words)))
    except ValueError:
        raise ValueError(f"{flag} takes whole numbers; got {' '.join(words)!r}.") from None


def _names(words: list[str] | None) -> list[str] | None:
    # Commas separate names, except within the brackets of a column's own name.
    return words and [name.strip() for word in words for name in re.split(r",(?![^(]*\))", word)]


def _check_format(file: Path, target: np.ndarray) -> None:
    if file.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{file} must end in one of {', '.join(_SUFFIXES)}.")
    if (target.min() < 0 or target.max() > 1) and not _is_tiff(file):
        raise ValueError("The target's pixels go beyond [0, 1], which only a .tif can hold.")


def _is_tiff(file: Path) -> bool:
    return file.suffix.lower() in (".tif", ".tiff")


def _save(image: np.ndarray, target: np.ndarray, file: Path) -> None:
    """Keep a deep target's precision, where the format can. Only its RGB shows its depth."""
    is_deep = np.abs(target.clip(0, 1) * 255 - np.rint(target * 255)).max() > 1e-3
    if _is_tiff(file) and (image.ndim == 2 or is_deep):
        tifffile.imwrite(file, image, photometric="minisblack" if image.ndim == 2 else "rgb")
    elif file.suffix.lower() == ".png" and is_deep:
        file.write_bytes(imagecodecs.png_encode(np.rint(image * 65535).astype(np.uint16)))
    else:
        Image.fromarray(np.rint(image * 255).astype(np.uint8)).save(file)
