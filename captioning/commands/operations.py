"""`captioning doctor`, `serve` and `cache`: check a workspace, serve it, and manage the feature cache."""

import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from captioning.base.errors import require
from captioning.commands import AddCommand


def _enter(folder: Path) -> None:
    require(
        all((folder / name).is_file() for name in ("dvc.yaml", "params.yaml")),
        f"{folder.absolute()} is not a workspace: make one with `captioning init`",
    )
    os.chdir(folder)


def _need(*packages: str, extra: str) -> None:
    missing = [package for package in packages if find_spec(package) is None]
    require(not missing, f"this needs {', '.join(missing)}: install captioning with [{extra}]")


def _doctor(args: Namespace) -> None:
    _enter(args.folder)
    _need("dvc", "torch", extra="pipeline")
    from captioning.base.textfiles import read_yaml
    from captioning.experiment.params import check_params
    from captioning.experiment.plan import Plan
    from captioning.store.layout import PARAMS
    from captioning.workspace.doctor import Doctor, Finding
    from captioning.workspace.release import check_release
    from captioning.workspace.upkeep import check_cluster, check_dvc

    sys.dont_write_bytecode = True  # a check must not write into the workspace
    sys.path.append(str(Path.cwd()))  # for the user's own classes, as a stage finds them
    check_release()
    values = read_yaml(PARAMS)
    doctor = Doctor(check_params(values), Plan(values), {})
    around = map(Finding.of, ("dvc", "cluster"), (check_dvc, check_cluster))
    faults = []
    for found in chain(doctor.examine(), around):
        print(f"{'ok' if found.ok else 'FAULT':5}  {found.part:8}  {found.text}", flush=True)
        faults += [] if found.ok else [found.part]
    require(not faults, f"fix these before a run: {', '.join(faults)}")
    if args.rehearse:
        from captioning.workspace.rehearsal import rehearse

        rehearse(doctor.plan, doctor.passed)


def _serve(args: Namespace) -> None:
    _enter(args.folder)
    _need("dvc", "prefect", extra="pipeline,prefect")
    from captioning.workspace.release import check_release

    check_release()
    require(args.port is None or 0 < args.port < 2**16, "--port must be from 1 to 65535")
    port = [str(args.port)] if args.port else []
    os.execv(sys.executable, [sys.executable, "-m", "flows.serve", *port])


def _cache(args: Namespace) -> None:
    from captioning.store.extracted import clear_extracted, extracted_bytes, extracted_folder

    size = f"{extracted_bytes() / 1e6:,.0f} MB of extracted features in {extracted_folder()}"
    if args.clear:
        clear_extracted()
    print(f"Deleted {size}. Each workspace keeps its own copy." if args.clear else size)


def register(command: AddCommand) -> None:
    cache = command("cache", _cache, "show the size of the shared feature cache, or clear it")
    cache.add_argument("--clear", action="store_true", help="delete the cached features")
    doctor = command("doctor", _doctor, "check a workspace's data, weights, Java, GPU and disk")
    doctor.add_argument(
        "--rehearse",
        action="store_true",
        help="then run every stage on a sample, and estimate the real run's time, memory and disk",
    )
    serve = command("serve", _serve, "start a Prefect server with a workspace's deployments")
    serve.add_argument("--port", type=int, help="(default: as in prefect.toml, 4200)")
    for added in (doctor, serve):
        added.add_argument(
            "folder",
            type=Path,
            nargs="?",
            default=Path(),
            metavar="DIR",
            help="(default: the current folder)",
        )
