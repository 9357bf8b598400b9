"""
A cross-validated search
========================

`~sktexstats.TextureKFold` keeps an image's crops on one side of each split. A selector's score is
how well the selected statistics find each held-out crop's siblings.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import GridSearchCV

from sktexstats import (
    ContrastiveStatSelector,
    TextureKFold,
    extract_crop_statistics,
    fewest_within_one_se,
)
from sktexstats.datasets import make_textures

X, y = extract_crop_statistics(make_textures(120, random_state=0), random_state=0)
search = GridSearchCV(
    ContrastiveStatSelector(max_epochs=200, random_state=0),
    {"n_features_to_select": [3, 6, 12, 25, 50], "dropout": [0.0, 0.5]},
    cv=TextureKFold(3),
    refit=fewest_within_one_se,  # Prefer fewer statistics, where the loss is within the noise.
).fit(X, y)
print(search.best_params_)

results = pd.DataFrame(search.cv_results_)
scores = results.pivot_table("mean_test_score", "param_n_features_to_select", "param_dropout")
ax = scores.plot(marker="o", xlabel="Number of statistics", ylabel="Held-out MAP@R")
ax.legend(title="Dropout")
plt.show()
