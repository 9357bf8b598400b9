"""Making a saved synthesis again."""

import json
import os
from pathlib import Path

import pandas as pd

from sktexstats import statistics
from sktexstats._utils import Device, check_choice
from sktexstats.images import ImageLike, as_source

from ._requests import digest, read_planes
from ._result import GIVEN, RECORD_FORMAT, SynthesisResult
from ._statistics import StatisticsSynthesizer


def remake(
    record: str | os.PathLike[str],
    target: ImageLike | None = None,
    *,
    initial_image: ImageLike | None = None,
    device: Device = "auto",
) -> SynthesisResult:
    """Make a synthesis again, from the record that its ``save`` wrote.

    The pixels are the same with the versions, the processor and the number of threads of the
    first time. Otherwise round-off grows, and gives another sample of the same texture.

    Parameters
    ----------
    record : str or path
        The JSON file.
    target : array, tensor, Pillow image or path, default=None
        The target, if that was an image. A record holds a row of statistics itself.
    initial_image : array, Pillow image or path, default=None
        The starting image, if there was one.
    device : str or torch.device, default="auto"
        ``"auto"`` is CUDA when there is one, else the CPU.

    Returns
    -------
    SynthesisResult

    See Also
    --------
    sktexstats.synthesis.SynthesisResult : Its ``save`` writes the record.
    sktexstats.StatisticsSynthesizer : Match any statistics.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sktexstats.datasets import load_sample_textures
    >>> from sktexstats.synthesis import StatisticsSynthesizer, remake
    >>> gravel = load_sample_textures().images[2, :64, :64]
    >>> result = StatisticsSynthesizer(tol=0.2).synthesize(gravel)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     again = remake(result.save(pathlib.Path(folder, "gravel.png")), gravel)
    >>> bool((again.image == result.image).all())
    True
    """
    try:
        stored = json.loads(Path(record).read_bytes())
        parameters, described, version = stored["parameters"], stored["target"], stored["format"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{record} is no record of a synthesis, such as x.png.json.") from None
    if version > RECORD_FORMAT:
        raise ValueError(f"{record} is from a later release. Upgrade sktexstats.")
    if parameters["pooling"] is not None:
        ((kind, settings),) = parameters["pooling"].items()
        check_choice("The record's pooling", kind, ("GazePooling", "GridPooling"))
        parameters["pooling"] = getattr(statistics, kind)(**settings)
    if (parameters["initial_image"] == GIVEN) != (initial_image is not None):
        raise ValueError("Pass initial_image if, and only if, the synthesis started from one.")
    if initial_image is not None:
        parameters["initial_image"] = initial_image

    if "statistics" in described:
        target = pd.Series(described["statistics"])
    elif target is None:
        raise ValueError(f"Pass the target, {described['file'] or 'an image'}: no record holds it.")
    elif digest(read_planes(as_source(target), parameters["color"])) != described["sha256"]:
        raise ValueError(f"The target's pixels are not those that {record} was made from.")
    synthesizer = StatisticsSynthesizer(**parameters, device=device)
    return synthesizer.sample(target, stored["n_samples"])[stored["sample"]]
