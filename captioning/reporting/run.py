"""All that a report says, gathered from a finished run's artifacts."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open

from captioning.benchmark.split import Split
from captioning.benchmark.splitting import KINDS
from captioning.evaluation.estimates import Estimate, average
from captioning.evaluation.scores import Scores, read_scores
from captioning.experiment.matrix import Matrix
from captioning.store.artifacts import (
    HEADER_KEY,
    Header,
    check_header,
    damaged,
    read_header,
    read_table,
    reading,
)
from captioning.store.layout import SplitFiles
from captioning.systems.config import SystemConfig


def _checkpoint(path: Path) -> Header:
    try:
        with reading(path), safe_open(path, "numpy") as file:
            return check_header(file.metadata()[HEADER_KEY], "captioner", path)
    except SafetensorError as error:
        raise damaged(path, error) from None


@dataclass(frozen=True)
class SplitRun:
    name: str
    split: Split
    words: int
    entities: Header
    systems: dict[str, tuple[str, SystemConfig]]  # each with its model's name
    models: dict[str, Header]
    self_critical: dict[str, Header]
    scores: dict[str, Scores]
    scoring: Header

    @classmethod
    def read(cls, name: str, matrix: Matrix) -> Self:
        files, systems = SplitFiles(name), matrix.on(name)
        models = dict.fromkeys(model for model, _ in systems.values())
        return cls(
            name,
            Split.read(files.split),
            len(read_table(files.vocabulary, "vocabulary")[0]),
            read_header(files.entities / "entities.parquet", "entities"),
            systems,
            {model: _checkpoint(files.checkpoint(model)) for model in models},
            {
                model: _checkpoint(files.checkpoint(model, self_critical=True))
                for model in models
                if matrix.is_self_critical(name, model)
            },
            *read_scores(files.scores),
        )

    @property
    def kind(self) -> str:
        return str(self.split.made_by["kind"])


def pooled(groups: list[Scores], categories: dict[str, str]) -> Scores:
    """The mean over groups; for recall and false alarms, over all their pairs alike."""

    def weight(scores: Scores, name: str) -> int:
        metric, *breakdown = name.split("/")
        pairs = [pair for pair in scores.pairs if f"{metric}/pair/{pair}" in scores.estimates]
        if breakdown[:1] == ["category"]:
            return Counter(map(categories.get, pairs))[breakdown[1]]
        return 1 if breakdown else max(len(pairs), 1)

    estimates = {}
    for name in dict.fromkeys(name for scores in groups for name in scores.estimates):
        having = [scores for scores in groups if name in scores.estimates]
        estimates[name] = average(
            [s.estimates[name] for s in having], [weight(s, name) for s in having]
        )
    pairs = {name: counts for scores in groups for name, counts in scores.pairs.items()}
    return Scores(sum(scores.images for scores in groups), estimates, pairs)


@dataclass(frozen=True)
class Run:
    params: dict[str, Any]
    matrix: Matrix
    splits: list[SplitRun]  # those on which some system runs
    results: dict[str, dict[str, Scores]]  # by kind of split, then by system

    @classmethod
    def read(cls, params: dict[str, Any]) -> Self:
        matrix = Matrix(params)
        splits = [SplitRun.read(name, matrix) for name in params["splits"] if matrix.on(name)]
        categories = {k: v for run in splits for k, v in run.scoring["categories"].items()}
        results = {}
        for kind in KINDS:
            if groups := [run.scores for run in splits if run.kind == kind]:
                results[kind] = {n: pooled([g[n] for g in groups], categories) for n in groups[0]}
        return cls(params, matrix, splits, results)

    def first(self, kind: str) -> SplitRun | None:
        """Splits of one kind have the same systems."""
        return next((split for split in self.splits if split.kind == kind), None)

    def systems(self, kind: str) -> dict[str, tuple[str, SystemConfig]]:
        split = self.first(kind)
        return split.systems if split else {}

    def estimate(self, kind: str, system: str, metric: str) -> Estimate | None:
        scores = self.results.get(kind, {}).get(system)
        return scores.estimates.get(self.metric(metric)) if scores else None

    def metric(self, name: str) -> str:
        """`R` is recall at this run's K, and `graph` whichever scene-graph F-score it has."""
        scored = self.splits[0].scores.values()
        graph = "SPICE" if any("SPICE" in scores.estimates for scores in scored) else "GraphF"
        if name.startswith("graph"):
            return graph + name.removeprefix("graph")
        return self.recall + name[1:] if name.split("/")[0] == "R" else name

    @property
    def dataset(self) -> str:
        return str(self.params["prepare"]["dataset"])

    @property
    def part(self) -> str:
        return str(self.splits[0].scoring["part"])

    @property
    def recall(self) -> str:
        return f"R@{self.splits[0].scoring['top']}"

    @property
    def false_alarms(self) -> str:
        return f"false_alarms@{self.splits[0].scoring['top']}"
