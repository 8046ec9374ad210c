"""The rows of a split's tables: its systems, their variants, and those trained elsewhere."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captioning.experiment.conditions import Condition
from captioning.experiment.external import external_on, external_runs
from captioning.experiment.openness import Declaration, declarations, openness, parts_of


@dataclass(frozen=True)
class PlannedRow:
    system: str
    conditions: list[Condition]  # one for each seed
    seen: bool

    @property
    def first(self) -> Condition:
        return self.conditions[0]

    @property
    def model(self) -> str:
        return self.first.systems[self.system][0]

    def captions(self, condition: Condition) -> Path:
        return condition.files.captions(self.model, self.system)

    def prototypes(self, condition: Condition) -> Path | None:
        """Those that its captions were written with, if its model reads any."""
        reads = condition.retriever(self.model)
        return condition.files.system_prototypes(self.model, self.system) if reads else None


def rows_of(params: Mapping[str, Any], conditions: Iterable[Condition]) -> dict[str, PlannedRow]:
    rows: dict[str, PlannedRow] = {}
    for condition in conditions:
        seen = bool(condition.variant and params["variants"][condition.variant].get("seen"))
        for system in condition.systems:
            row = rows.setdefault(condition.row(system), PlannedRow(system, [], seen))
            row.conditions.append(condition)
    return rows


def header(
    role: str, parts: list[Declaration], captions: Path | None = None, **more: Any
) -> dict[str, Any]:
    """What the stored scores say of a row."""
    nothing: dict[str, Any] = {"system": None, "model": None, "variant": None, "seeds": []}
    path = captions and captions.as_posix()
    return {"role": role, **nothing, **more, **openness(parts), "captions": path}


def _trained(name: str, row: PlannedRow) -> dict[str, Any]:
    parts = list(parts_of(row.first, row.system))
    if row.seen:
        parts.append(Declaration("trained on captions that the split holds out", "open"))
    about = {"system": row.system, "model": row.model, "variant": row.first.variant}
    seeds = [condition.matrix.seed for condition in row.conditions]
    runs = {
        f"{name}@{condition.matrix.seed}" if condition.further_seed else name: {
            "captions": row.captions(condition).as_posix(),
            "prototypes": (path := row.prototypes(condition)) and path.as_posix(),
        }
        for condition in row.conditions
    }
    role = "scale" if row.seen else "system"
    return {
        "header": header(role, parts, row.captions(row.first), **about, seeds=seeds),
        "runs": runs,
    }


def describe_rows(
    params: Mapping[str, Any], split: str, rows: Mapping[str, PlannedRow]
) -> dict[str, Any]:
    """For the `evaluate` stage: each row's header, and its files."""
    external = {}
    for name, entry in external_on(params, split).items():
        # A pretrained captioner has read captions. Of a results file we know what is declared.
        declared = declarations(params).get(name, "open" if entry.model else None)
        source = entry.command or f"the system that made {entry.results}"
        (seed, files), *further = external_runs(params, split, entry).items()
        seeds = [seed, *dict(further)] if entry.has_seeds else []
        paths = {name: files.external(name)} | {f"{name}@{n}": f.external(name) for n, f in further}
        part = Declaration(entry.model or source, declared)
        external[name] = {
            "header": header("outside", [part], paths[name], seeds=seeds),
            "runs": {key: path.as_posix() for key, path in paths.items()},
            "sampled": bool(entry.sample),
            "matching": entry.matching,
        }
    return {
        "trained": {name: _trained(name, row) for name, row in rows.items()},
        "external": external,
    }
