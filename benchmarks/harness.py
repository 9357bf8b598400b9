"""Timing against the yardstick Y, and the images to time on."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from sktexstats import datasets, make_crops

# Without these, page faults slow plenoptic by up to half. Our own code is timed without them.
PEER_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "2000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_bytes() -> int:
    # Linux only. getrusage would report the parent's peak, which a child inherits.
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


class Bench:
    """Y is plenoptic's time for one 128 px crop in a batch of 50, taken between our own timings."""

    def __init__(self, device: str, data: Path | None, scratch: Path) -> None:
        self.device, self.data, self.scratch = device, data, scratch

    def __enter__(self) -> Self:
        self._peer = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("peer.py"), self.device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | PEER_ALLOCATOR,
        )
        np.save(self.scratch / "crops.npy", self.crops[:50])
        print(f"Y = {1e3 * np.median([self.yardstick() for _ in range(7)][2:]):.2f} ms")
        return self

    def __exit__(self, *_: Any) -> None:
        self._peer.communicate()

    def ask_peer(self, *request: Any) -> Any:
        time.sleep(0.05)  # Lets our own threads stop spinning.
        print(json.dumps(request), file=self._peer.stdin, flush=True)
        answer = json.loads(self._peer.stdout.readline())
        time.sleep(0.05)
        return answer

    def yardstick(self, batch_size: int = 50) -> float:
        return self.ask_peer("statistics", str(self.scratch / "crops.npy"), batch_size)

    def time(self, name: str, work: Callable[[], Any], count: int = 1, repeats: int = 3) -> float:
        """Print and return the median seconds for each of ``count`` items."""
        ours, yardsticks = [], [self.yardstick()]
        for _ in range(repeats):
            ours.append(seconds(work) / count)
            yardsticks.append(self.yardstick())
        median = float(np.median(ours))
        print(
            f"{name:60} {1e3 * median:11.2f} ms {median / np.median(yardsticks):10.2f} Y",
            flush=True,
        )
        return median

    def compare(
        self, name: str, ours: Callable[[], float], peer: Callable[[], float], repeats: int = 3
    ) -> None:
        """Print the medians of two functions that return seconds, called in turn."""

        def rested(work: Callable[[], float]) -> float:
            time.sleep(0.3)  # The other side's BLAS threads spin for a while.
            return work()

        mine, theirs = np.median([(rested(ours), rested(peer)) for _ in range(repeats)], axis=0)
        print(
            f"{name:60} {1e3 * mine:11.2f} ms {theirs / mine:10.1f}× ({1e3 * theirs:.1f} ms)",
            flush=True,
        )

    @cached_property
    def folder(self) -> Path:
        """A folder of texture photographs, or of stand-ins."""
        if self.data is not None:
            return self.data / "dtd"
        folder = self.scratch / "textures"
        folder.mkdir()
        for index, image in enumerate(datasets.make_textures(400, size=400, random_state=1)):
            Image.fromarray(np.uint8(255 * image)).convert("RGB").save(folder / f"{index}.jpg")
        return folder

    @cached_property
    def files(self) -> np.ndarray:
        return datasets.load_image_folder(self.folder).filenames

    @cached_property
    def crops(self) -> np.ndarray:
        return make_crops(self.files[::4][:100], random_state=0)[0]

    @cached_property
    def scenes(self) -> Any:
        if self.data is not None:
            return datasets.load_bsds500(self.data / "bsds500")
        return datasets.make_scenes(100, size=384, random_state=1)

    def command(self, *arguments: Any) -> None:
        """Run the command line as a user does, start-up included."""
        words = [sys.executable, "-m", "sktexstats", *map(str, arguments)]
        if arguments != ("--help",):
            words += ["--device", self.device]
        subprocess.run(words, check=True, capture_output=True)
