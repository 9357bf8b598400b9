"""
Texture classification
======================

The transformer turns images into a table, so any classifier can follow it. Here it tells six
kinds of generated texture apart, each of which varies in scale, direction and contrast.
"""

import matplotlib.pyplot as plt
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sktexstats import SteerableStatsTransformer
from sktexstats.datasets import make_textures

images, kinds = make_textures(300, size=128, return_kinds=True, random_state=0)
figure, axes = plt.subplots(2, 6, figsize=(10, 3.8), layout="constrained")
for ax, image, kind in zip(axes.flat, images, kinds, strict=False):
    ax.imshow(image, cmap="gray", vmin=0, vmax=1)
    ax.set(title=kind, xticks=[], yticks=[])

# %%
# ``"invariant"`` is the set to use here: it ignores the direction, and most of its columns
# the contrast. Each image is one row. With several crops of an image, split with
# `~sklearn.model_selection.StratifiedGroupKFold`.

classifier = Pipeline(
    [
        ("statistics", SteerableStatsTransformer("invariant")),
        ("scale", StandardScaler()),
        ("classify", LogisticRegression(max_iter=1000)),
    ]
)
predicted = cross_val_predict(classifier, images, kinds, cv=5)
_, ax = plt.subplots(figsize=(6, 5), layout="constrained")
ConfusionMatrixDisplay.from_predictions(kinds, predicted, ax=ax, cmap="Blues", xticks_rotation=30)
ax.set_title(f"Held-out accuracy: {(predicted == kinds).mean():.0%}")
plt.show()
