"""Read the graph of stages from DVC, and check or run single stages.

DVC's commands do not give the graph with each stage's `meta`, and take a second each to start. So this
module, `stage.py` and `overrides.py` call DVC's internals, and pyproject.toml pins its version.
"""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro
from dvc.utils.serialize import dump_yaml, parse_yaml_for_update
from networkx import transitive_reduction

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import atomic
from captioning.experiment.plan import Plan
from captioning.store.layout import LOCK, PARAMS, REPORTS

IN_USE = Path(".dvc/tmp/rwlock")
# These stages read params.yaml directly, so a run with its own parameters skips them.
READS_PARAMS = ("plan", "inputs", "links", "settings")


@dataclass(frozen=True)
class DvcStage:
    name: str
    after: tuple[str, ...]  # the stages that it depends on
    gpus: int
    pages: tuple[Path, ...]  # the Markdown files among its outputs
    report: Path | None = None  # the report's folder, for the stage that writes it
    # Whether DVC records the stage. False for the report of a run that overrides `profile`, since
    # dvc.yaml names another folder as the output.
    is_recorded: bool = True
    is_brief_on_gpu: bool = False  # `meta.brief`: nearly all of the stage's time is on the CPUs


def find_key(params: Any, key: str) -> Any:
    for part in key.split("."):
        params = params.get(part) if isinstance(params, Mapping) else None
    return params


def _gpus(stage: Any, plan: Plan) -> int:
    """Return the stage's number of GPUs. `meta.gpus` is a number, or the key of a setting that has it."""
    wanted = find_key(stage.meta, "gpus") or 0
    planned = plan.stages.get(stage.addressing)
    if planned and planned.part and "gpu" not in planned.part.needs:
        return 0
    if isinstance(wanted, str):
        wanted = find_key(planned.settings if planned else plan.params, wanted) or 1
    return wanted if isinstance(wanted, int) else 1  # the `settings` stage reports a wrong value


def _describe(stage: Any, graph: Any, plan: Plan) -> DvcStage:
    name, outputs = stage.addressing, [Path(out.fs_path) for out in stage.outs]
    after = tuple(earlier.addressing for earlier in graph.successors(stage))
    if name != "report":
        pages = tuple(path for path in outputs if path.suffix == ".md")
        brief = bool(find_key(stage.meta, "brief"))
        return DvcStage(name, after, _gpus(stage, plan), pages, is_brief_on_gpu=brief)
    folder = REPORTS / plan.params["profile"]
    is_recorded = any(path.is_relative_to(folder.absolute()) for path in outputs)
    readers = [later.addressing for later in graph.predecessors(stage)]
    require(
        is_recorded or not readers,
        f"the report would be in {folder}, and dvc.yaml has {some(readers)} read it from another "
        f"folder: change `profile` in {PARAMS}, not by an override",
    )
    return DvcStage(name, after, _gpus(stage, plan), (), folder, is_recorded)


def search_path() -> str:
    """Return a PATH on which a stage's `python` is the current interpreter."""
    return os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


@contextmanager
def dvc_errors() -> Iterator[None]:
    try:
        yield
    except DvcException as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise CaptioningError(f"{error}{cause}") from None


def _is_held(locks: Any) -> bool:
    """Whether a process that took one of DVC's locks on files is alive.

    DVC only asks whether the process id exists, and after a reboot another program may have it.
    """
    readers = (reader for each in locks.get("read", {}).values() for reader in each)
    for holder in (*locks.get("write", {}).values(), *readers):
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(holder["pid"]).create_time() <= IN_USE.stat().st_mtime:
                return True
    return False


def _repair_lock_files(repo: Any) -> None:
    """Remove DVC's rwlock file if it is stale or damaged, and move a damaged dvc.lock aside.

    DVC rewrites both files in place, so a kill can truncate them, and DVC then refuses to run.
    Without dvc.lock, DVC restores the finished stages from its run cache.
    """
    try:
        if IN_USE.exists() and not _is_held(json.loads(IN_USE.read_bytes())):
            IN_USE.unlink()
    except ValueError:
        IN_USE.unlink()
    try:
        Lockfile(repo, str(LOCK.absolute())).load()
    except DvcException:
        LOCK.replace(aside := Path(".dvc/tmp", f"{LOCK}.damaged"))
        print(f"{LOCK} was damaged, and is now {aside}. Finished stages come from DVC's cache.")


class Pipeline:
    """The workspace's DVC stages, in the order of `dvc repro`. Like DVC, it is not thread-safe."""

    def __init__(self, plan: Plan, is_custom: bool = False) -> None:
        self._repo = Repo(_wait_for_lock=True)
        with self._repo.lock:
            _repair_lock_files(self._repo)
            graph = get_active_graph(self._repo.index.graph)
            order = plan_repro(graph, collect_stages(self._repo, ["dvc.yaml"]))
            self._recorded = list(self._read_lock().get("stages", ()))
        if is_custom:
            graph.remove_nodes_from(
                [s for s in order if s.addressing.split("@")[0] in READS_PARAMS]
            )
        # Keeps the ordering, with few enough edges for Prefect to draw.
        graph = transitive_reduction(graph)
        self._found = {stage.addressing: stage for stage in order if stage in graph}
        self.stages = [_describe(stage, graph, plan) for stage in self._found.values()]
        require(self.stages, "dvc.yaml has no stages")

    @staticmethod
    def _read_lock() -> Any:
        return parse_yaml_for_update(LOCK.read_text("utf-8"), LOCK) if LOCK.exists() else {}

    def upstream(self, *names: str) -> set[str]:
        """Return these stages, and all stages that they depend on directly or indirectly."""
        found = set(names)
        for stage in reversed(self.stages):
            found.update(stage.after if stage.name in found else ())
        return found

    def is_current(self, name: str) -> bool:
        """Whether DVC would skip this stage. Ask only after the stages that it depends on have ended."""
        with self._repo.lock:
            try:
                return not self._found[name].changed()
            except DvcException:  # running the stage will report the error, or wait for a lock
                return False

    def reproduce(self, name: str) -> None:
        """`dvc repro --single-item NAME`, in this process."""
        self._repo.scm_context.quiet = True
        self._repo.reproduce(name, single_item=True)

    def order_lock(self) -> None:
        """Sort dvc.lock's new entries into the order of `dvc repro`. DVC adds them as stages finish."""
        with self._repo.lock:
            lock = self._read_lock()
            entries = lock.get("stages", {})
            names = dict.fromkeys([*self._recorded, *self._found, *entries])
            order = [name for name in names if name in entries]
            if order != list(entries):
                lock["stages"] = {name: entries[name] for name in order}
                with atomic(LOCK) as scratch:
                    dump_yaml(scratch, lock)

    def close(self) -> None:
        self._repo.close()
