"""
What does a statistic mean?
===========================

Every column has a sentence, but the images that score lowest and highest say it better.
"""

import matplotlib.pyplot as plt

from sktexstats import SteerableStatsTransformer
from sktexstats.datasets import load_sample_textures, make_textures
from sktexstats.plotting import plot_extremes, plot_statistics

images = make_textures(120, size=128, random_state=0)
transformer = SteerableStatsTransformer("invariant").set_output(transform="pandas")
names = ["anisotropy 2", "sparsity 2", "spot_polarity 2"]
print(*transformer.get_feature_info()["description"][names], sep="\n")
plot_extremes(images, transformer.transform(images)[names], n_each=3)

# %%
# And here are all the statistics of three photographs, side by side.

transformer.set_params(statistics="brown_normalized", boundary="reflect")
table = transformer.transform(load_sample_textures().images)
plot_statistics(table.set_axis(["brick", "grass", "gravel"]), transformer)
plt.show()
