"""The stages as DVC sees them. DVC's own interfaces are used here and in `stage.py` only."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro
from dvc.utils.serialize import dump_yaml, parse_yaml_for_update
from networkx import transitive_reduction

from captioning.base.errors import CaptioningError, require
from captioning.base.files import atomic
from captioning.experiment.plan import Plan
from captioning.store.layout import LOCK

IN_USE = Path(".dvc/tmp/rwlock")
READS_PARAMS = ("plan", "inputs", "settings")  # the stages that a run with its own settings skips


@dataclass(frozen=True)
class Stage:
    name: str
    after: tuple[str, ...]
    gpus: int
    pages: tuple[Path, ...]  # the Markdown files among its outputs


def _find(params: Any, key: str) -> Any:
    for part in key.split("."):
        params = params.get(part) if isinstance(params, Mapping) else None
    return params


def _gpus(stage: Any, plan: Plan) -> int:
    """`meta.gpus` is a number, or a key of the stage's own settings."""
    wanted = _find(stage.meta, "gpus") or 0
    if isinstance(wanted, str):
        planned = plan.stages.get(stage.addressing)
        wanted = _find(planned.settings if planned else plan.params, wanted) or 1
    return wanted if isinstance(wanted, int) else 1  # the `settings` stage names a wrong value


def search_path() -> str:
    """A PATH on which a stage's `python` is this one."""
    return os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


@contextmanager
def dvc_errors() -> Iterator[None]:
    try:
        yield
    except DvcException as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise CaptioningError(f"{error}{cause}") from None


def _mend(repo: Any) -> None:
    """DVC rewrites two files in place, so a kill at that moment cuts them, and it then refuses them.

    Without dvc.lock, DVC takes the finished stages from its run cache.
    """
    try:
        json.loads(IN_USE.read_bytes() if IN_USE.exists() else "{}")
    except ValueError:
        IN_USE.unlink()
    try:
        Lockfile(repo, str(LOCK.absolute())).load()
    except DvcException:
        LOCK.replace(aside := Path(".dvc/tmp", f"{LOCK}.damaged"))
        print(f"{LOCK} was damaged, and is now {aside}. Finished stages come from DVC's cache.")


class Pipeline:
    """`stages` are in the order that `dvc repro` takes. For one thread only, as DVC is."""

    def __init__(self, plan: Plan, is_custom: bool = False) -> None:
        self._repo = Repo(_wait_for_lock=True)
        with self._repo.lock:
            _mend(self._repo)
            graph = get_active_graph(self._repo.index.graph)
            order = plan_repro(graph, collect_stages(self._repo, ["dvc.yaml"]))
            self._recorded = list(self._read_lock().get("stages", ()))
        if is_custom:
            graph.remove_nodes_from(
                [s for s in order if s.addressing.split("@")[0] in READS_PARAMS]
            )
        graph = transitive_reduction(graph)  # the same order, and few enough edges to draw
        self._found = {stage.addressing: stage for stage in order if stage in graph}
        self.stages = [
            Stage(
                name,
                tuple(earlier.addressing for earlier in graph.successors(stage)),
                _gpus(stage, plan),
                tuple(Path(out.fs_path) for out in stage.outs if out.fs_path.endswith(".md")),
            )
            for name, stage in self._found.items()
        ]
        require(self.stages, "dvc.yaml has no stages")

    @staticmethod
    def _read_lock() -> Any:
        return parse_yaml_for_update(LOCK.read_text("utf-8"), LOCK) if LOCK.exists() else {}

    def upstream(self, *names: str) -> set[str]:
        """These stages and all that they wait for."""
        found = set(names)
        for stage in reversed(self.stages):
            found.update(stage.after if stage.name in found else ())
        return found

    def is_current(self, name: str) -> bool:
        """Ask once the stages before it have ended. It saves starting DVC to be told the same."""
        with self._repo.lock:
            try:
                return not self._found[name].changed()
            except DvcException:  # running the stage reports it, or waits for it to pass
                return False

    def reproduce(self) -> None:
        """`dvc repro`, in this process."""
        self._repo.scm_context.quiet = True
        self._repo.reproduce(list(self._found), single_item=True)

    def order_lock(self) -> None:
        """DVC adds an entry as its stage ends. Put new ones where `dvc repro` would have."""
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
