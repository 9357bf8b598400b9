"""
Segmenting a mosaic without labels
==================================

Five textures of the same mean and contrast meet along straight and curved borders. A map of their
statistics, clustered by k-means, finds them.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from sktexstats import SteerableStatsTransformer
from sktexstats.datasets import load_sample_textures, make_textures
from sktexstats.plotting import plot_map

drawn = make_textures(2, size=512, kinds=["cells", "weave"], random_state=0)
textures = np.concatenate([load_sample_textures().images, drawn])
textures = (textures - textures.mean((1, 2), keepdims=True)) / textures.std((1, 2), keepdims=True)
y, x = np.indices((512, 512)) - 255.5
truth = np.where(np.hypot(y, x) < 130, 4, 2 * (y > 0) + (x > 0))
mosaic = 0.5 + 0.12 * np.choose(truth, textures)

# %%
# Each window becomes a row. Quantiles keep a texture that varies much, as the brick does, from
# taking two clusters. ``to_image`` brings the rows' clusters back to the image's size.

transformer = SteerableStatsTransformer("invariant", n_scales=2)
texture_map = transformer.transform_map(mosaic, window=48, stride=8)
clusters = make_pipeline(QuantileTransformer(random_state=0), KMeans(5, n_init=10, random_state=0))
labels = clusters.fit_predict(texture_map.to_frame())

counts = confusion_matrix(truth.ravel(), texture_map.to_image(labels).ravel())
accuracy = counts[linear_sum_assignment(counts, maximize=True)].sum() / truth.size

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
left.imshow(mosaic, cmap="gray")
left.set(title="The mosaic", xticks=[], yticks=[])
plot_map(texture_map, labels, mosaic, ax=right)
right.set(title=f"{accuracy:.0%} of the pixels are right", xticks=[], yticks=[])
plt.show()
