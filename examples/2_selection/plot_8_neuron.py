"""
Regressors for a neuron
=======================

An experiment has too few stimuli to fit 150 weights. Averaging the standardised columns by group
and scale leaves a few dozen regressors, each with a meaning. Here they recover the tuning of a
simulated neuron, which likes fine detail and is held back by coarse end-stopping.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.preprocessing import quantile_transform

from sktexstats import SteerableStatsTransformer
from sktexstats.datasets import make_textures

transformer = SteerableStatsTransformer("brown_normalized", boundary="reflect")
X = transformer.transform(make_textures(300, size=128, random_state=0))
info = transformer.get_feature_info()

# Quantiles put all the columns on one scale, and tame their tails.
scores = quantile_transform(X, n_quantiles=300, output_distribution="normal").clip(-3, 3)
scores = pd.DataFrame(scores, columns=info.index)
cells = info["group"] + " " + info["scale"].astype("string").fillna("")
regressors = scores.T.groupby(cells).mean().T

# %%
# The neuron sees only some orientations of each, so no regressor is exactly its drive.

drive = scores[["magnitude_mean 1 0", "magnitude_mean 1 1"]].mean(axis=1)
drive -= scores[["end_stop 3 0", "end_stop 3 1", "end_stop 3 2"]].mean(axis=1)
spikes = np.random.default_rng(0).poisson(np.exp(2.5 + 0.4 * drive))

model = LassoCV(max_iter=10_000).fit(regressors[:200], np.log1p(spikes[:200]))
fit = model.score(regressors[200:], np.log1p(spikes[200:]))
_, ax = plt.subplots(figsize=(6.5, 6), layout="constrained")
ax.barh(regressors.columns, model.coef_)
ax.set(xlabel="Weight", title=f"{regressors.shape[1]} regressors; held-out R² = {fit:.2f}")
ax.tick_params(axis="y", labelsize="small")
ax.invert_yaxis()
plt.show()
