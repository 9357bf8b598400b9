"""Comparing statistics whose columns differ in size by many orders."""

import numpy as np
import pandas as pd

from sktexstats.selection import _contrastive
from sktexstats.studies import _intervals

SETS = ["brown", "brown_normalized", "portilla_simoncelli", "herrera_esposito", "invariant"]


def find_sizes(values, meter):
    """Return, for each value, the size of the largest of its like.

    ``meter`` is the transformer that gave the columns.
    """
    info = meter.get_feature_info()
    alike = info.groupby(["group", "scale", "kind", "channel"], dropna=False).ngroup().to_numpy()
    rows = pd.DataFrame(np.abs(values).reshape(-1, len(info)).T)
    sizes = rows.groupby(alike).transform("max").to_numpy().T.reshape(values.shape)
    if meter.statistics != "brown":  # Its correlations and skews are shares of one.
        sizes = np.where(info["kind"].isin(["correlation", "shape"]), np.maximum(sizes, 1), sizes)
    return sizes


def assert_close(actual, expected, meter, rtol=2e-4):
    """Allow each value a share of itself, and a tenth of that share of the largest of its like."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    info, sizes = meter.get_feature_info(), find_sizes(expected, meter)
    excess = np.abs(actual - expected) - rtol * (np.abs(expected) + sizes / 10)
    worst = np.unravel_index(np.argmax(excess), excess.shape)
    assert (excess <= 0).all(), f"{info.index[worst[-1]]}: {actual[worst]} != {expected[worst]}"


def shorten_training(monkeypatch, n_steps):
    shorter = _contrastive._DEFAULTS["lifted"]._replace(n_steps=n_steps)
    monkeypatch.setitem(_contrastive._DEFAULTS, "lifted", shorter)
    monkeypatch.setattr(_intervals, "_QUICK_STEPS", 2)


def corner_power(image):
    """The mean power beyond 1.2 times Nyquist, which a pixel checkerboard raises."""
    window = np.outer(*map(np.hanning, image.shape))
    power = np.abs(np.fft.fft2((image - image.mean()) * window)) ** 2
    return power[np.hypot(*np.meshgrid(*map(np.fft.fftfreq, image.shape[::-1]))) > 0.6].mean()
