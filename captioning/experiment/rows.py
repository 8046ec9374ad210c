"""The rows of a split's tables: its systems, their variants, and whether each is open or closed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captioning.batches.chosen import read_prototypes
from captioning.experiment.matrix import Matrix
from captioning.experiment.variants import Rerun, reruns, variants_of
from captioning.store.layout import SplitFiles

WITH_TEXT = ("clip", "siglip")  # in the name of a backbone that was trained beside a text encoder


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
        because = list(open_parts(first.matrix, first.split, self.system))
        because += ["trained on captions that the split holds out"] * self.seen
        return {
            "role": "scale" if self.seen else "system",
            "system": self.system,
            "model": self.model,
            "variant": first.variant,
            "seeds": [run.matrix.seed for run in self.runs],
            "open": bool(because),
            "open_because": because,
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


def _with_text(name: str) -> bool:
    return any(part in name.lower() for part in WITH_TEXT)


def _embedder(embed: Mapping[str, Any]) -> str | None:
    """Its name, if it was trained on text."""
    own = embed.get(embed["backend"], {})
    if embed["backend"] == "hub":
        return own["backbone"] if _with_text(own.get("backbone", "")) else None
    return str(own.get("model", embed["backend"]))


def open_parts(matrix: Matrix, split: str, name: str) -> Iterator[str]:
    """The system's parts that were trained on text from outside the split, or may have been."""
    (model, system), regions = matrix.on(split)[name], matrix.params["regions"]
    grid, entry = regions.get("grid", {}), matrix.models[model]
    if regions["backend"] == "imported":
        yield "imported features"
    elif regions["backend"] == "grid" and (
        grid.get("dual") or _with_text(grid.get("backbone", ""))
    ):
        yield f"features from {grid['backbone']}"
    retrievers = {matrix.values("prototypes", model, of)["retriever"] for of in (None, name)}
    chosen = SplitFiles(split).prototypes(model)
    uses = {
        "prototypes": "embed" in retrievers and read_prototypes(chosen) is not None,
        "re-ranking": system.rerank == "embed",
        "evidence": system.edit and matrix.reads_text and "text" not in system.edit.without,
    }
    if encoder := _embedder(matrix.params["embed"]):
        yield from (f"{part} by {encoder}" for part, used in uses.items() if used)
    vectors = entry.options.get("vectors", "learned")
    if vectors != "learned":
        yield f"word vectors from {vectors}"
