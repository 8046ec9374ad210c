"""What the stages of training share: their processes, their inputs and their resume state."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.distributed import is_torchelastic_launched

from captioning.artifacts import digest, file_digest
from captioning.data.split import Split
from captioning.errors import require
from captioning.layout import PARSES, REGIONS, RESUME, SplitFiles
from captioning.plan import Plan
from captioning.training.config import TrainConfig
from captioning.training.job import Job
from captioning.training.parallel import joined
from captioning.training.resume import Resume
from stages.common import device, params
from stages.loading import open_loader


def _become_torchrun(stage: str, processes: int) -> None:
    gpus = torch.cuda.device_count() if device().type == "cuda" else processes
    require(processes <= gpus, f"train.processes is {processes}, and this stage sees {gpus} GPUs")
    for library in ("GLOO", "NCCL"):  # all the processes are on this machine
        os.environ.setdefault(
            f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"
        )
    options = [f"--nproc-per-node={processes}", "--standalone", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", f"stages.{stage}"]
    os.execv(sys.executable, [*command, *sys.argv[1:]])


def resume_state(
    stage: str, split: str, model: str, config: TrainConfig, more: list[Path]
) -> Resume:
    files = SplitFiles(split)
    inputs = [files.fingerprint(model, stage), files.split, files.vocabulary]
    key = digest(
        [file_digest(path) for path in (*inputs, *sorted(PARSES.glob("*.parquet")), *more)]
    )
    return Resume(RESUME / f"{stage}@{split}-{model}".rstrip("-"), key, config.checkpoint_seconds)


@contextmanager
def open_job(stage: str, split: str, model: str, *more: Path) -> Iterator[tuple[Job, torch.device]]:
    """`more` is the stage's inputs beyond those of every training."""
    files, plan = SplitFiles(split), Plan(params())
    config = plan.setting(TrainConfig, "train", model)
    if config.processes > 1 and not is_torchelastic_launched():
        _become_torchrun(stage, config.processes)
    given = [*sorted(REGIONS.glob("*.arrow")), files.prototypes(model), *more]
    resume = resume_state(stage, split, model, config, given)
    loader, parts = open_loader(files, files.prototypes(model)), Split.read(files.split)
    with joined(device()) as own:
        yield Job(plan.models[model], config, loader, parts, plan.seed, resume), own
