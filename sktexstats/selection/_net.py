"""StatTexNet: the module, its batches, and training with skorch."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, LRScheduler
from skorch.dataset import Dataset
from torch import Tensor, nn
from torch.optim.lr_scheduler import CosineAnnealingLR

from sktexstats._utils import plain_torch

from ._loss import LiftedStructureLoss, NeighborLoss
from ._siblings import Siblings

ROWS_PER_LABEL = 5

Layers: TypeAlias = list[tuple[np.ndarray, np.ndarray]]
"""The weights and the bias of each layer."""


class StatTexNet(nn.Module):
    """Dropout on the inputs, then linear layers with ReLU between them.

    All randomness comes from a private generator, so torch's global one is left alone.
    """

    def __init__(self, sizes: tuple[int, ...], dropout: float, seed: int) -> None:
        super().__init__()
        self.dropout = dropout
        self.seed = seed
        self.generator: torch.Generator | None = None
        self.layers = nn.ModuleList()
        generator = torch.Generator().manual_seed(seed)
        for n_in, n_out in pairwise(sizes):
            layer = nn.Linear(n_in, n_out, device="meta")
            for name, parameter in list(layer.named_parameters()):
                uniform = torch.rand(parameter.shape, generator=generator, dtype=torch.float32)
                setattr(layer, name, nn.Parameter((2 * uniform - 1) / math.sqrt(n_in)))
            self.layers.append(layer)

    def forward(self, X: Tensor) -> Tensor:
        if self.training and self.dropout:
            X = self._drop(X)
        *hidden, last = self.layers
        for layer in hidden:
            X = layer(X).relu()
        return last(X)

    def _drop(self, X: Tensor) -> Tensor:
        if self.generator is None:
            self.generator = torch.Generator(X.device).manual_seed(self.seed + 1)
        # Drawing numbers is the slow part, so each 64-bit draw decides four inputs.
        words = X.new_empty(math.ceil(X.numel() / 4), dtype=torch.int64)
        draws = words.random_(-(2**63), None, generator=self.generator).view(torch.int16)
        threshold = math.floor(self.dropout * 2**16) - 2**15
        kept = torch.ge(draws[: X.numel()].view(X.shape), threshold, out=torch.empty_like(X))
        return kept.mul_(X).div_(1 - self.dropout)


class GroupBatches:
    """An epoch of batches that visits every label, with up to five rows from each."""

    def __init__(self, dataset: Dataset, batch_size: int, rng: np.random.Generator) -> None:
        self.dataset = dataset
        self.batch_size = batch_size
        self.rng = rng

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        X, labels, siblings = self.dataset.X, self.dataset.y, self.dataset.siblings
        shape = math.ceil(len(siblings) / self.batch_size), self.batch_size
        # Labels come round again to fill the last batch, or the only one.
        order = self.rng.permutation(len(siblings))[np.arange(math.prod(shape)) % len(siblings)]
        rows, exists = siblings.draw(order.reshape(shape), ROWS_PER_LABEL, self.rng)
        epoch = torch.from_numpy(rows[exists]).to(X.device, non_blocking=True)
        for batch in epoch.split(exists.sum((1, 2)).tolist()):
            yield X.index_select(0, batch), labels.index_select(0, batch)


class GroupedRows(Dataset):
    def __init__(self, X: np.ndarray, siblings: Siblings, device: torch.device) -> None:
        codes = (
            siblings.codes if siblings.sources is None else np.c_[siblings.codes, siblings.sources]
        )
        labels = torch.from_numpy(codes).to(device, torch.int32)
        # joblib hands workers read-only arrays, which torch.from_numpy warns about.
        super().__init__(
            torch.from_numpy(np.require(X, requirements=["C", "W"])).to(device), labels
        )
        self.siblings = siblings


# Pickles of format 1 hold a callback of this name, whose schedule has run out.
CosineDecay = Callback


class ColumnPenalty(Callback):
    """Penalise the sum of the norms of each column's weights, so that few columns share a job."""

    def __init__(self, strength: float) -> None:
        self.strength = strength

    def on_grad_computed(self, net: NeuralNet, named_parameters: object, **kwargs: object) -> None:
        weights = net.module_.layers[0].weight
        weights.grad.add_(nn.functional.normalize(weights.detach(), dim=0), alpha=self.strength)


