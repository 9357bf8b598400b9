"""Draw the README's picture: python docs/make_overview.py.

The photographs are scikit-image's. The coffee is by Rachel Michetti and the cat by Stefan van der
Walt, both CC0; the stained tissue is from the Center for Microscopy and Molecular Imaging, with no
known restrictions.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from skimage import data

import sktexstats as sk

figure = plt.figure(figsize=(13, 3.4), layout="constrained")
describe, rank, synthesize = figure.subfigures(1, 3, width_ratios=[1.15, 1.2, 1.15])

coffee = data.coffee()[:, 100:]
transformer = sk.SteerableStatsTransformer("invariant", n_scales=2, color=True)
texture_map = transformer.transform_map(coffee, window=24, stride=4)
ax = sk.plotting.plot_map(texture_map, "anisotropy 1 achromatic", coffee, ax=describe.subplots())
ax.set(title="", xlabel="How much the finest detail runs one way", xticks=[], yticks=[])
describe.suptitle("Describe", weight="bold")

study = sk.studies.ranking_study(sk.datasets.make_textures(120, random_state=0), random_state=0)
sk.plotting.plot_group_ranks(study, ax=rank.subplots()).set_xlabel("Rank (1 is best)")
rank.suptitle("Rank", weight="bold")

targets = [
    data.immunohistochemistry()[:256, :256],
    data.chelsea()[140:300, :160],
    data.coffee()[:128, 472:],
]
synthesizer = sk.StatisticsSynthesizer(color=True, boundary="reflect", random_state=0)
sk.plotting.plot_syntheses(targets, synthesizer.transform(targets), ax=synthesize.subplots())
synthesize.suptitle("Synthesize", weight="bold")

figure.savefig(Path(__file__).parent / "_static" / "overview.png", dpi=100)
