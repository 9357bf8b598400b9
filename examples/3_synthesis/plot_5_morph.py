"""
A morph between two textures
============================

A weighted mean of two rows of statistics is a target like any other. The result is one texture with
the traits of both, and not two pictures laid over each other.
"""

import matplotlib.pyplot as plt

from sktexstats import StatisticsSynthesizer, SteerableStatsTransformer
from sktexstats.datasets import load_sample_textures

brick, _, gravel = load_sample_textures().images[:, :192, :192]
meter = SteerableStatsTransformer("portilla_simoncelli", boundary="reflect")
rows = meter.set_output(transform="pandas").fit_transform([brick, gravel])
# No image has these means' phase correlations exactly, hence the loose tolerance.
synthesizer = StatisticsSynthesizer(boundary="reflect", output_shape=192, tol=0.2, random_state=0)

panels = {"Brick": brick}
for share in (0.2, 0.4, 0.6, 0.8):
    row = (1 - share) * rows.iloc[0] + share * rows.iloc[1]
    panels[f"{share:.0%} gravel"] = synthesizer.synthesize(row).image
panels["Gravel"] = gravel

_, axes = plt.subplots(1, 6, figsize=(13, 2.5), layout="constrained")
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel, cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
