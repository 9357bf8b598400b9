"""
Leaving statistics out of a synthesis
=====================================

A synthesis shows what a set of statistics captures. This is StatTexNet's Figure 6, on a lined, a
porous and a low-contrast texture. Edges reflect here: padded with the published zeros, an image's
own edge outweighs a faint texture, and every synthesis gets a rim.
"""

import matplotlib.pyplot as plt

from sktexstats import StatisticsSynthesizer
from sktexstats.datasets import load_sample_textures, make_textures
from sktexstats.plotting import plot_ablation
from sktexstats.studies import ablation_study

brick, grass, _ = load_sample_textures().images[:, :192, :192]
textures = {
    "lined": brick,
    "porous": make_textures(1, size=192, kinds="cells", random_state=3)[0],
    "low contrast": 0.5 + 0.3 * (grass - grass.mean()),
}
groups = ["phase_correlation", "magnitude_mean", "lowpass"]
synthesizer = StatisticsSynthesizer(boundary="reflect", tol=0.005)
result = ablation_study(textures, groups=groups, synthesizer=synthesizer, random_state=0)
plot_ablation(result)
plt.show()

# %%
# The ``lowpass`` group holds the skew and kurtosis, which keep the bricks flat and the mortar
# bright. Errors are measured on all the statistics, the left-out ones included.

print(result.errors[["overall", *groups]].round(3).to_string())
