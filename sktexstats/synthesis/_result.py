"""A synthesis, and the record of how it was made."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator

from sktexstats import __version__
from sktexstats._tables import as_labels
from sktexstats._utils import replacing

from ._files import check_format, record_file, write_image
from ._requests import Request

RECORD_FORMAT = 1
# What stands in a record for a starting image, which it does not hold.
GIVEN = "an image"


@dataclass(frozen=True)
class SynthesisResult:
    """A result of `~sktexstats.StatisticsSynthesizer.synthesize` or of ``sample``."""

    image: np.ndarray = field(repr=False)
    """The synthesized image."""
    error: float
    """The relative error of the worst group or window, which ``tol`` bounds."""
    converged: bool
    """Whether the error reached ``tol``."""
    n_iter: int
    """The number of steps taken."""
    loss_curve: np.ndarray = field(repr=False)
    """The error at the start and after each step."""
    group_errors: pd.Series = field(repr=False)
    """The relative error of each chosen group; see :ref:`stopping`."""
    stalled: bool = False
    """Whether it stopped short of ``tol`` because it no longer improved."""
    recipe: dict[str, Any] | None = field(default=None, repr=False)
    """The settings, seed, target and versions that it was made with."""
    input_files: tuple[Path, ...] = field(default=(), repr=False)
    """The files that it was made from, which `save` does not overwrite."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the image, and a record from which `~sktexstats.synthesis.remake` makes it again.

        Parameters
        ----------
        path : str or path
            A PNG, TIFF, JPEG, BMP or WebP file; see :ref:`saving`. Its folder is made if need be.

        Returns
        -------
        Path
            The record: ``path`` with ``.json`` added.
        """
        file, recipe = Path(path), self.recipe or {}
        check_format(file, self.image)
        if file.exists() and any(one.exists() and file.samefile(one) for one in self.input_files):
            raise ValueError(f"{file} is an image that this was made from; choose another name.")
        outcome = {
            name: getattr(self, name) for name in ("error", "converged", "stalled", "n_iter")
        }
        record = {**outcome, "group_errors": self.group_errors.to_dict(), **recipe}
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(record_file(file)) as record_draft, replacing(file) as draft:
            write_image(self.image, draft, recipe.get("target", {}).get("over_8_bits", False))
            record_draft.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        return record_file(file)


def make_recipe(
    synthesizer: BaseEstimator, seed: int, request: Request, device: torch.device
) -> dict[str, Any]:
    """Return all that decides a synthesis, as JSON's types."""
    parameters = synthesizer.get_params(deep=False) | {"random_state": seed}
    for name in ("device", "n_jobs", "verbose"):
        del parameters[name]
    for name in ("include", "exclude"):
        parameters[name] = as_labels(parameters[name])
    if (pooling := parameters["pooling"]) is not None:
        parameters["pooling"] = {type(pooling).__name__: pooling.get_params()}
    if request.initial is not None:
        parameters["initial_image"] = GIVEN
    recipe = {
        "format": RECORD_FORMAT,
        "versions": {"sktexstats": __version__, "torch": str(torch.__version__)},
        "device": device.type,
        "n_threads": torch.get_num_threads(),
        "parameters": parameters,
        "target": request.describe(),
    }
    return json.loads(json.dumps(recipe, default=lambda value: np.asarray(value).tolist()))
