"""Kill the demo at random moments, and check that it ends with the scores of an undisturbed run.

    python -m measure.kills DIR [--kills 30] [--set KEY=VALUE ...]

DIR gets two workspaces, `whole` and `killed`, each with its own cache. A workspace that already
exists is resumed. Each kill is a SIGKILL to all the processes of `flows.terminal`, which is then
run again with nothing deleted.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.textfiles import read_json, read_text
from captioning.workspace.creation import init

LOCKING = 0.3  # the share of the kills that are aimed at the moment when DVC writes dvc.lock


def start(work: Path) -> subprocess.Popen[bytes]:
    variables = os.environ | {"CAPTIONING_CACHE": f"{work.absolute()}-cache"}
    with work.with_suffix(".log").open("w") as log:
        command = [sys.executable, "-m", "flows.terminal"]
        return subprocess.Popen(
            command, cwd=work, env=variables, stdout=log, stderr=log, start_new_session=True
        )


def finish(work: Path, process: subprocess.Popen[bytes]) -> None:
    require(process.wait() == 0, f"the run failed: see {work.with_suffix('.log')}")


def stages_begun(work: Path) -> list[str]:
    lines = read_text(work.with_suffix(".log")).splitlines()
    return [line.rpartition(": ")[2] for line in lines if "] Stage " in line]


def _stamp(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def kill_once(work: Path, place: int, seconds: float | None) -> str:
    """Kill the run some seconds into the given stage, or with None when DVC next writes dvc.lock."""
    process, lock = start(work), work / "dvc.lock"
    while process.poll() is None and len(stages_begun(work)) <= place:
        time.sleep(0.05)
    written, began = _stamp(lock), time.monotonic()
    while process.poll() is None and _stamp(lock) == written:
        if seconds is not None and time.monotonic() - began > seconds:
            break
        time.sleep(0.001)
    if process.poll() is not None:
        finish(work, process)
        return "none, since the run had ended"
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return stages_begun(work)[-1] + (", writing dvc.lock" if _stamp(lock) != written else "")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], help="a key, and a value in JSON")
    args = parser.parse_args()
    changes: dict[str, Any] = {k: json.loads(v) for k, v in (s.split("=", 1) for s in args.set)}
    whole, killed, rng = args.folder / "whole", args.folder / "killed", random.Random(args.seed)
    with plain_errors():
        for work in (whole, killed):
            if not work.exists():
                init(work, "demo", changes=changes)
        finish(whole, start(whole))
        stages = [name.removesuffix(" (unchanged)") for name in stages_begun(whole)]
        for number, place in enumerate(sorted(rng.choices(range(len(stages)), k=args.kills)), 1):
            took = read_json(whole / f"artifacts/times/{stages[place]}.json")["seconds"]
            seconds = None if rng.random() < LOCKING else rng.uniform(0, took)
            print(f"Kill {number}: {kill_once(killed, place, seconds)}", flush=True)
        finish(killed, start(killed))
        for name in ("reports/demo/metrics.json", "artifacts/splits/*/models/*.safetensors"):
            for path in whole.glob(name):
                other = killed / path.relative_to(whole)
                require(path.read_bytes() == other.read_bytes(), f"{other} differs from {path}")
        print("The scores and the weights are those of the undisturbed run, to the byte.")


if __name__ == "__main__":
    main()
