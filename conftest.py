"""Set-up shared by the tests and the docstring examples."""

from contextlib import contextmanager

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from hypothesis import settings

from sktexstats.datasets import load_sample_textures, make_textures

matplotlib.use("agg")
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def photos():
    """Brick, grass and gravel, read-only so that any test fails which changes its input."""
    images = load_sample_textures().images
    images.setflags(write=False)
    return images


@pytest.fixture(scope="session")
def textures():
    images = make_textures(24, random_state=0)
    images.setflags(write=False)
    return images


@pytest.fixture(scope="session")
def colored(photos):
    """An RGB image whose channels share some of their structure."""
    brick, grass, gravel = photos
    image = np.dstack(
        [0.6 * gravel + 0.4 * brick, 0.5 * (gravel + grass), 0.3 * gravel + 0.2 * grass.T]
    )
    image.setflags(write=False)
    return image


@pytest.fixture(scope="session")
def ambient():
    """A context with one of torch's global settings changed."""

    @contextmanager
    def changed(setting):
        try:
            torch.set_default_dtype(torch.float64 if setting == "dtype" else torch.float32)
            torch.set_default_device("meta" if setting == "device" else None)
            with torch.autocast("cpu", enabled=setting == "autocast"):
                yield
        finally:
            torch.set_default_dtype(torch.float32)
            torch.set_default_device(None)

    return changed


@pytest.fixture(
    params=["brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito", "invariant"]
)
def statistics(request):
    return request.param


@pytest.fixture(params=["brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito"])
def oriented(request):
    """A set with a column for each orientation."""
    return request.param


@pytest.fixture
def texture_folder(tmp_path, textures):
    from PIL import Image

    for index, image in enumerate(textures[:10]):
        file = tmp_path / "textures" / "ab"[index % 2] / f"{index}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 255).astype("uint8")).save(file)
    return tmp_path / "textures"
