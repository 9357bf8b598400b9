"""Measuring images as a synthesis does, to say how far they are from its target."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sktexstats._utils import Shape, plain_torch
from sktexstats.statistics import TextureStatistics

from ._centering import Centering
from ._errors import Errors, find_matched
from ._logs import undo_logs
from ._target import Target, channel_mix


class Judge:
    """A target, and the errors of outputs of the given ``(h, w)`` shape."""

    def __init__(self, meter: TextureStatistics, target: Target, shape: Shape) -> None:
        self._meter, self._center = meter, Centering(target)
        self.matched = find_matched(target)
        own_shape = shape if target.image is None else target.image.shape[1:]
        levels = np.linalg.solve(channel_mix(target.table), target.moments.means.mean(1))
        blank = target.values.new_tensor(levels)[:, None, None].expand(-1, *own_shape)
        self.errors = Errors(target, self.measure(blank[None])[0], self.matched)

    def measure(self, images: Tensor) -> Tensor:
        """From ``(n, channels, h, w)`` to the ``(n, regions, columns)`` values that are matched."""
        values = self._meter._measure(images)
        return self._center(undo_logs(values, self._meter.table(images.shape[1])))


@plain_torch()
@torch.no_grad()
def judge_image(
    meter: TextureStatistics, content: np.ndarray, image: np.ndarray
) -> tuple[float, pd.Series]:
    """Return the error of a ``(channels, h, w)`` image, and the error of each group.

    ``content`` is the target, as in `Target.of_content`.
    """
    target = Target.of_content(meter, content, image.shape, torch.device("cpu"))
    judge = Judge(meter, target, (image.shape[1], image.shape[2]))
    squares, _ = judge.errors.squares(judge.measure(target.values.new_tensor(image)[None]))
    errors, groups = squares[0].double().sqrt().numpy(), judge.errors.groups
    return float(errors.max()), pd.Series(errors[: len(groups)], groups)
