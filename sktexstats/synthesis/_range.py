"""Whether a row of statistics can be that of an image in [0, 1]."""

from typing import Any

import numpy as np

from sktexstats._core import Measure, Table, families, invariant_families

_ROUND_OFF = 1e-6
# The ringing of a low-pass filter can take a true image a little past a limit on its moments.
_MOMENT_SLACK = 0.8


def fits_unit_range(
    table: Table, values: np.ndarray, means: np.ndarray, contrasts: np.ndarray
) -> bool:
    """Test the moments of each channel that is a brightness, and so lies in [0, 1] itself.

    Parameters
    ----------
    table : Table
    values : ndarray of shape (regions, columns)
    means, contrasts : ndarray of shape (channels, regions)
        Of the pixels, in the set's channels.
    """
    for channel in range(1 if table.opponent else len(means)):
        own = {
            (column.source.family, column.source.planes[0], column.position): found
            for column, found in zip(table.columns, values.T, strict=True)
            if isinstance(column.source, Measure)
            and (column.channels, column.source.level) == ((channel,), 1)
        }
        extremes = np.array([found for key, found in own.items() if key[0] is families.extremes])
        above, below = means[channel] + _ROUND_OFF, 1 - means[channel] + _ROUND_OFF
        # Pixels that are all 0 or 1 have the greatest variance that their mean allows.
        tests = [
            np.abs(extremes - 0.5) <= 0.5 + _ROUND_OFF,
            _MOMENT_SLACK * contrasts[channel] ** 2 <= above * below,
        ]
        if (moments := _find_moments(own, means[channel], contrasts[channel])) is not None:
            # A mean near a limit needs a long tail away from that limit. For x >= 0, this is the
            # Cauchy-Schwarz inequality E[x] E[x^3] >= E[x^2]^2, and the same holds for 1 - x.
            variance, third = moments
            for gap, tail in ((above, third), (below, -third)):
                tests.append(gap * tail + gap**2 * variance >= _MOMENT_SLACK * variance**2)
        if not all(test.all() for test in tests):
            return False
    return True


def _find_moments(
    own: dict[tuple[Any, str, int], np.ndarray], mean: np.ndarray, contrast: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the second and third central moments of the pixels, or of the finest low-pass.

    ``own`` has one channel's values, by their family, their plane and their position.
    """
    if (skew := own.get((families.standardized_moments, "pixels", 1))) is not None:
        return contrast**2, skew * contrast**3
    if (tamed := own.get((invariant_families.tamed_moments, "pixels", 0))) is not None:
        return contrast**2, np.sinh(tamed) * contrast**3
    variance, skew = (own.get((families.standardized_moments, "lowpass", i)) for i in (0, 1))
    if variance is not None and skew is not None:
        return variance, skew * variance**1.5
    second, third = (
        own.get((f, "lowpass", 0)) for f in (families.mean_square, families.raw_moments)
    )
    if second is not None and third is not None:
        # In float32, raw moments cannot tell the shape of a faint image on a bright ground.
        is_known = second - mean**2 > 0.01 * mean**2
        return (second - mean**2) * is_known, (third - 3 * mean * second + 2 * mean**3) * is_known
    return None
