"""The stages as DVC sees them. DVC's own interfaces are used here and in `stage.py` only."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro
from dvc.utils.serialize import dump_yaml, parse_yaml_for_update
from networkx import transitive_reduction

from captioning.base.errors import CaptioningError, require
from captioning.base.files import atomic

LOCK = Path("dvc.lock")


@dataclass(frozen=True)
class Stage:
    name: str
    after: tuple[str, ...]
    gpus: int
    pages: tuple[Path, ...]  # the Markdown files among its outputs
    long: bool = False  # it trains many models in turn, so it takes a slot before the others


def _find(params: Any, key: str) -> Any:
    for part in key.split("."):
        params = params.get(part) if isinstance(params, Mapping) else None
    return params


def _gpus(stage: Any, params: Any) -> int:
    """`meta.gpus` is a number, or a key of params.yaml that the stage's model may override."""
    wanted = _find(stage.meta, "gpus") or 0
    if isinstance(wanted, str):
        model = stage.addressing.rpartition("-")[2]
        wanted = _find(params, f"models.{model}.{wanted}") or _find(params, wanted) or 1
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


class Pipeline:
    """`stages` are in the order that `dvc repro` takes. For one thread only, as DVC is."""

    def __init__(self, params: Any) -> None:
        self._repo = Repo(_wait_for_lock=True)
        with self._repo.lock:
            graph = get_active_graph(self._repo.index.graph)
            plan = plan_repro(graph, collect_stages(self._repo, ["dvc.yaml"]))
            self._recorded = list(self._read_lock().get("stages", ()))
        graph = transitive_reduction(graph)  # the same order, and few enough edges to draw
        self._found = {stage.addressing: stage for stage in plan}
        self.stages = [
            Stage(
                name,
                tuple(earlier.addressing for earlier in graph.successors(stage)),
                _gpus(stage, params),
                tuple(Path(out.fs_path) for out in stage.outs if out.fs_path.endswith(".md")),
                bool(_find(stage.meta, "long")),
            )
            for name, stage in self._found.items()
        ]
        require(self.stages, "dvc.yaml has no stages")

    @staticmethod
    def _read_lock() -> Any:
        return parse_yaml_for_update(LOCK.read_text("utf-8"), LOCK) if LOCK.exists() else {}

    def upstream(self, *names: str) -> set[str]:
        """These stages and all that they wait for, but those that always run."""
        found = set(names)
        for stage in reversed(self.stages):
            found.update(stage.after if stage.name in found else ())
        return {name for name in found if not self._found[name].always_changed}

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
        self._repo.reproduce()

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
