"""
The torch module as a loss
==========================

`~sktexstats.statistics.TextureStatistics` is differentiable, so it can be one term of your own
loss. Here it gives a photograph the grain of grass, while a second term keeps its layout.
"""

import matplotlib.pyplot as plt
import torch
from torch.nn.functional import avg_pool2d, mse_loss

from sktexstats.datasets import load_sample_scene, load_sample_textures
from sktexstats.statistics import TextureStatistics

scene = avg_pool2d(torch.from_numpy(load_sample_scene())[None], 2)
grass = torch.from_numpy(load_sample_textures().images[1:2, :256, :256])

# The bands of the finest levels carry the grain. The low-pass statistics would fight the layout.
grain = ["magnitude_mean", "magnitude_variance", "magnitude_correlation", "phase_correlation"]
statistics = TextureStatistics("brown_normalized", n_scales=3, include=grain)
wanted = statistics(grass)
# Correlations are of order 1, and the others are compared relative to their own size.
is_ratio = statistics.get_feature_info()["group"].str.endswith("correlation")
scale = torch.where(torch.tensor(is_ratio.to_numpy()), 1, wanted)

noise = torch.randn(scene.shape, generator=torch.Generator().manual_seed(0))
image = (scene + 0.05 * noise).requires_grad_()
optimizer = torch.optim.Adam([image], lr=0.01)
for _ in range(150):
    optimizer.zero_grad()
    texture_loss = ((statistics(image) - wanted) / scale).square().mean()
    layout_loss = mse_loss(avg_pool2d(image, 16, 4), avg_pool2d(scene, 16, 4))
    (texture_loss + layout_loss).backward()
    optimizer.step()

figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
panels = {"Layout": scene, "Texture": grass, "Both": image.detach()}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel[0], cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
