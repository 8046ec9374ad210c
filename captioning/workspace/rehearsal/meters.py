"""A stage's script in a process of its own, timed inside the loops that grow with the real run."""

import os
import resource
import runpy
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from captioning.base.errors import CaptioningError
from captioning.decoding.decode import decode
from captioning.language.parsers import Parser
from captioning.store.shards import Job
from captioning.systems import system
from captioning.training.trainer import Validation
from captioning.vision import imported
from captioning.vision.dual import DualEncoder
from captioning.vision.embedders import Clip

LOG = Path("stage.log")
# Imported once, and not by each of a hundred stages.
PRELOADED = [__name__, "captioning.workspace.fingerprints", "torch._dynamo", "dvclive"]


@dataclass
class Loop:
    seconds: float = 0
    units: int = 0


@dataclass
class Measured:
    seconds: float = 0
    own_seconds: float = 0  # of the processor, without Java's and without loading the parser
    memory: int = 0
    gpu_memory: int = 0
    loops: dict[str, Loop] = field(default_factory=lambda: defaultdict(Loop))


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.monotonic()


@contextmanager
def _timing(loop: Loop, units: int) -> Iterator[None]:
    start = _now()
    yield
    loop.seconds += _now() - start
    loop.units += units


def _attach(loops: dict[str, Loop]) -> None:
    """The process ends with its stage, so nothing is put back."""

    def meter(
        owner: object,
        name: str,
        counted: Callable[..., tuple[str, int]],
        warm_up: Callable[..., object] | None = None,
    ) -> None:
        inner, warm = getattr(owner, name), set[str]()

        @wraps(inner)
        def timed(*arguments: Any, **options: Any) -> Any:
            loop, units = counted(*arguments)
            # A first call loads tokenizers and kernels, which a sample would charge to each item.
            if warm_up and loop not in warm:
                warm.add(loop)
                warm_up(*arguments)
            with _timing(loops[loop], units):
                found = inner(*arguments, **options)
                return list(found) if isinstance(found, Iterator) else found

        setattr(owner, name, timed)

    meter(
        Job,
        "run",
        lambda job, _, shard, *rest: (f"{job.name} shards", len(shard.items)),
        lambda job, tool, shard, *rest: list(job.compute(tool, shard.items[:1])),
    )
    meter(imported, "_write_shards", lambda sources, *_: ("import", len(sources)))
    meter(Parser, "__init__", lambda *_: ("parser", 1))
    meter(Validation, "__call__", lambda validation, _: ("validation", len(validation.images)))
    meter(
        system,
        "decode",
        lambda _, loader, images, *rest: ("search", len(images)),
        lambda search, loader, images, *rest: list(decode(search, loader, images[:1], *rest)),
    )
    for encoder in (Clip, DualEncoder):
        meter(
            encoder,
            "texts",
            lambda _, texts: ("texts", len(texts)),
            lambda self, texts, plain=encoder.texts: plain(self, texts[:1]),
        )


def run_script(module: str, arguments: list[str]) -> Measured:
    found = Measured()
    steps: dict[object, list[float]] = defaultdict(list)
    with LOG.open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    _attach(found.loops)
    register_optimizer_step_post_hook(lambda optimizer, *_: steps[optimizer].append(_now()))
    sys.argv = [module, *arguments]
    start, used = _now(), time.process_time()
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    found.seconds = _now() - start
    found.own_seconds = max(time.process_time() - used - found.loops["parser"].seconds, 0)
    if ends := next(iter(steps.values()), None):  # the first step, which warms up, is not timed
        each = (ends[-1] - ends[0]) / (len(ends) - 1) if ends[1:] else ends[0] - start
        found.loops["steps"] = Loop(each * len(ends), len(ends))
    peaks = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    found.memory = sum(peak.ru_maxrss for peak in peaks) * (1 if sys.platform == "darwin" else 1024)
    found.gpu_memory = torch.cuda.max_memory_reserved() if torch.cuda.is_initialized() else 0
    return found


def apart[T](work: Callable[..., T], *arguments: object) -> T:
    """In a new process, so that its memory is its own, and the GPU is free afterwards."""
    context = get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    try:
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(work, *arguments).result()
    except BrokenProcessPool:
        raise CaptioningError("its process was killed, as when memory runs out") from None
