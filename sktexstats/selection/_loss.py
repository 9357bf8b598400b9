"""The losses of the contrastive net, with gradients by hand: a third of autograd's passes."""

import math
from typing import Any

import torch
from torch import Tensor

from sktexstats._utils import plain_torch

_LOG2_E = math.log2(math.e)
# Keeps the slope of the square root finite where two embeddings coincide.
_MIN_SQUARED_DISTANCE = 1e-12
_FARTHEST = 1e6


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

    See Also
    --------
    sktexstats.selection.NeighborLoss : A loss for retrieval.
    sktexstats.ContrastiveStatSelector : Rank by a contrastive net's weights.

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
        return _Lifted.apply(
            _points(embeddings, self.normalize), labels, self.margin, self.normalize
        )


class NeighborLoss(torch.nn.Module):
    r"""The loss of a row's picking its siblings as neighbours, under a heavy-tailed kernel.

    .. math::
        -\operatorname{mean}_p \log \frac{k(a, p)}{\sum_{j \ne a} k(a, j)}, \qquad
        k = (1 + d^2)^{-4}

    for an anchor :math:`a` and the other rows :math:`p` with its label, averaged over the anchors
    that have any.

    Parameters
    ----------
    normalize : bool, default=False
        Whether to scale embeddings to unit length first.

    See Also
    --------
    LiftedStructureLoss : The loss of the StatTexNet paper.

    Examples
    --------
    >>> import torch
    >>> from sktexstats.selection import NeighborLoss
    >>> embeddings = torch.tensor([[0.0], [0], [1], [1]])
    >>> round(NeighborLoss()(embeddings, torch.tensor([0, 0, 1, 1])).item(), 3)
    0.118
    """

    def __init__(self, normalize: bool = False) -> None:
        super().__init__()
        self.normalize = normalize

    @plain_torch()
    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """Return the loss, for embeddings and labels as in `LiftedStructureLoss.forward`."""
        return _Neighbors.apply(_points(embeddings, self.normalize), labels)


def _points(embeddings: Tensor, normalize: bool) -> Tensor:
    if embeddings.element_size() < 4:  # As a layer under autocast gives them.
        embeddings = embeddings.float()
    return torch.nn.functional.normalize(embeddings, dim=1) if normalize else embeddings


def _squared_distances(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return the points, centred to limit cancellation in their Gram matrix, and the squares."""
    points = points - points.mean(0)
    squares = points.square().sum(1, keepdim=True)
    ones = torch.ones_like(squares)
    left, right = torch.cat([-2 * points, squares, ones], 1), torch.cat([points, ones, squares], 1)
    return points, left @ right.T


def _same_class(labels: Tensor, like: Tensor) -> Tensor:
    # A float mask, since arithmetic on booleans is several times slower.
    classes = labels if labels.ndim == 1 else labels[:, 0]
    return torch.eq(classes[:, None], classes, out=torch.empty_like(like))


def _leave_out(pairs: Tensor, labels: Tensor, value: float) -> Tensor:
    """Overwrite each row's pair with itself, and with the others of its source."""
    pairs.diagonal().fill_(value)
    return (
        pairs if labels.ndim == 1 else pairs.masked_fill_(labels[:, 1, None] == labels[:, 1], value)
    )


class _OfDistances(torch.autograd.Function):
    """``forward`` saves the points, and the slope by each distance over minus that distance."""

    @staticmethod
    @torch.autograd.function.once_differentiable
    @plain_torch()
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        points, negated = ctx.saved_tensors
        both_ways = negated + negated.T
        pulls = torch.addmm(points * both_ways.sum(1, keepdim=True), both_ways, points, beta=-1)
        return gradient * pulls, *[None] * (len(ctx.needs_input_grad) - 1)


class _Neighbors(_OfDistances):
    @staticmethod
    def forward(ctx: Any, points: Tensor, labels: Tensor) -> Tensor:
        points, squares = _squared_distances(points)
        # Farther pairs would underflow to denormal numbers, which are slow.
        nearness = squares.clamp_(0, _FARTHEST).add_(1).reciprocal_()
        kernel = _leave_out((nearness * nearness).square_(), labels, 0)
        siblings = _leave_out(_same_class(labels, kernel), labels, 0)
        counts, totals = siblings.sum(1), kernel.sum(1).clamp_min_(_FARTHEST**-4)
        shares = (counts > 0) / (counts > 0).sum().clamp_min(1).to(points.dtype)
        siblings *= (shares / counts.clamp_min(1))[:, None]
        loss = shares @ totals.log() - 4 * nearness.log().flatten() @ siblings.flatten()
        slopes = siblings.mul_(-8).addcmul_(kernel, (8 * shares / totals)[:, None])
        ctx.save_for_backward(points, slopes.mul_(nearness))
        return loss


class _Lifted(_OfDistances):
    @staticmethod
    def forward(ctx: Any, points: Tensor, labels: Tensor, margin: float, bounded: bool) -> Tensor:
        points, distances = _squared_distances(points)
        inverse = distances.clamp_min_(_MIN_SQUARED_DISTANCE).rsqrt()
        distances *= inverse

        same = _same_class(labels, distances)
        exponents = distances.addcmul_(distances, same, value=-2).mul_(-_LOG2_E)
        _leave_out(exponents, labels, -math.inf)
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
