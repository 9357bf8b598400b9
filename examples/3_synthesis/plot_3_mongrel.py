"""
Mongrels, and crowding
======================

Peripheral vision seems to keep only statistics, pooled over regions that grow away from the point
of gaze. Fixate the cross from close up, and the two images look much alike. The photograph is
scikit-learn's sample, by danielbuechele (CC BY 2.0).
"""

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_image

from sktexstats import GazePooling, StatisticsSynthesizer

scene = np.asarray(Image.fromarray(load_sample_image("china.jpg")).reduce(2))
pooling = GazePooling(fixation=(100, 90), scaling=0.7, fovea_radius=36)
synthesizer = StatisticsSynthesizer(color=True, boundary="reflect", pooling=pooling, random_state=0)
mongrel = synthesizer.synthesize(scene).image

_, axes = plt.subplots(1, 3, figsize=(12, 3.1), layout="constrained")
panels = {"Photograph": scene, "Pooling windows": scene, "Mongrel": mongrel}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel)
    ax.plot(*pooling.fixation[::-1], "+", color="cyan", markersize=12)
    ax.set(title=title, xticks=[], yticks=[])
for window in pooling.windows(scene.shape[:2]):
    rows, columns = (range(side.start, side.stop) for side in window.box)
    axes[1].contour(columns, rows, window.weights, [0.5], colors="gold", linewidths=0.7)
plt.show()

# %%
# In a crowding display, letters that share a window trade their strokes.

display = Image.new("L", (384, 112), 128)
for column, text in ((50, "A"), (270, "B V K")):
    ImageDraw.Draw(display).text((column, 56), text, 0, anchor="mm", font_size=34, stroke_width=0.5)
crowding = StatisticsSynthesizer(pooling=GazePooling((56, 50)), random_state=0)
panels = {"Display": np.asarray(display) / 255}
panels |= {f"Mongrel {i}": one.image for i, one in enumerate(crowding.sample(display, 3), 1)}

_, axes = plt.subplots(2, 2, figsize=(10, 3.6), layout="constrained")
for ax, (title, panel) in zip(axes.flat, panels.items(), strict=True):
    ax.imshow(panel, cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
