"""
A stimulus set: samples, matched noise, and the steps between
=============================================================

Studies of visual area V2 compare samples of a texture with noise of the same spectrum, and then
raise the higher-order statistics step by step. Each step here is a weighted mean of two rows.
"""

import matplotlib.pyplot as plt
import pandas as pd

from sktexstats import StatisticsSynthesizer, SteerableStatsTransformer, phase_scramble
from sktexstats.datasets import load_sample_textures

gravel = load_sample_textures().images[2, :192, :192]
synthesizer = StatisticsSynthesizer(boundary="reflect", output_shape=192, random_state=0)
samples = [result.image for result in synthesizer.sample(gravel, 4)]
noise = phase_scramble([gravel] * 5, in_range=True, random_state=0)

meter = SteerableStatsTransformer("portilla_simoncelli", boundary="reflect")
rows = meter.set_output(transform="pandas").fit_transform([gravel, *noise])
shares = [0, 0.25, 0.5, 0.75, 1]
steps = pd.DataFrame([share * rows.iloc[0] + (1 - share) * rows[1:].mean() for share in shares])
continuum = synthesizer.set_params(tol=0.05).transform(steps)

_, axes = plt.subplots(3, 5, figsize=(11, 7.2), layout="constrained")
titles = ["Photograph", *["Sample"] * 4, *["Matched noise"] * 5]
titles += [f"{share:.0%} texture" for share in shares]
for ax, title, image in zip(axes.flat, titles, [gravel, *samples, *noise, *continuum], strict=True):
    ax.imshow(image, cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
