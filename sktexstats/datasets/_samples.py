"""The photographs that ship with the package."""

from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from sktexstats.images import load_image

_DATA = Path(__file__).parent / "data"


def load_sample_textures() -> Bunch:
    """Load three grey 512 px photographs: brick, grass and gravel.

    They come from scikit-image's data and are under the CC0 licence. Brick and gravel are by
    CC0Textures, and grass is by linolafett.

    Returns
    -------
    Bunch
        ``images``, a float32 array of shape (3, 512, 512); ``names``; ``filenames``; and the
        credits in ``DESCR``.

    See Also
    --------
    sktexstats.datasets.load_sample_scene : A photograph of a scene.
    sktexstats.datasets.make_textures : Generated textures.

    Examples
    --------
    >>> from sktexstats.datasets import load_sample_textures
    >>> load_sample_textures().names
    ['brick', 'grass', 'gravel']
    """
    names = ["brick", "grass", "gravel"]
    filenames = [str(_DATA / f"{name}.png") for name in names]
    return Bunch(
        images=np.stack([load_image(filename) for filename in filenames]),
        names=names,
        filenames=filenames,
        DESCR=(_DATA / "README.txt").read_text(encoding="utf-8"),
    )


def load_sample_scene() -> np.ndarray:
    """Load a grey 512 px photograph of a man with a camera.

    It is by Lav Varshney, under the CC0 licence, and comes from scikit-image's data.

    Returns
    -------
    ndarray of shape (512, 512)

    See Also
    --------
    sktexstats.datasets.load_sample_textures : Three photographs of textures.
    sktexstats.datasets.make_scenes : Generated scenes, with their segmentations.

    Examples
    --------
    >>> from sktexstats.datasets import load_sample_scene
    >>> load_sample_scene().shape
    (512, 512)
    """
    return load_image(_DATA / "camera.png")
