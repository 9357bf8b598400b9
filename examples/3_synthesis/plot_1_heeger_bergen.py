"""
Heeger-Bergen in grey and colour
================================

Matching the histograms of a pyramid's bands reproduces grain and direction, but no lines or
shapes.
"""

import matplotlib.pyplot as plt
import numpy as np

from sktexstats import HeegerBergenSynthesizer
from sktexstats.datasets import load_sample_textures
from sktexstats.plotting import plot_syntheses

samples = load_sample_textures()
images = samples.images[:, :256, :256]
syntheses = HeegerBergenSynthesizer(random_state=0).transform(images)
ax = plot_syntheses(images, syntheses, titles=samples.names)

# %%
# In colour, the principal components of RGB are synthesized one by one. The samples are grey, so
# the target here is grass tinted by gravel. The output can have any size, and tiles.

_, grass, gravel = images
meadow = np.dstack([0.3 * grass + 0.5 * gravel, 0.9 * grass + 0.1, 0.4 * grass * gravel])
synthesizer = HeegerBergenSynthesizer(color=True, output_shape=(128, 192), random_state=0)
(tile,) = synthesizer.transform([meadow])

_, axes = plt.subplots(1, 2, figsize=(9, 3.8), width_ratios=[2, 3], layout="constrained")
panels = {"Target": meadow, "Four tiles of the synthesis": np.tile(tile, (2, 2, 1))}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel)
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
