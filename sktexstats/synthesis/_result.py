"""A synthesis, and the record of how it was made."""

import json
import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from sktexstats import __version__
from sktexstats._tables import as_labels
from sktexstats._utils import replacing
from sktexstats.images import as_source
from sktexstats.statistics import TextureStatistics

from ._files import check_format, check_record_file, record_file, write_image
from ._judge import judge_image
from ._requests import Request, digest, read_planes

RECORD_FORMAT = 2
# Rounding may raise the error of a result that has not converged by this factor.
_MOST_ERROR_GROWTH = 1.1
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
    # The module, the target and `tol`, by which `save` judges the file that it has written.
    _goal: tuple[TextureStatistics, np.ndarray, float] | None = field(default=None, repr=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the image, and a record from which `~sktexstats.synthesis.remake` makes it again.

        The errors in the record are those of the file. If rounding to 8 bits would take a PNG or
        TIFF past ``tol``, it gets more bits. If the file misses ``tol`` all the same, as a JPEG
        can, there is a ``ConvergenceWarning``.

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
        check_record_file(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(record_file(file)) as record_draft, replacing(file) as draft:
            outcome = self._write(draft, recipe.get("target", {}).get("over_8_bits", False))
            record = {**outcome, "stalled": self.stalled, "n_iter": self.n_iter, **recipe}
            record_draft.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        if self.converged and not record["converged"]:
            warnings.warn(
                f"{file} has an error of {record['error']:.2g}, where the synthesis has "
                f"{self.error:.2g}. To keep the synthesis as it was made, save it as TIFF.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return record_file(file)

    def _write(self, file: Path, is_deep: bool) -> dict[str, Any]:
        """Write the image with the bits that it needs, and return the errors of the file."""
        write_image(self.image, file, is_deep)
        error, group_errors, converged = self.error, self.group_errors, self.converged
        if self._goal is not None:
            meter, content, tol = self._goal
            saved = read_planes(as_source(file), meter.color)
            # Measuring the very pixels that were made could only add round-off.
            if digest(np.moveaxis(saved, 0, -1)) != (self.recipe or {}).get("image_sha256"):
                error, group_errors = judge_image(meter, content, saved)
            converged = error <= tol
            allowed = tol if self.converged else _MOST_ERROR_GROWTH * self.error
            if error > allowed and not is_deep:
                return self._write(file, is_deep=True)
        return {"error": error, "converged": converged, "group_errors": group_errors.to_dict()}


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
        "initial_image_sha256": None if request.initial is None else digest(request.initial),
    }
    return json.loads(json.dumps(recipe, default=lambda value: np.asarray(value).tolist()))
