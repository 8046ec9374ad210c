"""All that a report says, gathered from a finished run's artifacts."""

from dataclasses import dataclass
from typing import Any, Self

from safetensors import safe_open

from captioning.artifacts import HEADER_KEY, Header, check_header, read_header, read_table
from captioning.data.split import Split
from captioning.errors import at_least
from captioning.evaluation.estimates import average
from captioning.evaluation.scores import Scores, read_scores
from captioning.layout import SplitFiles
from captioning.models.entry import ModelConfig, SystemConfig
from captioning.settings import load_settings

KINDS = ("standard", "common", "rare")


@dataclass(frozen=True)
class ReportConfig:
    gallery: int = 8  # images from each split

    def __post_init__(self) -> None:
        at_least(0, self, "gallery")


@dataclass(frozen=True)
class SplitRun:
    name: str
    split: Split
    words: int
    entities: Header
    models: dict[str, Header]
    scores: dict[str, Scores]
    scoring: Header

    @classmethod
    def read(cls, name: str, models: list[str]) -> Self:
        files, headers = SplitFiles(name), {}
        for model in models:
            path = files.checkpoint(model)
            with safe_open(path, "numpy") as file:
                headers[model] = check_header(file.metadata()[HEADER_KEY], "captioner", path)
        return cls(
            name,
            Split.read(files.split),
            len(read_table(files.vocabulary, "vocabulary")[0]),
            read_header(files.entities / "entities.parquet", "entities"),
            headers,
            *read_scores(files.scores),
        )


def _pooled(groups: list[Scores]) -> Scores:
    """The mean over groups. A group counts in the mean of a breakdown's row only if it has it."""
    names = dict.fromkeys(name for scores in groups for name in scores.estimates)
    estimates = {n: average([s.estimates[n] for s in groups if n in s.estimates]) for n in names}
    pairs = {name: counts for scores in groups for name, counts in scores.pairs.items()}
    return Scores(sum(scores.images for scores in groups), estimates, pairs)


@dataclass(frozen=True)
class Run:
    params: dict[str, Any]
    models: dict[str, ModelConfig]
    splits: list[SplitRun]
    results: dict[str, dict[str, Scores]]  # by kind of split, then by system

    @classmethod
    def read(cls, params: dict[str, Any]) -> Self:
        models = load_settings(dict[str, ModelConfig], params["models"], "models")
        splits = [SplitRun.read(name, list(models)) for name in params["splits"]]
        results = {}
        for kind in KINDS:
            if groups := [run.scores for run in splits if run.split.made_by["kind"] == kind]:
                results[kind] = {name: _pooled([g[name] for g in groups]) for name in groups[0]}
        return cls(params, models, splits, results)

    @property
    def systems(self) -> dict[str, tuple[str, SystemConfig]]:
        """Each system's model and settings. The first is the baseline."""
        return {
            name: (model, system)
            for model, entry in self.models.items()
            for name, system in entry.systems.items()
        }

    @property
    def part(self) -> str:
        return str(self.splits[0].scoring["part"])

    @property
    def recall(self) -> str:
        return f"R@{self.splits[0].scoring['top']}"

    @property
    def false_alarms(self) -> str:
        return f"false_alarms@{self.splits[0].scoring['top']}"
