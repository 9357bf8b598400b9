"""
The torch module as a loss
==========================

`~sktexstats.statistics.TextureStatistics` is differentiable, so it can be one term of your own
loss. Here it gives a photograph the texture of grass, while a second term keeps its layout.
"""

import matplotlib.pyplot as plt
import torch
from torch.nn.functional import avg_pool2d, mse_loss

from sktexstats.datasets import load_sample_scene, load_sample_textures
from sktexstats.statistics import TextureStatistics

scene = avg_pool2d(torch.from_numpy(load_sample_scene())[None], 2)
grass = torch.from_numpy(load_sample_textures().images[1:2, :256, :256])

# The finest two levels carry the grain.
statistics = TextureStatistics("portilla_simoncelli", n_scales=2, exclude="pixel")
wanted = statistics(grass)

image = scene.clone().requires_grad_()
optimizer = torch.optim.Adam([image], lr=0.01)
for _ in range(150):
    optimizer.zero_grad()
    texture_loss = mse_loss(statistics(image), wanted)
    layout_loss = mse_loss(avg_pool2d(image, 8), avg_pool2d(scene, 8))
    (texture_loss + layout_loss).backward()
    optimizer.step()

figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
panels = {"Layout": scene, "Texture": grass, "Both": image.detach()}
for ax, (title, panel) in zip(axes, panels.items(), strict=True):
    ax.imshow(panel[0], cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
