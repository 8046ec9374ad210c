"""The rows of a split's tables: its systems, their variants, and whether each is open or closed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captioning.experiment.matrix import Matrix
from captioning.experiment.openness import Part, openness, parts_of
from captioning.experiment.variants import Rerun, reruns, variants_of
from captioning.store.layout import SplitFiles


@dataclass(frozen=True)
class Row:
    system: str
    runs: list[Rerun]  # one for each seed
    seen: bool

    @property
    def model(self) -> str:
        return self.runs[0].matrix.on(self.runs[0].split)[self.system][0]

    def captions(self, run: Rerun) -> Path:
        return SplitFiles(run.split).captions(self.model, self.system)

    def header(self) -> dict[str, Any]:
        first = self.runs[0]
        parts = list(parts_of(first.matrix, first.split, self.system))
        if self.seen:
            parts.append(Part("trained on captions that the split holds out", "open"))
        return {
            "role": "scale" if self.seen else "system",
            "system": self.system,
            "model": self.model,
            "variant": first.variant,
            "seeds": [run.matrix.seed for run in self.runs],
            **openness(parts),
            "captions": self.captions(first).as_posix(),
        }


def rows_on(params: Mapping[str, Any], split: str) -> dict[str, Row]:
    variants = variants_of(params)
    rows: dict[str, Row] = {}
    for run in (Rerun(split, Matrix(params), None, False), *reruns(params, split)):
        seen = run.variant is not None and variants[run.variant].seen
        for system in run.matrix.on(run.split):
            rows.setdefault(run.row(system), Row(system, [], seen)).runs.append(run)
    return rows
