"""
Ranking in a Pipeline
=====================

Which statistics tell textures apart? A net learns to bring crops of one image together, and the
statistics on which it puts the most weight win.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sktexstats import ContrastiveStatSelector, SteerableStatsTransformer, extract_crop_statistics
from sktexstats.datasets import make_textures
from sktexstats.plotting import plot_group_ranks

# Paths to your own images work here too. Each row is a crop, and y is its source image.
X, y = extract_crop_statistics(make_textures(120, random_state=0), random_state=0)

pipe = make_pipeline(StandardScaler(), ContrastiveStatSelector(10, random_state=0))
pipe.set_output(transform="pandas").fit(X, y)
print(*pipe.get_feature_names_out(), sep="\n")

# %%
# Each point is a statistic, and each disc the mean of a group.

info = SteerableStatsTransformer().get_feature_info()
plot_group_ranks(info.assign(weight_rank=pipe[-1].ranking_), "weight")
plt.show()
