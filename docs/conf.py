"""Sphinx settings."""

import logging

import sktexstats

project = "sktexstats"
author = copyright = "The sktexstats developers"
release = sktexstats.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.intersphinx",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
default_role = "py:obj"
exclude_patterns = ["_build"]
templates_path = ["_templates"]
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
smartquotes = False  # They would curl the quotes of default="auto".

html_theme = "pydata_sphinx_theme"
html_title = "sktexstats"
html_static_path = ["_static"]
html_theme_options = {"header_links_before_dropdown": 6, "navbar_align": "left"}
html_sidebars = {"*": []}  # Top-level pages have no subpages to list.

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "ignore_repr_types": "matplotlib",
}

intersphinx_mapping = {
    "numpy": ("https://numpy.org/doc/stable", None),
    "pandas": ("https://pandas.pydata.org/docs", None),
    "sklearn": ("https://scikit-learn.org/stable", None),
    "torch": ("https://docs.pytorch.org/docs/stable", None),
}
intersphinx_timeout = 5

# Offline, links to other projects become plain text. Sphinx has no setting to allow that.
logging.getLogger("sphinx.sphinx.ext.intersphinx").addFilter(
    lambda record: "failed to reach any of the inventories" not in record.getMessage()
)
