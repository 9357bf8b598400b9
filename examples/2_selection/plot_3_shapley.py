"""
Weights against Shapley values
==============================

A large weight need not mean a large effect. A Shapley value measures what a statistic adds to the
similarity of an image's crops, and is exact for the linear net.
"""

import matplotlib.pyplot as plt

from sktexstats import ShapRanker, SteerableStatsTransformer, extract_crop_statistics
from sktexstats.datasets import make_textures
from sktexstats.plotting import GROUP_COLORS

X, y = extract_crop_statistics(make_textures(120, random_state=0), random_state=0)
ranker = ShapRanker(random_state=0).fit(X, y)

info = SteerableStatsTransformer().get_feature_info()
ranks = info.assign(weight=ranker.estimator_.ranking_, shapley=ranker.ranking_)
_, ax = plt.subplots(figsize=(7.5, 5), layout="constrained")
for group, members in ranks.groupby("group"):
    ax.scatter(members["weight"], members["shapley"], color=GROUP_COLORS[group], label=group)
ax.axline((1, 1), slope=1, color="grey", lw=1)
ax.set(xlabel="Rank by weight", ylabel="Rank by Shapley value", aspect="equal")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)

# %%
# Shapley values add up, so a group has one too. Large groups gain from their size.

print(ranker.get_group_importances(info["group"]).round(2))
plt.show()
