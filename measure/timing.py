"""Time several jobs fairly on a machine whose load varies."""

import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import torch

from captioning.base.kernels import fastest_products

# These jobs use torch's default matrix products, as the code that we compare with does.
AS_PUBLISHED = ("peer", "autocast", "torch's default")

type TimedJob = Callable[[], Any]


def _wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def interleave(jobs: Mapping[str, TimedJob | None], rounds: int) -> dict[str, float]:
    """Return each job's median time in seconds, after one round to warm up.

    The jobs take turns, so that other load on the machine slows all of them alike.
    """
    times: dict[str, list[float]] = {name: [] for name, job in jobs.items() if job}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            if job:
                with nullcontext() if name in AS_PUBLISHED else fastest_products():
                    _wait_for_gpu()
                    start = time.perf_counter()
                    job()
                    _wait_for_gpu()
                    times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each[1:]) for name, each in times.items()}
