"""A smooth nearest-neighbour objective, to compare sets of columns quickly."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sktexstats._utils import batch_pixels

from ._net import ROWS_PER_LABEL
from ._siblings import Siblings

_BLOCK_IMAGES = 100
_MAX_BLOCKS = 12
# Candidates race: all run the first units, and the leaders run more. (leaders, units) a round.
_ROUNDS = ((None, 3), (24, 10), (6, None))
# Added to a squared distance for each column, so that near ties in one column are no triumph.
_SOFTENING = 1e-3


class NeighborObjective:
    """The mean chance that a row picks a given sibling over all the strangers in its block.

    A row is picked in proportion to a negative power of its distance. That kernel has no scale
    to tune, and is robust to the heavy tails of raw statistics. A *unit* of work is one row from
    each image of a block, as anchors.
    """

    def __init__(
        self, X: np.ndarray, siblings: Siblings, rng: np.random.Generator, device: torch.device
    ) -> None:
        # Single rows can only be strangers, so they come last if not all images fit.
        order = rng.permutation(len(siblings))
        order = order[np.argsort(siblings.sizes[order] < 2, kind="stable")]
        repeats = math.ceil(
            min(siblings.sizes.mean() / ROWS_PER_LABEL, _BLOCK_IMAGES * _MAX_BLOCKS)
        )
        count = min(len(siblings) * repeats, _BLOCK_IMAGES * _MAX_BLOCKS)
        n_blocks = math.ceil(count / _BLOCK_IMAGES)
        images = np.resize(order, (n_blocks, math.ceil(count / n_blocks)))
        rows, exists = siblings.draw(images, ROWS_PER_LABEL, rng)

        def on_device(array: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(device)

        # Axes: block, column, crop, image.
        self._values = on_device(X[rows].transpose(0, 3, 2, 1))
        self._exists = on_device(exists.transpose(0, 2, 1))
        strangers = (images[:, :, None] != images[:, None])[:, :, None] & exists.mT[:, None]
        self._barrier = on_device(np.where(strangers, 0, np.inf)).flatten(2)
        self._sources = None
        if siblings.sources is not None:  # One source may hold several classes.
            self._sources = torch.from_numpy(siblings.sources[rows].mT.copy()).to(device)
        self._units = [(b, crop) for crop in range(ROWS_PER_LABEL) for b in range(n_blocks)]
        self._chunk_values = 4 * batch_pixels(device)

    def race(
        self, chosen: Sequence[int], candidates: Sequence[int], incumbent: int | None = None
    ) -> list[int]:
        """Return the candidates by how well they serve beside the chosen columns, best first.

        The incumbent runs every round, so that only a better column replaces it.
        """
        device = self._values.device
        totals = torch.zeros(self._values.shape[1], dtype=torch.float32, device=device)
        kept = self._values[:, list(chosen)]
        runners, done = np.asarray(candidates), 0
        beaten: list[int] = []
        for n_leaders, n_units in _ROUNDS:
            beaten[:0] = runners[n_leaders:].tolist() if n_leaders else []
            runners = runners[:n_leaders]
            if incumbent is not None and incumbent not in runners:
                runners = np.append(runners, incumbent)
            columns = torch.from_numpy(runners).to(device)
            for block, crop in self._units[done:n_units]:
                totals[columns] += self._score_unit(kept[block], block, crop, columns)
            runners = runners[np.argsort(-totals.cpu().numpy()[runners], kind="stable")]
            done = n_units or 0
        return list(dict.fromkeys([*runners.tolist(), *beaten]))

    def _score_unit(self, kept: Tensor, block: int, crop: int, columns: Tensor) -> Tensor:
        size = len(kept) + 1
        softening = _SOFTENING * size
        anchors, others = kept[:, crop].T, kept.flatten(1).T
        to_strangers = torch.cdist(anchors, others).square_() + self._barrier[block] + softening
        if self._sources is not None:
            sources = self._sources[block]
            to_strangers.masked_fill_(sources[crop, :, None] == sources.flatten(), math.inf)
        to_siblings = (kept - kept[:, crop, None]).square_().sum(0) + softening
        is_sibling = self._exists[block] * self._exists[block, crop]
        is_sibling[crop] = 0
        # Distances concentrate as columns are added, so the kernel must sharpen.
        n_squarings = 1 if size <= 3 else 2 if size <= 12 else 3

        scores = []
        for chunk in columns.split(max(self._chunk_values // to_strangers.numel(), 1)):
            values = self._values[block, chunk]
            anchor_values = values[:, crop]
            near = (values - anchor_values[:, None]).square_() + to_siblings
            # Distances are taken relative to the siblings', to keep their powers in range.
            reference = near.mean(1)
            gaps = anchor_values[:, :, None] - values.flatten(1)[:, None]
            far = torch.addcmul(to_strangers, gaps, gaps, out=gaps)
            pulls = torch.div(reference[:, :, None], far, out=far)
            near /= reference[:, None]
            for _ in range(n_squarings - 1):
                pulls *= pulls
            crowd = torch.linalg.vector_norm(pulls, dim=-1).square_().clamp_(max=1e30)
            odds = crowd[:, None] * near ** (2**n_squarings)
            scores.append((is_sibling / (1 + odds)).sum((1, 2)))
        return torch.cat(scores)
