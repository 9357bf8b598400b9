"""Two measures of a synthesis that know nothing of steerable pyramids.

Needs huggingface_hub and safetensors. Images are floats in [0, 1], of shape (h, w) or (h, w, 3).
"""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file


def gram_distance(target: np.ndarray, synthesis: np.ndarray) -> float:
    """Relative distance of ResNet-18's Gram matrices, averaged over its stem and three stages."""
    pairs = zip(_grams(target), _grams(synthesis), strict=True)
    return float(np.mean([(a - b).norm() / a.norm() for a, b in pairs]))


def corner_ratio(target: np.ndarray, synthesis: np.ndarray) -> float:
    """Power beyond 1.2 times Nyquist, over the target's. A pixel checkerboard makes it large."""
    return _corner_power(synthesis) / _corner_power(target)


def _corner_power(image: np.ndarray) -> float:
    grey = image.mean(-1) if image.ndim == 3 else image
    window = np.outer(*map(np.hanning, grey.shape))
    power = np.abs(np.fft.fft2((grey - grey.mean()) * window)) ** 2 / np.square(window).sum()
    radius = 2 * np.hypot(*np.meshgrid(*map(np.fft.fftfreq, grey.shape), indexing="ij"))
    return power[radius > 1.2].mean() + (1 / 255) ** 2 / 12  # Rounding to 8 bits adds that much.


@cache
def _weights() -> dict[str, torch.Tensor]:
    return load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def _layer(x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
    w = _weights()
    x = F.conv2d(x, w[f"{conv}.weight"], None, stride, w[f"{conv}.weight"].shape[-1] // 2)
    return F.batch_norm(
        x, *(w[f"{norm}.{key}"] for key in ("running_mean", "running_var", "weight", "bias"))
    )


def _grams(image: np.ndarray) -> list[torch.Tensor]:
    rgb = torch.tensor(image if image.ndim == 3 else np.dstack([image] * 3)).float()
    features = (m[0].flatten(1) for m in resnet_stages(rgb.permute(2, 0, 1)[None], 3))
    return [f @ f.T / f.shape[1] for f in features]


@torch.no_grad()
def resnet_stages(rgb: torch.Tensor, n_stages: int) -> list[torch.Tensor]:
    """Return the maps of the stem and of the first stages, for ``(n, 3, h, w)`` images."""
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = (rgb - mean) / deviation
    maps = [_layer(x, "conv1", "bn1", 2).relu()]
    x = F.max_pool2d(maps[0], 3, 2, 1)
    for stage in range(1, n_stages + 1):
        for block in (0, 1):
            name, stride = f"layer{stage}.{block}.", 2 if stage > 1 and block == 0 else 1
            y = _layer(
                _layer(x, name + "conv1", name + "bn1", stride).relu(),
                name + "conv2",
                name + "bn2",
                1,
            )
            x = (
                y
                + (_layer(x, name + "downsample.0", name + "downsample.1", 2) if stride == 2 else x)
            ).relu()
        maps.append(x)
    return maps
