"""Training on one split of a workspace: its processes, its inputs and its resume state."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.distributed import is_torchelastic_launched

from captioning.base.errors import require
from captioning.base.files import digest, file_digest
from captioning.base.hardware import share_of_cores
from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.experiment.matrix import Matrix
from captioning.models.base import NetworkConfig
from captioning.models.checkpoint import read_model
from captioning.store.layout import PARSES, RESUME, SplitFiles
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.job import Job, train_prior
from captioning.training.parallel import joined
from captioning.training.resume import Resume


def _become_torchrun(processes: int, device: torch.device) -> None:
    gpus = torch.cuda.device_count() if device.type == "cuda" else processes
    require(processes <= gpus, f"train.processes is {processes}, and this stage sees {gpus} GPUs")
    for library in ("GLOO", "NCCL"):  # all the processes are on this machine
        os.environ.setdefault(
            f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"
        )
    os.environ.setdefault("OMP_NUM_THREADS", str(share_of_cores(processes)))  # torchrun's is 1
    options = [f"--nproc-per-node={processes}", "--standalone", "--local-addr=127.0.0.1"]
    script = sys.modules["__main__"].__spec__
    assert script, "a stage is run as `python -m`"
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", script.name]
    os.execv(sys.executable, [*command, *sys.argv[1:]])


def _resume_state(
    stage: str, split: str, model: str, config: TrainConfig, more: list[Path]
) -> Resume:
    files = SplitFiles(split)
    inputs = [files.fingerprint(model, stage), files.split, files.vocabulary]
    key = digest(
        [file_digest(path) for path in (*inputs, *sorted(PARSES.glob("*.parquet")), *more)]
    )
    return Resume(RESUME / f"{stage}@{split}-{model}".rstrip("-"), key, config.checkpoint_seconds)


@contextmanager
def _open_job(
    matrix: Matrix, stage: str, split: str, model: str, device: torch.device, *more: Path
) -> Iterator[tuple[Job, torch.device]]:
    """`more` is the stage's inputs beyond those of every training."""
    files, config = SplitFiles(split), matrix.setting(TrainConfig, "train", model)
    if config.processes > 1 and not is_torchelastic_launched():
        _become_torchrun(config.processes, device)
    given = [*sorted(files.regions.glob("*.arrow")), files.prototypes(model), *more]
    resume = _resume_state(stage, split, model, config, given)
    loader, parts = open_loader(files, files.prototypes(model)), Split.read(files.split)
    architecture = matrix.models[model].architecture
    with joined(device) as own:
        yield Job(architecture, config, loader, parts, matrix.seed, resume), own


def store_model(matrix: Matrix, split: str, model: str, device: torch.device) -> None:
    files, network = SplitFiles(split), matrix.setting(NetworkConfig, "network", model)
    with _open_job(matrix, "train", split, model, device) as (job, own):
        untrained = job.build(network, matrix.models[model].typed_options(), PARSES).to(own)
        job.cross_entropy(untrained, files.checkpoint(model), files.curves(model))


def store_self_critical(matrix: Matrix, split: str, model: str, device: torch.device) -> None:
    files, config = SplitFiles(split), matrix.setting(SelfCriticalConfig, "self_critical", model)
    start = files.checkpoint(model)
    with _open_job(matrix, "self_critical", split, model, device, start) as (job, own):
        trained = read_model(start, own, trust_code=True)
        job.self_critical(trained, config, files.checkpoint(model, self_critical=True))


def store_prior(matrix: Matrix, split: str, device: torch.device) -> None:
    files, config = SplitFiles(split), matrix.shared(TrainConfig, "train")
    network, images = matrix.shared(NetworkConfig, "network"), Split.read(files.split).train
    resume = _resume_state("prior", split, "", config, [])
    loader = open_loader(files)
    train_prior(loader, images, network, config, matrix.seed, device, resume, files.prior)
