"""Built-in images, generators, folder loaders and fetchers."""

from ._bsds import find_bsds_root as find_bsds_root
from ._bsds import load_bsds500
from ._fetch import fetch_bsds500, fetch_dtd, fetch_kth_tips2b
from ._folder import FIGURE_SOFTWARE as FIGURE_SOFTWARE
from ._folder import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from ._folder import is_own_figure as is_own_figure
from ._folder import load_image_folder
from ._samples import load_sample_scene, load_sample_textures
from ._synthetic import make_planted_table, make_scenes, make_textures

__all__ = [
    "fetch_bsds500",
    "fetch_dtd",
    "fetch_kth_tips2b",
    "load_bsds500",
    "load_image_folder",
    "load_sample_scene",
    "load_sample_textures",
    "make_planted_table",
    "make_scenes",
    "make_textures",
]
