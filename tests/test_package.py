"""The package's layout, and the code in its manual."""

import ast
import doctest
import importlib
import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sktexstats

ROOT = Path(__file__).parents[1]
LAYERS = [
    *[
        "_utils",
        "images",
        "pyramid",
        "_core",
        "_tables",
        "statistics",
        "synthesis",
        "selection",
        "segmentation",
    ],
    *["datasets", "studies", "plotting", "cli"],
]


def imports_of(package):
    found = set()
    for file in (ROOT / "sktexstats" / package).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level < 2
                found |= {f"{node.module}.{alias.name}" for alias in node.names if not node.level}
    return {tuple(name.split(".")) for name in found}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    imports = imports_of(package)
    allowed = {"__version__", *LAYERS[: LAYERS.index(package)]}
    if package == "selection":  # It sees tables, never images.
        allowed = {"_utils"}
    assert {name[1] for name in imports if name[0] == "sktexstats"} <= allowed
    libraries = {name[0] for name in imports}
    assert ("matplotlib" in libraries) == (package == "plotting")
    assert package not in ("pyramid", "_core", "_tables") or "sklearn" not in libraries
    assert not [n for n in imports if n[0] == "sklearn" and any(p.startswith("_") for p in n)]


@pytest.mark.parametrize("package", LAYERS)
def test_a_package_uses_another_only_through_its_init(package):
    for _, *path in (name for name in imports_of(package) if name[0] == "sktexstats"):
        assert len(path) <= 2, path
        if len(path) == 2:
            found = getattr(importlib.import_module(f"sktexstats.{path[0]}"), path[1])
            assert not inspect.ismodule(found) or path[1].endswith("families"), path


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "sktexstats", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sktexstats.cli" in loaded
    assert not loaded & {"numpy", "torch", "sklearn", "pandas", "matplotlib"}


@pytest.mark.parametrize("package", [name for name in LAYERS[:-1] if name[0] != "_"])
def test_public_names_have_an_example_links_and_a_page(package):
    module, api = (
        importlib.import_module(f"sktexstats.{package}"),
        (ROOT / "docs/api.rst").read_text(),
    )
    for name in module.__all__:
        public = getattr(module, name)
        assert name in api
        if callable(public) and not (
            hasattr(public, "_fields") or hasattr(public, "__dataclass_fields__")
        ):
            assert ">>>" in inspect.getdoc(public), name
            (section,) = re.findall(r"See Also\n-+\n(.*?)\n\n", inspect.getdoc(public), re.S)
            for other in re.findall(r"^(\S+) :", section, re.M):
                assert pydoc.locate(other) or hasattr(module, other), (name, other)
    assert getattr(sktexstats, package) is module


@pytest.mark.parametrize(
    "page",
    [
        "README.rst",
        "docs/guide.rst",
        "docs/plenoptic.rst",
        "docs/choosing.rst",
        "docs/images.rst",
        "docs/synthesis.rst",
        "docs/invariant.rst",
        "docs/maps.rst",
    ],
)
def test_code_in_the_manual_runs(page):
    outcome = doctest.testfile(str(ROOT / page), module_relative=False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed
