"""
The depletion test
==================

StatTexNet checks itself on textures that hold nothing but first-order statistics. If the ranking
means anything, those statistics must rise in it.
"""

import matplotlib.pyplot as plt

from sktexstats.datasets import make_textures
from sktexstats.plotting import plot_group_ranks, plot_syntheses
from sktexstats.studies import depletion_study

result = depletion_study(make_textures(60, random_state=0), n_runs=2, random_state=0)
plot_syntheses(*zip(*result.examples, strict=True))
print(result.summary.round(1))

# %%
# Phase correlations, which the syntheses lack, fall in the ranking.

_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot_group_ranks(result.original.ranking, "weight", ax=axes[0]).set_title("Original")
plot_group_ranks(result.depleted.ranking, "weight", ax=axes[1]).set_title("Depleted")
plt.show()
