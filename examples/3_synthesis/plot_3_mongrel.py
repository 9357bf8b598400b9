"""
A mongrel
=========

Peripheral vision seems to keep only statistics, pooled over regions that grow away from the point
of gaze. Fixate the cross from close up, and the two images look much alike.
"""

import matplotlib.pyplot as plt

from sktexstats import GazePooling, StatisticsSynthesizer
from sktexstats.datasets import load_sample_scene

scene = load_sample_scene()[40:360, 150:470]
pooling = GazePooling(fixation=(100, 80), scaling=0.7, fovea_radius=40)
mongrel = StatisticsSynthesizer(pooling=pooling, tol=0.06, random_state=0).synthesize(scene).image

_, axes = plt.subplots(1, 3, figsize=(12, 4.3), layout="constrained")
panels = {"Photograph": scene, "Pooling windows": scene, "Mongrel": mongrel}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel, cmap="gray", vmin=0, vmax=1)
    ax.plot(*pooling.fixation[::-1], "+", color="red", markersize=12)
    ax.set(title=title, xticks=[], yticks=[])
for window in pooling.windows(scene.shape):
    rows, columns = (range(side.start, side.stop) for side in window.box)
    axes[1].contour(columns, rows, window.weights, [0.5], colors="gold", linewidths=0.7)
plt.show()
