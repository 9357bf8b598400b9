"""Listing the images in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

# HEIC is listed so that a phone's photographs are reported as unreadable, not passed over.
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".png", ".tif", ".tiff", ".bmp", ".gif", ".tga"}
    | {".webp", ".avif", ".heic", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".qoi", ".mpo"}
    | {".j2k", ".j2c", ".jpf", ".jpx", ".btf", ".tf8", ".gtiff", ".lsm"}
)
FIGURE_SOFTWARE = "sktexstats figure"
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def load_image_folder(folder: str | os.PathLike[str]) -> Bunch:
    """List the images in and below a folder, in sorted order, without decoding them.

    Images are known by the usual suffixes of TIFF, PNG, JPEG, JPEG 2000, BMP, GIF, TGA, WebP, AVIF,
    QOI and Netpbm, in any case. Hidden files and folders are left out, and so
    are the figures that the ``sktexstats`` command has drawn.

    Parameters
    ----------
    folder : str or path-like
        Each folder directly inside it is a class. Images beside those folders take this
        folder's own name as their class.

    Returns
    -------
    Bunch
        ``filenames``, an array of paths; ``target``, each image's class as an index into
        ``target_names``.

    See Also
    --------
    sktexstats.load_image : Read one file.
    sktexstats.extract_image_statistics : Measure whole images, skipping bad files.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sktexstats.datasets import load_image_folder, load_sample_textures
    >>> folder = Path(load_sample_textures().filenames[0]).parent
    >>> [Path(name).name for name in load_image_folder(folder).filenames]
    ['brick.png', 'camera.png', 'grass.png', 'gravel.png']
    """
    root = Path(folder).expanduser()
    if not root.is_dir():
        fault = NotADirectoryError if root.exists() else FileNotFoundError
        raise fault(f"{root} is not a folder." if root.exists() else f"{root} does not exist.")
    paths = list(_walk(root, ()))
    if not paths:
        raise ValueError(f"{root} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    own_name = root.resolve().name
    classes = [
        own_name if path.parent == root else path.relative_to(root).parts[0] for path in paths
    ]
    target_names, target = np.unique(classes, return_inverse=True)
    filenames = np.array([str(path) for path in paths], dtype=object)
    return Bunch(filenames=filenames, target=target, target_names=target_names.tolist())


def _walk(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:  # A link back up the tree.
        return
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith(".") or path.name in _SYSTEM_FOLDERS:
            continue
        if path.is_dir():
            yield from _walk(path, (*ancestors, real))
        elif path.suffix.lower() in IMAGE_SUFFIXES and not is_own_figure(path):
            yield path


def is_own_figure(path: Path) -> bool:
    if path.suffix.lower() != ".png" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return f"Software\0{FIGURE_SOFTWARE}".encode() in file.read(200)
