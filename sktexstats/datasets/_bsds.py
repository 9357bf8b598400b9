"""The Berkeley Segmentation Data Set, BSDS500."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.utils import Bunch

from sktexstats._utils import check_int
from sktexstats.images import ReadOnDemand, load_image

from ._folder import load_image_folder

_ROOTS = (".", "data", "BSDS500/data", "BSR/BSDS500/data")


def find_bsds_root(folder: str | os.PathLike[str]) -> Path | None:
    """Return the folder that holds ``images`` and ``groundTruth``, if there is one."""
    roots = (Path(folder).expanduser() / root for root in _ROOTS)
    return next((root for root in roots if (root / "groundTruth").is_dir()), None)


def load_bsds500(
    folder: str | os.PathLike[str], *, annotator: int = 1, color: bool = False
) -> Bunch:
    """Load BSDS500 as the segmentation study uses it.

    Images and maps lose their last row and column, which makes both sides
    multiples of 16. Each is read when it is indexed.

    The data set is by Martin et al. (2001) and Arbeláez et al. (2011), for research use.

    Parameters
    ----------
    folder : str or path-like
        Holds ``images/<split>/`` and ``groundTruth/<split>/``, or the unpacked official archive.
    annotator : int, default=1
        Which human segmentation to take, from 0. The paper's figures come from the second.
    color : bool, default=False
        Whether images are RGB. The paper's are grey.

    Returns
    -------
    Bunch
        ``images`` and ``segmentations``, sequences of (h, w) arrays; ``filenames``; and
        ``splits``, each image's official split.

    See Also
    --------
    sktexstats.datasets.fetch_bsds500 : Download real scenes.
    sktexstats.segmentation.make_scene_pairs : Pairs of segments from scenes.

    Examples
    --------
    >>> from sktexstats.datasets import load_bsds500
    >>> len(load_bsds500("BSR").images)  # doctest: +SKIP
    500
    """
    root = find_bsds_root(folder)
    if root is None:
        raise FileNotFoundError(f"{folder} is no BSDS500 tree: it has no groundTruth folder.")
    listing = load_image_folder(root / "images")
    filenames = [Path(name) for name in listing.filenames]
    maps = [
        root / "groundTruth" / name.relative_to(root / "images").with_suffix(".mat")
        for name in filenames
    ]
    read_map = partial(_read_segmentation, check_int("annotator", annotator, 0))
    return Bunch(
        images=ReadOnDemand(partial(_read_image, color), filenames),
        segmentations=ReadOnDemand(read_map, maps),
        filenames=listing.filenames,
        splits=np.array(listing.target_names)[listing.target],
    )


def _read_image(color: bool, path: Path) -> np.ndarray:
    return load_image(path, color=color)[:-1, :-1]


def _read_segmentation(annotator: int, path: Path) -> np.ndarray:
    try:
        maps = [entry["Segmentation"][0, 0] for entry in loadmat(path)["groundTruth"].ravel()]
    except Exception as error:  # scipy raises many unrelated types for a damaged file.
        raise ValueError(f"{path} cannot be read as a BSDS500 segmentation: {error}") from error
    if annotator >= len(maps):
        raise ValueError(f"{path} has {len(maps)} segmentations, too few for {annotator=}.")
    return maps[annotator][:-1, :-1]
