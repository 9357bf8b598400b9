"""Count what a step of synthesis asks of a device. On a GPU, launches and waits set its time."""

from collections import Counter
from unittest import mock

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

import sktexstats as sk
from sktexstats._core import _joint
from sktexstats.synthesis._matching import Problem

from .harness import Bench


class Operations(TorchDispatchMode):
    """Counts the operations that compute or copy, and so not views or allocations."""

    def __init__(self) -> None:
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        name = function.__name__
        if not (function.is_view or "empty" in name or "unsafe_view" in name):
            self.counts["operations"] += 1
        self.counts["waits"] += name.startswith("_local_scalar_dense")
        return function(*arguments, **keywords or {})


def count_step(synthesizer: sk.StatisticsSynthesizer, target) -> Counter:
    """Return the counts from one measurement to the next, once the optimiser's history is full."""
    operations, marks, evaluate, fetch = Operations(), [], Problem._evaluate, Tensor.cpu

    def marked(*arguments):
        marks.append(operations.counts.copy())
        return evaluate(*arguments)

    def fetched(tensor):
        operations.counts["waits"] += 1
        return fetch(tensor)

    with (
        mock.patch.object(Problem, "_evaluate", marked),
        mock.patch.object(Tensor, "cpu", fetched),
        operations,
    ):
        synthesizer.set_params(tol=0, max_iter=14, random_state=0).synthesize(target)
    return max((b - a for a, b in zip(marks[-4:], marks[-3:], strict=False)), key=Counter.total)


def run(bench: Bench) -> None:
    gravel = sk.datasets.load_sample_textures().images[2, :256, :256]
    for name, pooling, target in (
        ("A step at 256 px", None, gravel),
        ("A step of a 512 px mongrel", sk.GazePooling((150, 250)), sk.datasets.load_sample_scene()),
    ):
        synthesizer = sk.StatisticsSynthesizer(pooling=pooling, device=bench.device)
        print(f"{name:30} {dict(count_step(synthesizer, target))}")
        with mock.patch.object(_joint, "_MOST_JOINED_BYTES", 2**60):
            print(
                f"{'  with levels whole, as on a GPU':30} {dict(count_step(synthesizer, target))}"
            )
