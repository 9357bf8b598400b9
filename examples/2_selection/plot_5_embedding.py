"""
t-SNE and the correlation map
=============================

The net's embedding puts an image's crops together, also for images that it has not seen.
"""

import matplotlib.pyplot as plt

from sktexstats import ContrastiveStatSelector, SteerableStatsTransformer, extract_crop_statistics
from sktexstats.datasets import make_textures
from sktexstats.plotting import plot_correlation_map, plot_embedding

X, y = extract_crop_statistics(make_textures(120, random_state=0), random_state=0)
seen = y < 100
selector = ContrastiveStatSelector(random_state=0).fit(X[seen], y[seen])
ax = plot_embedding(selector.embed(X[~seen]), y[~seen])

# %%
# Many statistics are near copies of one another. That is why the net needs dropout, and why the
# top of its ranking makes a poor small set.

plot_correlation_map(X, SteerableStatsTransformer().get_feature_info()["group"])
plt.show()
