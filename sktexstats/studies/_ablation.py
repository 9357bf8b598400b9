"""Synthesis with statistics left out."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sktexstats._utils import (
    Device,
    Memory,
    Names,
    Seed,
    as_names,
    check_int,
    draw_seeds,
    run_tasks,
)
from sktexstats.images import Color, Images, as_source, list_sources
from sktexstats.synthesis import StatisticsSynthesizer, SynthesisResult


@dataclass(frozen=True, repr=False)
class AblationResult:
    """The result of `~sktexstats.studies.ablation_study`."""

    errors: pd.DataFrame
    """A row a texture and condition. Each group's relative error is measured on the full set,
    whatever was matched, and ``overall`` is their root mean square. ``converged`` says whether the
    matched statistics reached the synthesizer's tolerance."""
    images: dict[str, dict[str, np.ndarray]]
    """For each texture, its ``"original"`` and then its synthesis in each condition."""

    def __repr__(self) -> str:
        return f"AblationResult\n{self.errors['overall'].unstack(sort=False).round(3)}"


def ablation_study(
    images: Images,
    *,
    statistics: str = "brown",
    color: Color = False,
    groups: Names | None = None,
    ranking: Sequence[str] | pd.Series | pd.DataFrame | None = None,
    k: int = 20,
    synthesizer: StatisticsSynthesizer | None = None,
    random_state: Seed = None,
    device: Device = "auto",
    n_jobs: int | None = None,
    memory: Memory = None,
    verbose: int = 0,
) -> AblationResult:
    """Synthesize textures from all statistics, and from subsets (StatTexNet's Figure 6).

    Every condition of a texture starts from the same white noise.

    Parameters
    ----------
    images : dict, array, tensor, or sequence of arrays, Pillow images or paths
        The textures; see :ref:`images`. A dict's keys name them.
    statistics : str, default="brown"
        The full set.
    color : bool or "bands", default=False
        As in `~sktexstats.extract_crop_statistics`.
    groups : str or collection of str, default=None
        Groups to leave out, one at a time. None means each group, or none if ``ranking`` is given.
    ranking : sequence of str, Series or DataFrame, default=None
        Names from best to worst, ranks indexed by name, or a study's ``ranking``.
        Adds the best ``k`` and the worst ``k``.
    k : int, default=20
        Size of those two subsets.
    synthesizer : StatisticsSynthesizer, default=None
        Other settings, such as ``StatisticsSynthesizer(max_iter=200)``. The study sets its
        statistics, selection and seed.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the noise.
    device, n_jobs, memory, verbose
        As in `~sktexstats.extract_crop_statistics`.

    Returns
    -------
    AblationResult

    See Also
    --------
    sktexstats.StatisticsSynthesizer : Match any statistics.
    sktexstats.plotting.plot_ablation : Draw the syntheses.

    Examples
    --------
    >>> from sktexstats.datasets import load_sample_textures
    >>> from sktexstats.studies import ablation_study
    >>> gravel = load_sample_textures().images[2, :64, :64]
    >>> result = ablation_study({"gravel": gravel}, groups="end_stop", random_state=0)
    >>> list(result.images["gravel"])
    ['original', 'all', 'without end_stop']
    """
    template = StatisticsSynthesizer() if synthesizer is None else clone(synthesizer)
    template.set_params(statistics=statistics, include=None, exclude=None, n_jobs=1, verbose=0)
    template.set_params(random_state=draw_seeds(random_state, 1)[0])
    if color:
        template.set_params(color=color)
    if device != "auto":
        template.set_params(device=device)
    start = template.initial_image
    if start is None:  # The target's spectrum would favour the whole set.
        template.set_params(initial_image="white")
    elif not (isinstance(start, str) and start == "white"):
        # Read now, so that stored work depends on its pixels.
        template.set_params(initial_image=as_source(start, "initial_image").read(template.color))
    meter = template._make_transformer()

    listed = list(images.values()) if isinstance(images, Mapping) else images
    sources = list_sources(listed, template.color)
    names = list(images) if isinstance(images, Mapping) else [source.name for source in sources]
    targets = {
        str(name): source.read(template.color) for name, source in zip(names, sources, strict=True)
    }
    unpooled = clone(meter).set_params(pooling=None).fit(sources).get_feature_info()
    conditions = {
        label: clone(template).set_params(**selection).fit(sources)
        for label, selection in _selections(unpooled["group"], groups, ranking, k).items()
    }
    cells = [(name, label) for name in targets for label in conditions]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The table has a column for it.
        results: list[SynthesisResult] = run_tasks(
            [partial(conditions[label].synthesize, targets[name]) for name, label in cells],
            n_jobs=n_jobs,
            verbose=verbose,
            memory=memory,
            description="Synthesizing",
            unit="image",
        )

    pictures = {name: {"original": target} for name, target in targets.items()}
    rows = []
    for (name, label), result in zip(cells, results, strict=True):
        pictures[name][label] = result.image
        (values,) = np.asarray(meter.fit_transform([result.image]))
        (wanted,) = np.asarray(meter.fit_transform([targets[name]]))
        errors = _group_errors(values, wanted, unpooled["group"].to_numpy())
        overall = np.sqrt(np.square(errors).mean())
        rows.append({"overall": overall, **errors, "converged": result.converged})
    index = pd.MultiIndex.from_tuples(cells, names=["texture", "condition"])
    return AblationResult(pd.DataFrame(rows, index), pictures)


def _selections(
    all_groups: pd.Series, groups: Names | None, ranking: Any, k: int
) -> dict[str, Any]:
    if groups is None:
        groups = all_groups.unique() if ranking is None else []
    selections: dict[str, Any] = {"all": {}}
    selections |= {f"without {group}": {"exclude": group} for group in as_names(groups)}
    if ranking is not None:
        ranking = ranking.index if isinstance(ranking, pd.DataFrame) else ranking
        is_ranks = isinstance(ranking, pd.Series) and pd.api.types.is_numeric_dtype(ranking)
        names = as_names(ranking.sort_values(kind="stable").index if is_ranks else ranking)
        check_int("k", k, 1, len(names))
        selections |= {f"best {k}": {"include": names[:k]}, f"worst {k}": {"include": names[-k:]}}
    return selections


def _group_errors(values: np.ndarray, target: np.ndarray, groups: np.ndarray) -> pd.Series:
    """Return each group's Euclidean error over its target's length, pooled over regions."""

    def lengths(array: np.ndarray) -> pd.Series:
        squares = np.square(array, dtype=np.float64).reshape(-1, len(groups)).sum(0)
        return np.sqrt(pd.Series(squares).groupby(groups, sort=False).sum())

    scale = lengths(target)
    return lengths(values - target) / scale.where(scale > 0, 1)
