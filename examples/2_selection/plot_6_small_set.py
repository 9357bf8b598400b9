"""
A small set by forward selection
================================

`~sktexstats.ForwardStatSelector` adds, at each step, the statistic that helps most beside those
that it has. A handful then do the work of all 150.
"""

import matplotlib.pyplot as plt

from sktexstats import ForwardStatSelector, bootstrap_ranking, extract_crop_statistics
from sktexstats.datasets import make_textures
from sktexstats.plotting import plot_rank_intervals, plot_selection_curve
from sktexstats.studies import selection_curve

X, y = extract_crop_statistics(make_textures(200, random_state=0), random_state=0)
curve = selection_curve(X, y, sizes=[1, 2, 3, 5, 10, 20], n_splits=3, random_state=0)
ax = plot_selection_curve(curve)

# %%
# Many sets are about as good, so which statistics are chosen depends on the images at hand.
# Resampling the images shows how much. Rank 6 here means "not selected".

stability = bootstrap_ranking(ForwardStatSelector(5), X, y, n_resamples=20, random_state=0)
plot_rank_intervals(stability, n_best=10)
plt.show()
