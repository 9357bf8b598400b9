"""
A defect in a weave, under uneven light
=======================================

The light falls by two thirds across this cloth, and a few threads have frayed. Without its
``exposure`` group, the invariant set sees the threads and not the light.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.covariance import ShrunkCovariance
from sklearn.preprocessing import StandardScaler

from sktexstats import SteerableStatsTransformer
from sktexstats.plotting import plot_map

rng = np.random.default_rng(0)
y, x = np.indices((384, 512))


def photograph(fraying=0):
    """Return a plain weave, with its threads a little uneven, under a lamp at some corner."""
    wobble, fray = (gaussian_filter(rng.normal(size=(2, *y.shape)), (0, s, s)) for s in (12, 2))
    v, u = (y, x) + rng.uniform(0, 12, (2, 1, 1)) + 25 * wobble + fraying * fray
    warp, weft = np.sin(np.pi * u / 6), np.sin(np.pi * v / 6)
    cloth = 0.5 + 0.3 * np.where(warp * weft > 0, abs(warp), abs(weft))
    lamp_y, lamp_x = rng.integers(2, size=2) * y.shape
    light = 1 - np.hypot(y - lamp_y, x - lamp_x) ** 2 / 640**2 * 2 / 3
    return light * (cloth + rng.normal(0, 0.02, y.shape))


good = [photograph() for _ in range(4)]
sample = photograph(fraying=12 * np.exp(-(np.hypot(y - 250, x - 140) ** 2) / 400))

# %%
# Learn what the windows of good cloth look like, their borders included, and set the alarm well
# above the worst of them. The weave is fine, so two scales are enough.

transformer = SteerableStatsTransformer("invariant", n_scales=2, exclude="exposure")
normal = np.vstack([transformer.transform_map(image).to_frame() for image in good])
scaler = StandardScaler().fit(normal)
model = ShrunkCovariance(shrinkage=0.1).fit(scaler.transform(normal))
threshold = 1.5 * np.sqrt(model.mahalanobis(scaler.transform(normal)).max())

texture_map = transformer.transform_map(sample)
distances = np.sqrt(model.mahalanobis(scaler.transform(texture_map.to_frame().to_numpy())))
alarms = texture_map.centers[texture_map.to_grid(distances) > threshold]
print(f"{len(alarms)} alarms, all within {np.hypot(*(alarms - (250, 140)).T).max():.0f} px of it")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.9), layout="constrained")
left.imshow(sample, cmap="gray")
left.set(title="The cloth", xticks=[], yticks=[])
plot_map(texture_map, distances / threshold, sample, alpha=0.8, ax=right)
right.scatter(*alarms.T[::-1], s=3, color="red")
right.set(title="Distance from good cloth; alarms above 1", xticks=[], yticks=[])
plt.show()
