"""Ranking statistics by the weights of a contrastive net."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from skorch import NeuralNet

from sktexstats._utils import (
    Device,
    Memory,
    Seed,
    all_or_nothing,
    check_choice,
    check_int,
    check_real,
    draw_seeds,
    resolve_device,
    run_tasks,
)

from ._base import BaseStatSelector, rank_descending, standardize
from ._net import (
    Training,
    apply_layers,
    layers_to_net,
    loss_curve,
    make_criterion,
    net_to_layers,
    train_net,
)


class _Defaults(NamedTuple):
    dropout: float
    normalize: bool
    learning_rate: float
    n_steps: int
    penalty: float


_DEFAULTS = {
    "lifted": _Defaults(0.5, True, 2e-3, 1000, 0),
    "neighbors": _Defaults(0, False, 1e-2, 400, 0.01),
}
_MAX_BATCH_SIZE = 2000


class ContrastiveStatSelector(BaseStatSelector):
    """Rank statistics by how much a contrastive net relies on them (StatTexNet).

    The net learns to embed crops of one image close together, and other crops far apart. A
    statistic's importance is the sum of its absolute weights in the first layer. Columns are
    standardised inside, so their units do not matter.

    The top of the ranking holds near copies of one another. For the best *small* set, use
    `ForwardStatSelector`.

    Parameters
    ----------
    n_features_to_select : int, float or None, default=None
        How many columns `transform` keeps. A float is a fraction, and None a third.
    loss : {"lifted", "neighbors"}, default="lifted"
        ``"lifted"`` is the paper's, for ranking; its embedding retrieves worse than its input.
        ``"neighbors"`` is for retrieval and for small sets; see :ref:`losses`. It adds a penalty
        on the norm of each column's weights.
    n_components : int, default=50
        Size of the embedding.
    hidden_layer_sizes : tuple of int, default=()
        Widths of hidden ReLU layers. The paper's net has none.
    dropout : float or "auto", default="auto"
        Probability of dropping each input in training. It spreads weight over correlated columns.
        ``"auto"`` is 0.5, or 0 for ``"neighbors"``.
    margin : float, default=1.0
        Margin of the lifted loss. It matters only with ``normalize=False``: on unit vectors the
        hinge never acts.
    normalize : bool or "auto", default="auto"
        Whether embeddings are scaled to unit length. ``"auto"`` is True, as in the authors' code,
        or False for ``"neighbors"``.
    batch_size : int, default=100
        Images a step, with up to five rows from each. With fewer images, each comes several times.
    max_epochs : int or "auto", default="auto"
        Passes over the images. ``"auto"`` is about 1,000 steps, or 400 for ``"neighbors"``, and
        at least one epoch.
    learning_rate : float or "auto", default="auto"
        Adam's initial rate. ``"auto"`` is 0.002, or 0.01 for ``"neighbors"``.
    learning_rate_schedule : {"cosine", "constant"}, default="cosine"
        The paper's setting is ``"constant"`` at 1e-4 for 200 epochs.
    n_runs : int, default=1
        Number of nets whose importances are averaged.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the weights, the batches and the dropout.
    device : str or torch.device, default="auto"
        Where to train. A fitted selector lives on the CPU.
    n_jobs : int, default=None
        Number of joblib workers for the runs.
    memory : str, path or joblib.Memory, default=None
        Where to keep finished runs, so that the same fit resumes after an interruption.
    verbose : int, default=0
        Show a progress bar over the runs if positive.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Averaged over the runs. A constant column has 0.
    ranking_ : ndarray of shape (n_features,)
        Rank of each importance; 1 is best.
    run_rankings_ : ndarray of shape (n_runs, n_features)
        Each run's own ranking.
    mean_, scale_ : ndarray of shape (n_features,)
        The standardisation that comes before the net.
    net_ : skorch.NeuralNet
        The first run's net; ``nets_`` lists all of them. After unpickling they are rebuilt from
        their weights, without a history.
    components_ : ndarray of shape (n_outputs, n_features)
        The weights of that net's first layer.
    intercept_ : ndarray of shape (n_outputs,)
        The bias of that layer.
    loss_curve_ : list of float
        That net's mean loss in each epoch.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `fit` was given any.

    See Also
    --------
    ShapRanker : Rank by this net's Shapley values.
    ForwardStatSelector : Choose a small set without near copies.
    sktexstats.studies.ranking_study : Both rankings, with intervals, from images.

    References
    ----------
    Kovesdi et al., "StatTexNet: Evaluating the Importance of Statistical Parameters for
    Pyramid-Based Texture and Peripheral Vision Models".

    Examples
    --------
    >>> from sktexstats import ContrastiveStatSelector
    >>> from sktexstats.datasets import make_planted_table
    >>> X, y = make_planted_table(n_informative=3, random_state=0)
    >>> selector = ContrastiveStatSelector(3, max_epochs=200, random_state=0).fit(X, y)
    >>> sorted(selector.get_feature_names_out())
    ['informative 0', 'informative 1', 'informative 2']
    """

    def __init__(
        self,
        n_features_to_select: float | None = None,
        *,
        loss: str = "lifted",
        n_components: int = 50,
        hidden_layer_sizes: Sequence[int] = (),
        dropout: float | str = "auto",
        margin: float = 1.0,
        normalize: bool | str = "auto",
        batch_size: int = 100,
        max_epochs: int | str = "auto",
        learning_rate: float | str = "auto",
        learning_rate_schedule: str = "cosine",
        n_runs: int = 1,
        random_state: Seed = None,
        device: Device = "auto",
        n_jobs: int | None = None,
        memory: Memory = None,
        verbose: int = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.loss = loss
        self.n_components = n_components
        self.hidden_layer_sizes = hidden_layer_sizes
        self.dropout = dropout
        self.margin = margin
        self.normalize = normalize
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.learning_rate_schedule = learning_rate_schedule
        self.n_runs = n_runs
        self.random_state = random_state
        self.device = device
        self.n_jobs = n_jobs
        self.memory = memory
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Train the nets and rank the columns.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            One row a crop.
        y : array-like of shape (n_rows,)
            Each row's source image, or its class.
        groups : array-like of shape (n_rows,), default=None
            With classes as ``y``, each row's source image. Rows of one source then never count
            as each other's neighbours; see :ref:`classes`.

        Returns
        -------
        self
        """
        X, siblings = self._start_fit(X, y, groups)
        settings = self._check_settings(X.shape[1], len(siblings))
        seeds = draw_seeds(self.random_state, check_int("n_runs", self.n_runs, 1))
        nets = run_tasks(
            [partial(train_net, X, siblings, settings, seed) for seed in seeds],
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            memory=self.memory,
            description="Training",
        )
        self._keep(nets, settings.loss)
        weights = np.stack([layers[0][0] for layers in self._layers])
        if not np.isfinite(weights).all():
            raise ValueError(f"Training diverged. Lower learning_rate={settings.learning_rate}.")
        importances = np.abs(weights).sum(axis=1, dtype=np.float64)

        self.components_, self.intercept_ = (array.copy() for array in self._layers[0][0])
        self.loss_curve_ = loss_curve(nets[0])
        self.feature_importances_ = importances.mean(axis=0)
        self.run_rankings_ = rank_descending(importances)
        self.ranking_ = rank_descending(self.feature_importances_)
        return self

    def _keep(self, nets: list[NeuralNet], loss: str) -> None:
        """Hold trained nets, and the settings and arrays that are pickled in their place."""
        criterion = nets[0].criterion_
        self._nets = nets
        self._layers = [net_to_layers(net) for net in nets]
        self._dropout = nets[0].module_.dropout
        self._criterion = {
            "loss": loss,
            "margin": getattr(criterion, "margin", 0),
            "normalize": criterion.normalize,
        }

    @property
    def nets_(self) -> list[NeuralNet]:
        check_is_fitted(self)
        if "_nets" not in vars(self):
            criterion = make_criterion(**self._criterion)
            self._nets = [layers_to_net(one, self._dropout, criterion) for one in self._layers]
        return self._nets

    @property
    def net_(self) -> NeuralNet:
        return self.nets_[0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_nets"}

    def _migrate(self, stored_format: int) -> None:
        if stored_format == 1 and "nets_" in vars(self):
            del self.__dict__["net_"]
            self._keep(self.__dict__.pop("nets_"), "lifted")

    def embed(self, X: ArrayLike) -> np.ndarray:
        """Return the first net's embedding of each row.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            With the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            Of unit length if the net was trained to ``normalize``.
        """
        X = self._check_input(X)
        embedding = apply_layers(self._layers[0], standardize(X, self.mean_, self.scale_))
        if self._criterion["normalize"]:
            embedding /= np.linalg.norm(embedding, axis=1, keepdims=True).clip(1e-12)
        return embedding

    def _check_settings(self, n_features: int, n_labels: int) -> Training:
        defaults = _DEFAULTS[check_choice("loss", self.loss, _DEFAULTS)]

        def setting(name: str) -> Any:
            value = getattr(self, name)
            return getattr(defaults, name) if isinstance(value, str) and value == "auto" else value

        batch_size = check_int("batch_size", self.batch_size, 2, _MAX_BATCH_SIZE)
        if self.max_epochs == "auto":
            n_epochs = max(round(defaults.n_steps / math.ceil(n_labels / batch_size)), 1)
        else:
            n_epochs = check_int("max_epochs, if not 'auto',", self.max_epochs, 1)
        hidden = [
            check_int("Each of hidden_layer_sizes", size, 1)
            for size in np.atleast_1d(self.hidden_layer_sizes).tolist()
        ]
        schedule = check_choice(
            "learning_rate_schedule", self.learning_rate_schedule, ("cosine", "constant")
        )
        return Training(
            sizes=(n_features, *hidden, check_int("n_components", self.n_components, 1)),
            dropout=check_real("dropout", setting("dropout"), 0, 1),
            loss=self.loss,
            margin=check_real("margin", self.margin, 0),
            normalize=bool(setting("normalize")),
            penalty=defaults.penalty,
            batch_size=batch_size,
            n_epochs=n_epochs,
            learning_rate=check_real("learning_rate", setting("learning_rate"), 0, ends="()"),
            cosine=schedule == "cosine",
            device=resolve_device(self.device),
        )
