"""
Classify in colour, and deploy only the selected columns
========================================================

Four kinds of stained gravel have the same luma and, on average, the same colour. They differ in
how the stain lies: in the light parts, in the shadows, in specks, or in streaks.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from sktexstats import ForwardStatSelector, SteerableStatsTransformer
from sktexstats.datasets import load_sample_textures

rng = np.random.default_rng(0)
gravel = load_sample_textures().images[2]
tiles = 0.25 + 0.55 * gravel.reshape(8, 64, 8, 64).swapaxes(1, 2).reshape(64, 64, 64)
kinds = np.resize(["light parts", "shadows", "specks", "streaks"], len(tiles))
RUST = np.array([0.08, -0.029, -0.06])  # A colour with no luma


def stain(tile, kind):
    noise = gaussian_filter(rng.normal(size=tile.shape), (8, 1) if kind == "streaks" else 1)
    amount = {"light parts": tile, "shadows": -tile}.get(kind, noise)
    return tile[..., None] + ((amount - amount.mean()) / amount.std())[..., None] * RUST


images = [stain(tile, kind) for tile, kind in zip(tiles, kinds, strict=True)]
figure, axes = plt.subplots(1, 4, figsize=(8, 2.3), layout="constrained")
for ax, image, kind in zip(axes, images, kinds, strict=False):
    ax.imshow(image.clip(0, 1))
    ax.set(title=kind, xticks=[], yticks=[])

# %%
# In grey, a classifier can only guess. ``color=True`` measures three opponent channels, and how
# they vary together.

for color in (False, True):
    transformer = SteerableStatsTransformer("invariant", color=color)
    X = transformer.set_output(transform="pandas").transform(images)
    model = make_pipeline(ForwardStatSelector(2, random_state=0), LinearDiscriminantAnalysis())
    print(f"color={color}: {cross_val_score(model, X, kinds).mean():.0%} from 2 of {X.shape[1]}")

# %%
# Each column can say what it is. A deployed transformer computes just the two that were chosen.

chosen = model.fit(X, kinds)[0].get_feature_names_out()
deployed = transformer.set_params(include=chosen)
print(*deployed.get_feature_info()["description"], sep="\n")

table = deployed.transform(images)
_, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
for kind, rows in table.groupby(kinds):
    ax.scatter(rows.iloc[:, 0], rows.iloc[:, 1], label=kind)
ax.set(xlabel=chosen[0], ylabel=chosen[1])
ax.legend(title="Stain in")
plt.show()
