"""
Same or different segment
=========================

Do two regions belong together? An observer decides from the differences between their statistics.
The scenes here are mosaics; `~sktexstats.datasets.fetch_bsds500` gives real ones.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from sktexstats.datasets import make_scenes
from sktexstats.plotting import plot_angles
from sktexstats.segmentation import (
    AbsoluteDifference,
    ColumnSelector,
    LinearObserver,
    make_scene_pairs,
    pair_angles,
)

scenes = make_scenes(40, random_state=0)
pairs = make_scene_pairs(scenes.images, scenes.segmentations)

_, axes = plt.subplots(1, 4, figsize=(10, 3), layout="constrained")
for ax, region in zip(axes, pairs.index[[0, 3]].ravel(), strict=True):
    ax.imshow(pairs.get_patch(region, scenes.images, scenes.segmentations), "gray", vmin=0, vmax=1)
    ax.set_axis_off()
for ax, title in zip(axes, ["Unmatched"] * 2 + ["Matched"] * 2, strict=True):
    ax.set_title(title)

# %%
# The pieces are scikit-learn steps, so a search can compare the orders of statistics.

observer = make_pipeline(AbsoluteDifference(), ColumnSelector(), LinearObserver())
grid = {"columnselector__orders": ["pixel", "spectral", "higher", "spectral+higher"]}
search = GridSearchCV(observer, grid, cv=GroupKFold(4)).fit(pairs.X, pairs.y, groups=pairs.groups)
for orders, score in zip(*grid.values(), search.cv_results_["mean_test_score"], strict=True):
    print(f"{orders:16} {score:.1%}")

# %%
# Regions that differ in their spectral statistics tend to differ in the higher-order ones too.

plot_angles(pair_angles(pairs))
plt.show()