def make_criterion(loss: str, margin: float, normalize: bool) -> nn.Module:
    return LiftedStructureLoss(margin, normalize) if loss == "lifted" else NeighborLoss(normalize)


class Training(NamedTuple):
    """The settings of one run."""

    sizes: tuple[int, ...]
    dropout: float
    loss: str
    margin: float
    normalize: bool
    penalty: float
    batch_size: int
    n_epochs: int
    learning_rate: float
    cosine: bool
    device: torch.device


@plain_torch()
@torch.inference_mode(False)
@torch.enable_grad()
def train_net(X: np.ndarray, siblings: Siblings, settings: Training, seed: int) -> NeuralNet:
    """Train on standardised float32 rows. The net that comes back holds nothing on a GPU."""
    module = StatTexNet(settings.sizes, settings.dropout, seed)
    # A constant column gets no gradient, and would keep its random weights.
    constant = torch.from_numpy(~X.any(axis=0))
    module.layers[0].get_parameter("weight").detach()[:, constant] = 0
    n_steps = settings.n_epochs * math.ceil(len(siblings) / settings.batch_size)
    net = NeuralNet(
        module,
        make_criterion(settings.loss, settings.margin, settings.normalize),
        optimizer=torch.optim.Adam,
        optimizer__fused=True,
        lr=settings.learning_rate,
        max_epochs=settings.n_epochs,
        batch_size=settings.batch_size,
        iterator_train=GroupBatches,
        iterator_train__rng=np.random.default_rng(seed),
        train_split=None,
        callbacks=[
            *[LRScheduler(CosineAnnealingLR, step_every="batch", T_max=n_steps)] * settings.cosine,
            *[ColumnPenalty(settings.penalty)] * bool(settings.penalty),
        ],
        callbacks__epoch_timer=None,
        callbacks__train_loss=None,
        callbacks__valid_loss=None,
        callbacks__print_log=None,
        verbose=0,
        device=settings.device,
    ).initialize()
    # NeuralNet.fit would swallow Ctrl-C and return a half-trained net.
    net.notify("on_train_begin")
    net.fit_loop(GroupedRows(X, siblings, settings.device))

    net.optimizer_.state.clear()
    module.generator = None
    module.zero_grad()
    module.cpu().eval()
    net.device = "cpu"
    return net


def loss_curve(net: NeuralNet) -> list[float]:
    """Return the mean loss of each epoch."""
    return [
        math.fsum(batch["train_loss"] for batch in epoch["batches"]) / len(epoch["batches"])
        for epoch in net.history
    ]


def net_to_layers(net: NeuralNet) -> Layers:
    return [
        (layer.weight.detach().numpy().copy(), layer.bias.detach().numpy().copy())
        for layer in net.module_.layers
    ]


@plain_torch()
def layers_to_net(layers: Layers, dropout: float, criterion: nn.Module) -> NeuralNet:
    module = StatTexNet((layers[0][0].shape[1], *(len(bias) for _, bias in layers)), dropout, 0)
    for layer, (weight, bias) in zip(module.layers, layers, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return NeuralNet(module.eval(), criterion, train_split=None, verbose=0).initialize()


def apply_layers(layers: Layers, X: np.ndarray) -> np.ndarray:
    *hidden, (weight, bias) = layers
    X = X.astype(np.float32, copy=False)
    for hidden_weight, hidden_bias in hidden:
        X = np.maximum(X @ hidden_weight.T + hidden_bias, 0)
    return X @ weight.T + bias
