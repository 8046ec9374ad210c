"""Time two workers against one on a single machine: with Dask, with a flow's slots, and torchrun."""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from captioning.base.devices import tune_process
from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import file_digest, write_text
from captioning.base.hardware import describe_hardware, share_of_cores
from captioning.reporting.markdown import page, table
from captioning.store.cluster import VARIABLE
from captioning.training.config import TrainConfig
from captioning.training.objectives import CrossEntropy
from captioning.training.parallel import joined, rank
from captioning.training.trainer import train
from captioning.vision.extractors.grid import GridConfig
from captioning.vision.extractors.registry import RegionsConfig
from captioning.vision.regions import extract_regions
from measure.models import FLICKR8K, make_loader, make_model, make_store

PICTURES, STEPS = 128, 60
METHOD = f"""\
Dask's workers extract {PICTURES} made-up pictures with a random network of DINOv2-small's size, after a
first shard each. The others train UpDown for {STEPS} steps at the `flickr8k` profile's size, not counting
start-up. A flow's stages keep all their threads, which sleep when idle: fewer would round otherwise than
`dvc repro` does, and so give another `dvc.lock`."""


def training(folder: Path) -> None:
    """Train one model, and print the seconds that training took."""
    tune_process()
    with joined(torch.device("cpu")):
        store = make_store(folder / str(os.getpid()), FLICKR8K, 10 * FLICKR8K.images)
        loader, images = make_loader(store, FLICKR8K, False), np.arange(len(store))
        config = TrainConfig(STEPS // 10 + 1, FLICKR8K.images, sampling_step=0)
        objective = CrossEntropy(make_model("updown", FLICKR8K), loader, images, config)
        ends: list[float] = []
        train(objective, images, None, config, 0, lambda _: ends.append(time.monotonic()))
        if not rank():
            print(ends[-1] - ends[0])


def _trainings(count: int, folder: Path, launcher: list[str], **variables: str) -> float:
    command = [sys.executable, *launcher, "-m", "measure.workers", "--train", str(folder)]
    started = [
        subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE)
        for _ in range(count)
    ]
    printed = [process.communicate()[0] for process in started]
    require(all(printed), "a training failed")
    return max(float(text.split()[-1]) for text in printed)  # gloo prints there too


def by_slots(count: int, folder: Path) -> float:
    """Time two trainings, run one after the other or at the same time."""
    return _trainings(count, folder, [], OMP_WAIT_POLICY="PASSIVE") * 2 / count


def by_torchrun(count: int, folder: Path) -> float:
    options = [f"--nproc-per-node={count}", "--standalone", "--local-addr=127.0.0.1"]
    launcher = ["-m", "torch.distributed.run", *options] if count > 1 else []
    threads = str(share_of_cores(count))
    return _trainings(1, folder, launcher, OMP_NUM_THREADS=threads, GLOO_SOCKET_IFNAME="lo")


def by_dask(count: int, folder: Path) -> float:
    import transformers
    from distributed import LocalCluster

    sizes = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6)
    transformers.Dinov2Model(sizes).save_pretrained(folder / "backbone")
    transformers.ViTImageProcessor().save_pretrained(folder / "backbone")
    config = RegionsConfig("grid", shard_size=16).with_options(GridConfig(str(folder / "backbone")))
    paths, rng = [folder / f"{n}.png" for n in range(PICTURES + 32)], np.random.default_rng(count)
    for path in paths:
        Image.fromarray(rng.integers(256, size=(224, 224, 3), dtype=np.uint8)).save(path)
    with ExitStack() as stack:
        cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        address = os.environ[VARIABLE] = stack.enter_context(cluster).scheduler_address
        options = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --no-nanny"
        command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1"]
        for _ in range(count):
            worker = subprocess.Popen([*command, *options.split()], stderr=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(worker.kill)
        while len(cluster.scheduler.workers) < count:
            time.sleep(0.2)
        for part in (paths[PICTURES:], paths[:PICTURES]):
            start = time.monotonic()
            extract_regions(config, part, list(map(file_digest, part)), "cpu", folder / "regions")
        return time.monotonic() - start


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--train",
        type=Path,
        help="internal: run one training in this process",
    )
    parser.add_argument("--out", type=Path, default=Path("reports/workers.md"))
    args = parser.parse_args()
    if args.train:
        return training(args.train)
    with plain_errors(), TemporaryDirectory() as scratch:
        os.environ["CAPTIONING_CACHE"] = scratch
        ways = {"Dask's workers": by_dask, "A flow's slots": by_slots, "torchrun": by_torchrun}
        rows = [
            [name, *(f"{way(count, Path(scratch)):.1f}" for count in (1, 2))]
            for name, way in ways.items()
        ]
        text = page(
            "# Two workers against one",
            f"From `python -m measure.workers`; {describe_hardware()}.",
            table(["Workers", "Seconds with one", "With two"], rows),
            METHOD,
        )
        write_text(args.out, text)
        print(text)


if __name__ == "__main__":
    main()
