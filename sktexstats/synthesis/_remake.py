"""Making a saved synthesis again."""

import os
import warnings
from pathlib import Path

import pandas as pd

from sktexstats import statistics
from sktexstats._utils import Device, check_choice
from sktexstats.images import ImageLike, as_source

from ._files import read_record
from ._requests import as_target, digest, read_planes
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
    first time. Otherwise round-off grows, and gives another sample of the same texture, with a
    warning.

    Parameters
    ----------
    record : str or path
        The JSON file.
    target : array, tensor, Pillow image or path, default=None
        The target, if that was an image. A record holds a row of statistics itself.
    initial_image : array, Pillow image or path, default=None
        The starting image, if there was one. Like the target, it must have the same pixels.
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
    if (stored := read_record(Path(record).resolve(strict=True))) is None:
        raise ValueError(f"{record} is no record of a synthesis, such as x.png.json.")
    if stored["format"] > RECORD_FORMAT:
        raise ValueError(f"{record} is from a later release. Upgrade sktexstats.")
    parameters, described = stored["parameters"], stored["target"]
    if parameters["pooling"] is not None:
        ((kind, settings),) = parameters["pooling"].items()
        check_choice("The record's pooling", kind, ("GazePooling", "GridPooling"))
        parameters["pooling"] = getattr(statistics, kind)(**settings)
    if (parameters["initial_image"] == GIVEN) != (initial_image is not None):
        raise ValueError("Pass initial_image if, and only if, the synthesis started from one.")

    def check_pixels(image: ImageLike, name: str, wanted: str | None) -> None:
        if wanted not in (None, digest(read_planes(as_source(image), parameters["color"]))):
            raise ValueError(f"The pixels of {name} are not those that {record} was made from.")

    if initial_image is not None:
        check_pixels(initial_image, "initial_image", stored.get("initial_image_sha256"))
        parameters["initial_image"] = initial_image
    if "statistics" in described:
        if target is not None and not isinstance(target, pd.Series | pd.DataFrame | dict):
            raise ValueError(f"{record} was made from a row of statistics. Pass no target.")
        given = None if target is None else as_target(target).item.astype(float).to_dict()
        if given not in (None, described["statistics"]):
            raise ValueError(f"The row's values are not those that {record} was made from.")
        target = pd.Series(described["statistics"])
    elif target is None:
        raise ValueError(f"Pass the target, {described['file'] or 'an image'}: no record holds it.")
    else:
        check_pixels(target, "the target", described["sha256"])

    synthesizer = StatisticsSynthesizer(**parameters, device=device)
    result = synthesizer.sample(target, stored["n_samples"])[stored["sample"]]
    if stored.get("image_sha256") not in (None, digest(result.image)):
        warnings.warn(
            f"This is another sample of the texture, and not the image of {record}. That was made "
            f"with {stored['versions']} on {stored['device']}, with {stored['n_threads']} threads.",
            stacklevel=2,
        )
    return result
