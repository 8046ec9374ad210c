"""Checks of what runs the stages, which no stage can make for itself."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from captioning.base.errors import CaptioningError, require
from captioning.store.cluster import CODE, VARIABLE, check_worker, cluster_address, connect

IN_USE = Path(".dvc/tmp/rwlock")
MEND = "`python -m flows.terminal` mends that, and finishes the run"


def check_dvc() -> str:
    """DVC rewrites two files in place, so a kill or a full disk at that moment cuts them."""
    require(shutil.which("git"), "git is not installed")
    try:
        json.loads(IN_USE.read_bytes() if IN_USE.exists() else "{}")
    except ValueError:
        raise CaptioningError(f"{IN_USE} is cut short: {MEND}") from None
    done = subprocess.run(
        [sys.executable, "-m", "dvc", "stage", "list", "--fail"], capture_output=True, text=True
    )
    said = (done.stderr or done.stdout).strip()
    require(
        done.returncode == 0 or "dvc.lock" not in said,
        f"dvc.lock is damaged or cut short: {MEND}",
    )
    require(done.returncode == 0, said)
    return f"{len(done.stdout.splitlines())} stages"


def check_cluster() -> str:
    if not (address := cluster_address()):
        return f"not used ({VARIABLE} is not set)"
    with connect(address) as client:
        workers = client.run(check_worker, CODE, Path.cwd())
    return f"workers at {address}: {len(workers)}"
