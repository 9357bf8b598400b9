"""
The pyramid and its statistics
==============================

A steerable pyramid splits an image into bands of one scale and orientation. Every statistic in
sktexstats is an average over those bands.
"""

import matplotlib.pyplot as plt
import torch

from sktexstats import SteerableStatsTransformer
from sktexstats.datasets import load_sample_textures
from sktexstats.plotting import plot_pyramid
from sktexstats.pyramid import SteerablePyramid

samples = load_sample_textures()
brick = torch.from_numpy(samples.images[0, :256, :256])
ax = plot_pyramid(SteerablePyramid(n_scales=3)(brick))

# %%
# The long vertical joints fill orientation 0, and the short horizontal ones orientation 2. The
# mean of each band's magnitude is one of the statistics, and already sets brick apart.

transformer = SteerableStatsTransformer("brown_normalized").set_output(transform="pandas")
table = transformer.transform(samples.images).set_axis(samples.names)
means = table.filter(like="magnitude_mean 2").T.set_axis(range(4))
ax = means.plot.bar(rot=0, xlabel="Orientation", ylabel="Mean magnitude at level 2")
ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
plt.show()
