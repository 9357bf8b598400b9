"""Downloading public data sets."""

import os
import secrets
import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pooch
from sklearn.utils import Bunch

from ._bsds import load_bsds500
from ._folder import load_image_folder

Folder: TypeAlias = str | os.PathLike[str] | None


class Archive(NamedTuple):
    url: str
    checksum: str
    inner_folder: str


ARCHIVES = {
    "dtd": Archive(
        "https://www.robots.ox.ac.uk/~vgg/data/dtd/download/dtd-r1.0.1.tar.gz",
        "sha256:e42855a52a4950a3b59612834602aa253914755c95b0cff9ead6d07395f8e205",
        "dtd/images",
    ),
    "kth-tips2b": Archive(
        "https://www.csc.kth.se/cvap/databases/kth-tips/kth-tips2-b_col_200x200.tar",
        "md5:00470a104a57f5a5be22cc8a0f234c4e",
        "KTH-TIPS2-b",
    ),
    "bsds500": Archive(
        "https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/grouping/BSR/BSR_bsds500.tgz",
        "md5:0b17383ff0b21fe43d2f28e624203169",
        "BSR/BSDS500/data",
    ),
}


def _fetch(name: str, data_home: Folder, verbose: int) -> Path:
    archive = ARCHIVES[name]
    default = os.environ.get("SKTEXSTATS_DATA") or pooch.os_cache("sktexstats")
    home = Path(data_home or default).expanduser()
    for unpacked in (home / name, home):  # As this function unpacks it, or as a user would.
        if (unpacked / archive.inner_folder).is_dir():
            return unpacked / archive.inner_folder
    file = home / archive.url.rpartition("/")[2]
    home.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(archive.url, archive.checksum, file.name, home, progressbar=verbose > 0)
    except (OSError, ValueError) as error:
        fault = f"{file} has the wrong checksum, and a new copy" if file.exists() else name
        raise OSError(
            f"{fault} could not be downloaded: {error}\n"
            f"Download {archive.url} by hand and save it as {file}."
        ) from error
    # The folder gets its name only when it is whole; pooch's Untar unpacks in place.
    draft, folder = home / f".{name}-{secrets.token_hex(4)}", home / name / archive.inner_folder
    try:
        with tarfile.open(file) as tar:
            tar.extractall(draft, filter="data")
        folder.parent.mkdir(parents=True, exist_ok=True)
        (draft / archive.inner_folder).rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def fetch_dtd(*, data_home: Folder = None, verbose: int = 0) -> Bunch:
    """Download the Describable Textures Dataset, once, and list its 5,640 images.

    The data set is by Cimpoi et al. (2014), for research use.

    Parameters
    ----------
    data_home : str or path-like, default=None
        The cache folder. None means ``$SKTEXSTATS_DATA``, or else the user's cache folder. Without
        a network, save or unpack the archive there by hand.
    verbose : int, default=0
        Show a progress bar if positive.

    Returns
    -------
    Bunch
        As from `load_image_folder`.

    See Also
    --------
    sktexstats.datasets.fetch_kth_tips2b : Photographs of materials.
    sktexstats.datasets.load_image_folder : List a folder of your own.

    Examples
    --------
    >>> from sktexstats.datasets import fetch_dtd
    >>> filenames = fetch_dtd().filenames  # doctest: +SKIP
    """
    return load_image_folder(_fetch("dtd", data_home, verbose))


def fetch_kth_tips2b(*, data_home: Folder = None, verbose: int = 0) -> Bunch:
    """Download KTH-TIPS2-b, once, and list its 4,752 images of 11 materials.

    The data set is by Mallikarjuna et al. (2006), for research use.

    Parameters
    ----------
    data_home, verbose
        As in `fetch_dtd`.

    Returns
    -------
    Bunch
        As from `load_image_folder`.

    See Also
    --------
    sktexstats.datasets.fetch_dtd : Photographs of patterns.
    sktexstats.datasets.load_image_folder : List a folder of your own.

    Examples
    --------
    >>> from sktexstats.datasets import fetch_kth_tips2b
    >>> filenames = fetch_kth_tips2b().filenames  # doctest: +SKIP
    """
    return load_image_folder(_fetch("kth-tips2b", data_home, verbose))


def fetch_bsds500(
    *, data_home: Folder = None, annotator: int = 1, color: bool = False, verbose: int = 0
) -> Bunch:
    """Download BSDS500, once, and load it.

    Parameters
    ----------
    data_home, verbose
        As in `fetch_dtd`.
    annotator, color
        As in `load_bsds500`.

    Returns
    -------
    Bunch
        As from `load_bsds500`.

    See Also
    --------
    sktexstats.datasets.load_bsds500 : Load a copy that you have.
    sktexstats.datasets.make_scenes : Generated scenes, with their segmentations.

    Examples
    --------
    >>> from sktexstats.datasets import fetch_bsds500
    >>> scenes = fetch_bsds500()  # doctest: +SKIP
    """
    return load_bsds500(_fetch("bsds500", data_home, verbose), annotator=annotator, color=color)
