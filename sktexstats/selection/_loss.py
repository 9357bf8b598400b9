"""The generalised lifted structure loss."""

import math
from typing import Any

import torch
from torch import Tensor

from sktexstats._utils import plain_torch

_LOG2_E = math.log2(math.e)
# Keeps the slope of the square root finite where two embeddings coincide.
_MIN_SQUARED_DISTANCE = 1e-12


class LiftedStructureLoss(torch.nn.Module):
    r"""The generalised lifted structure loss of Hermans et al. (2017), averaged over anchors.

    .. math::
        \Big[\log \sum_{p} e^{d(a, p)} + \log \sum_{n} e^{m - d(a, n)}\Big]_+

    for an anchor :math:`a`, the other rows :math:`p` with its label, and the rows :math:`n` with
    another. An empty sum adds nothing.

    Parameters
    ----------
    margin : float, default=1.0
        :math:`m`. With ``normalize=True`` and a batch of useful size the hinge never acts, so the
        margin only shifts the loss.
    normalize : bool, default=True
        Whether to scale embeddings to unit length first.

    Examples
    --------
    >>> import torch
    >>> from sktexstats.selection import LiftedStructureLoss
    >>> embeddings = torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    >>> round(LiftedStructureLoss()(embeddings, torch.tensor([0, 0, 1, 1])).item(), 3)
    0.279
    """

    def __init__(self, margin: float = 1.0, normalize: bool = True) -> None:
        super().__init__()
        self.margin = margin
        self.normalize = normalize

    @plain_torch()
    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of ``(n, n_components)`` embeddings with ``(n,)`` integer labels.

        Labels of shape ``(n, 2)`` are classes and sources. Rows of one source are not paired.
        """
        if embeddings.element_size() < 4:  # As a layer under autocast gives them.
            embeddings = embeddings.float()
        if self.normalize:
            embeddings = torch.nn.functional.normalize(embeddings, dim=1)
        return _Lifted.apply(embeddings, labels, self.margin, self.normalize)


class _Lifted(torch.autograd.Function):
    """One Gram matrix, one exponential, and a gradient by hand: a third of autograd's passes."""

    @staticmethod
    def forward(ctx: Any, points: Tensor, labels: Tensor, margin: float, bounded: bool) -> Tensor:
        # Centring limits the cancellation in the Gram matrix.
        points = points - points.mean(0)
        squares = points.square().sum(1, keepdim=True)
        ones = torch.ones_like(squares)
        distances = (
            torch.cat([-2 * points, squares, ones], 1) @ torch.cat([points, ones, squares], 1).T
        )
        inverse = distances.clamp_min_(_MIN_SQUARED_DISTANCE).rsqrt()
        distances *= inverse

        # Float masks, since arithmetic on booleans is several times slower.
        classes = labels if labels.ndim == 1 else labels[:, 0]
        same = torch.eq(classes[:, None], classes, out=torch.empty_like(distances))
        exponents = distances.addcmul_(distances, same, value=-2).mul_(-_LOG2_E)
        exponents.diagonal().fill_(-math.inf)
        if labels.ndim == 2:
            exponents.masked_fill_(labels[:, 1, None] == labels[:, 1], -math.inf)
        shift: Tensor | float = 0.0
        if not bounded:
            peaks = [exponents.masked_fill(same != kept, -math.inf).amax(1) for kept in (1, 0)]
            near, far = (peak.nan_to_num(neginf=0) for peak in peaks)
            exponents -= torch.where(same > 0, near[:, None], far[:, None])
            shift = (near + far) / _LOG2_E
        terms = exponents.exp2_()
        positives = same.mul_(terms)
        negatives = terms.sub_(positives)

        sums = torch.stack([positives.sum(1), negatives.sum(1)])
        present = sums > 0
        sums = sums.where(present, 1)
        losses = sums.log().sum(0) + shift + margin * present[1].to(sums.dtype)

        # The derivative of the loss by each distance, over that distance.
        scales = ((losses > 0) / (sums * len(points)))[..., None]
        slopes = positives.mul_(scales[0]).addcmul_(negatives, scales[1], value=-1)
        resolved = torch.threshold_(inverse.neg_(), -0.5 * _MIN_SQUARED_DISTANCE**-0.5, 0)
        ctx.save_for_backward(points, slopes.mul_(resolved))
        return losses.relu().mean()

    @staticmethod
    @torch.autograd.function.once_differentiable
    @plain_torch()
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        points, negated = ctx.saved_tensors
        both_ways = negated + negated.T
        pulls = torch.addmm(points * both_ways.sum(1, keepdim=True), both_ways, points, beta=-1)
        return gradient * pulls, None, None, None
