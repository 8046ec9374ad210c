"""Which metrics to compute, and what they need."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from captioning.base.errors import at_least, require
from captioning.evaluation.java import java_version
from captioning.evaluation.spice import prepare_spice

Metric = Literal["bleu", "meteor", "rouge", "cider", "spice", "graph", "recall", "diversity"]
METRICS: tuple[Metric, ...] = get_args(Metric)
TOKENIZED = {"bleu", "meteor", "rouge", "cider", "spice"}


@dataclass(frozen=True)
class EvaluateConfig:
    metrics: list[Metric] = field(default_factory=lambda: [m for m in METRICS if m != "spice"])
    top: int = 5
    corenlp: str | None = None
    matching: Literal["benchmark", "prose"] = "benchmark"  # for systems' captions, not references

    def __post_init__(self) -> None:
        at_least(1, self, "top")
        require(self.metrics, "metrics must name at least one metric")

    def check_tools(self) -> None:
        if "spice" in self.metrics:
            prepare_spice(self.corenlp)
        elif needing := sorted(TOKENIZED.intersection(self.metrics)):
            java_version(f"scoring with {', '.join(needing)}")
