"""A full disk, a cut file or a killed process never leaves something that passes for whole."""

import errno
import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from processes import alive, call, started, until

from captioning.base.errors import CaptioningError
from captioning.base.exits import plain_errors
from captioning.base.files import write_json
from captioning.base.textfiles import read_json
from captioning.store.artifacts import read_table, write_table
from captioning.store.features import Regions, RegionStore, write_shard
from captioning.store.leftovers import keep_until_recorded, release_recorded
from captioning.store.shards import Job, make_shards, read_rows, write_rows
from captioning.store.weights import read_weights, write_weights
from captioning.workspace.creation import init

TABLE = pa.table({"a": list(range(100))})
REGIONS = [Regions(np.ones((2, 8)), np.ones((2, 4)), np.ones(2, int))]
FORMATS = {
    "table": (lambda path: write_table(path, TABLE, "a", {}), lambda path: read_table(path, "a")),
    "weights": (
        lambda path: write_weights(path, {"w": torch.ones(64)}, "a", {}),
        lambda path: read_weights(path, "a"),
    ),
    "regions": (
        lambda path: write_shard(path, REGIONS, 0, 1, {}),
        lambda path: RegionStore(path.parent),
    ),
    "rows": (lambda path: write_rows(path, TABLE), lambda path: read_rows([path])),
    "json": (lambda path: write_json(path, {"a": [1, 2, 3]}), read_json),
}


def scratch(path, pid):
    return path.with_name(f".{path.name}.{platform.node()}.{pid}.partial")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("kind", FORMATS)
def test_a_full_disk_is_named_and_the_old_file_stays(tmp_path, kind):
    path = tmp_path / "file.arrow"
    path.write_text("old")
    scratch(path, os.getpid()).symlink_to("/dev/full")
    with pytest.raises(CaptioningError, match=r"cannot write .*file\.arrow: the disk is full"):
        FORMATS[kind][0](path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_disk_that_says_it_is_full_only_when_flushed_leaves_no_file(tmp_path, monkeypatch):
    def refuse(handle):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(CaptioningError, match="the disk is full"):
        write_json(tmp_path / "a.json", {})
    assert not list(tmp_path.iterdir())
    with pytest.raises(SystemExit, match="cannot write a file: the disk is full"), plain_errors():
        refuse(0)  # as from a library's own writer


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_cut_anywhere_is_named(tmp_path, kind):
    (write, read), path = FORMATS[kind], tmp_path / "file.arrow"
    write(path)
    whole = path.read_bytes()
    for length in (0, *range(len(whole) - 2, 0, -37)):
        path.write_bytes(whole[:length])
        with pytest.raises(CaptioningError, match=r"file\.arrow"):
            read(path)


def test_the_scratch_file_of_a_dead_writer_goes_and_a_live_ones_stays(tmp_path):
    path = tmp_path / "a.json"
    with subprocess.Popen(["true"]) as ended:
        pass
    dead, live = scratch(path, ended.pid), scratch(path, os.getppid())
    dead.touch(), live.touch()
    write_json(path, {})
    assert set(tmp_path.iterdir()) == {path, live}


def test_only_missing_cut_or_changed_shards_are_made_again(tmp_path, monkeypatch):
    monkeypatch.delenv("CAPTIONING_CLUSTER", raising=False)

    def run(items, recipe="a"):
        seen = []

        def compute(tool, part):
            seen.extend(part)
            yield list(part)

        job = Job("toy", "item", recipe, object, compute, lambda rows: pa.table({"item": rows}))
        shards = make_shards(job, items, items, 2, tmp_path)
        assert read_rows(shards)["item"].to_pylist() == list(items)
        assert set(tmp_path.iterdir()) == set(shards)
        return "".join(seen), shards

    first, shards = run("abcdefg")
    assert (first, run("abcdefg")[0]) == ("abcdefg", "")
    shards[0].unlink()
    os.truncate(shards[2], 100)
    assert run("abcdefg")[0] == "abef"
    assert run("abcXefg")[0] == "cX"
    assert run("abcXefg", recipe="b")[0] == "abcXefg"


def test_resume_state_stays_until_dvc_has_recorded_its_stage(tmp_path):
    resume, lock = tmp_path / "resume/stage", tmp_path / "dvc.lock"
    keep_until_recorded(resume)
    release_recorded(resume.parent, lock)
    lock.touch()
    os.utime(lock, (0, 0))
    release_recorded(resume.parent, lock)
    assert resume.exists()
    os.utime(lock, (2**31, 2**31))
    release_recorded(resume.parent, lock)
    assert not resume.exists()


@pytest.mark.slow
def test_a_cut_artifact_is_made_again_though_dvcs_cache_shares_the_cut(tmp_path):
    init(tmp_path, "demo")
    (tmp_path / "dvc.yaml").write_text("stages: {a: {cmd: cp seed t, deps: [seed], outs: [t]}}")
    write_table(tmp_path / "seed", TABLE, "a", {})
    call(tmp_path, "dvc", "repro")
    path = tmp_path / "t"
    mode = path.stat().st_mode
    path.chmod(0o644), os.truncate(path, 50), path.chmod(mode)  # as a power cut leaves it
    with pytest.raises(CaptioningError, match="`dvc repro` makes it again"):
        read_table(path, "a")
    call(tmp_path, "dvc", "repro")
    assert read_table(path, "a")[0]["a"] == TABLE["a"]


@pytest.mark.slow
def test_a_stage_does_not_outlive_a_killed_dvc(tmp_path):
    work, log = tmp_path / "work", tmp_path / "log"
    init(work, "demo")
    (work / "stages/wait.py").write_text(
        "from captioning.base.exits import end_with_parent; end_with_parent()\n"
        "import os, time\nprint('pid', os.getpid(), 'waits', flush=True)\ntime.sleep(3600)"
    )
    (work / "dvc.yaml").write_text("stages: {a: {cmd: python -m stages.wait; true}}")
    with started(work, log, "dvc", "repro", SHELL="/bin/sh") as dvc:
        until(lambda: "waits" in log.read_text())
        pid = int(log.read_text().split()[-2])
        dvc.kill()
        until(lambda: not alive(pid))
