"""Shards on a real Dask cluster, on loopback."""

import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from processes import free_port, started, until
from small_weights import make_backbone

from captioning.base.errors import CaptioningError
from captioning.base.files import file_digest
from captioning.language import stored_parses as store
from captioning.language.parsers import ParseConfig, Parser
from captioning.store import cluster, shards
from captioning.vision.embedders.hub import HubConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.embeddings import extract_embeddings
from captioning.vision.extractors.grid import GridConfig
from captioning.vision.extractors.registry import RegionsConfig
from captioning.vision.regions import extract_regions
from captioning.workspace.upkeep import check_cluster

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# One worker dies as it is about to finish its second shard. The other is held until then.
FATE = """
import os, pathlib, signal, sys, time
died, finished = pathlib.Path(os.environ["DIED"]), []
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".arrow"):
        finished.append(arguments[1])
        if os.environ["DOOMED"] and len(finished) == 2:
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        while not os.environ["DOOMED"] and not died.exists():
            time.sleep(0.1)
sys.addaudithook(watch)
"""
TEXTS = [f"{n} {colour} dogs run. A cat sits" for n in range(9) for colour in ("black", "red")]


def extract(out, pictures, parser, monkeypatch):
    cache = out.absolute().with_name(f"{out.name}-cache")
    monkeypatch.setenv("CAPTIONING_CACHE", str(cache))
    digests, resume = list(map(file_digest, pictures)), out.with_name(f"{out.name}-resume")
    regions = RegionsConfig("grid", grid=GridConfig("vit", 32, cells=2), batch_size=2, shard_size=3)
    extract_regions(regions, pictures, digests, "cpu", out / "regions")
    embed = EmbedConfig("hub", hub=HubConfig("vit", 32), batch_size=1)
    extract_embeddings(embed, pictures, digests, "cpu", out / "embed.parquet")
    texts, images = [*TEXTS, ""], np.arange(len(TEXTS) + 1)
    store.write_parses(out / "parses", texts, images, parser, resume / "parse")
    assert [
        len(list(files)) for files in (cache.glob("*/embed-*/*"), resume.glob("*/*.arrow"))
    ] == [2, 3]
    return {file.relative_to(out): file_digest(file) for file in out.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_two_workers_one_killed_midway_give_the_files_of_one_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(cluster.VARIABLE, raising=False)
    make_backbone(tmp_path / "vit")
    pictures, rng = [Path(f"{n}.png") for n in range(20)], np.random.default_rng(0)
    for path in pictures:
        Image.fromarray(rng.integers(0, 256, (24, 24, 3), np.uint8)).save(path)
    parser = Parser(ParseConfig(batch_size=1))
    alone = extract(Path("alone"), pictures, parser, monkeypatch)
    assert len(alone) == 7 + 1 + 2

    port, died, fate = free_port(), tmp_path / "died", tmp_path / "fate.py"
    address, dask = f"tcp://127.0.0.1:{port}", (sys.executable, "-m", "dask")
    fate.write_text(FATE)
    monkeypatch.setenv(cluster.VARIABLE, address)
    with ExitStack() as stack:
        log = tmp_path / "scheduler.log"
        stack.enter_context(started(ROOT, log, *dask, "scheduler", *LOOPBACK, "--port", str(port)))
        until(lambda: "Scheduler at" in log.read_text())
        options = (*LOOPBACK, "--no-nanny", "--nthreads", "1", "--preload", fate)
        command = (*dask, "worker", address, *options, "--local-directory", tmp_path / "dask")
        workers = [
            stack.enter_context(
                started(ROOT, tmp_path / f"worker{doomed}.log", *command, DIED=died, DOOMED=doomed)
            )
            for doomed in ("1", "")
        ]
        until(lambda: check_cluster().endswith(": 2"))
        monkeypatch.setattr(shards.Job, "run", None)  # here; the workers have their own
        assert extract(Path("shared"), pictures, parser, monkeypatch) == alone
        assert [worker.poll() for worker in workers] == [-9, None]

        pictures[4].write_bytes(b"cut")
        with pytest.raises(CaptioningError, match=r"cannot read the image 4\.png"):
            extract(Path("shared"), pictures, parser, monkeypatch)
        monkeypatch.setattr(cluster, "CODE", "edited")
        with pytest.raises(CaptioningError, match="a worker's library differs"):
            extract(Path("shared"), pictures, parser, monkeypatch)


def test_models_are_fetched_before_any_worker_is_asked(tmp_path, monkeypatch):
    order = []
    monkeypatch.setenv(cluster.VARIABLE, "tcp://127.0.0.1:1")
    monkeypatch.setattr(shards, "run_on_cluster", lambda *_: order.append("workers") or [])
    job = shards.Job("toy", "item", [], lambda: order.append("load"), None, None)
    shards.make_shards(job, "ab", "ab", 1, tmp_path)
    assert order == ["load", "workers"]


def test_a_missing_scheduler_is_an_error_and_no_reason_to_work_here(tmp_path, monkeypatch):
    import dask

    monkeypatch.setenv(cluster.VARIABLE, f"tcp://127.0.0.1:{free_port()}")
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
        pytest.raises(CaptioningError, match="cannot reach a Dask scheduler"),
    ):
        shards.make_shards(shards.Job("toy", "item", [], object, None, None), "a", "a", 1, tmp_path)
