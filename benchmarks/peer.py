"""plenoptic's timings, in a process of its own: one request a line in, one answer a line out."""

import json
import sys
import time

import numpy as np
import plenoptic
import torch

DEVICE = sys.argv[1]
MODEL = plenoptic.models.PortillaSimoncelli((128, 128)).to(DEVICE)
LBFGS = {
    "max_iter": 10,
    "max_eval": 10,
    "history_size": 100,
    "line_search_fn": "strong_wolfe",
    "lr": 1,
}


@torch.no_grad()
def statistics(file: str, batch_size: int) -> float:
    """Return the seconds for one crop."""
    crops = torch.from_numpy(np.load(file)[:batch_size, None]).to(DEVICE)
    times = []
    for _ in range(1 if batch_size > 1 else 9):
        start = time.perf_counter()
        MODEL(crops).cpu()
        times.append(time.perf_counter() - start)
    return float(np.median(times)) / batch_size


def synthesis(file: str, tolerance: float, max_steps: int) -> tuple[float, float]:
    """Return the seconds that Metamer took to its least relative error, and that error."""
    target = torch.from_numpy(np.load(file))[None, None].to(DEVICE)
    model = plenoptic.models.PortillaSimoncelli(target.shape[-2:]).to(DEVICE)
    loss = plenoptic.loss.portilla_simoncelli_loss_factory(model, target)
    scale = loss(model(target), 0 * model(target)).item()
    best, start = (0.0, float("inf")), time.perf_counter()

    def recorded(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        nonlocal best
        value = loss(first, second)
        if best[1] > max(tolerance, value.item() / scale):
            best = time.perf_counter() - start, value.item() / scale
        return value

    torch.manual_seed(0)
    metamer = plenoptic.Metamer(target, model, loss_function=recorded)
    metamer.setup(optimizer=torch.optim.LBFGS, optimizer_kwargs=LBFGS)
    for _ in range(max_steps if np.isfinite(scale) else 0):
        try:
            metamer.synthesize(max_iter=1)
        except ValueError:  # Its loss became NaN.
            break
        if best[1] <= tolerance:
            break
    return best


def error(file: str) -> float:
    """Return the relative error of the second image of a pair, as `synthesis` measures it."""
    target, image = torch.from_numpy(np.load(file))[:, None, None].to(DEVICE)
    model = plenoptic.models.PortillaSimoncelli(target.shape[-2:]).to(DEVICE)
    loss, wanted = plenoptic.loss.portilla_simoncelli_loss_factory(model, target), model(target)
    return (loss(model(image), wanted) / loss(wanted, 0 * wanted)).item()


if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        answer = {"statistics": statistics, "synthesis": synthesis, "error": error}[name]
        print(json.dumps(answer(*arguments)), flush=True)
