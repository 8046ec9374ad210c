"""The settings of the `evaluate` stage: which metrics to compute, and which tools they use."""

from dataclasses import dataclass, field
from typing import Literal

from captioning.base.errors import at_least, require
from captioning.evaluation.registry import RECALL, check_name, metric_class

USUAL = ("bleu", "meteor", "rouge", "cider", "graph", RECALL, "diversity")


@dataclass(frozen=True)
class EvaluateConfig:
    metrics: list[str] = field(default_factory=lambda: list(USUAL))  # or plug-ins, as module:Class
    top: int = 5
    corenlp: str | None = None
    # None: `benchmark` for the four published groups, and `prose` otherwise.
    matching: Literal["benchmark", "prose"] | None = None
    encoder: str | None = None  # a dual encoder for clipscore, in place of the paper's
    instances: list[str] = field(default_factory=list)  # COCO's instance files, for chair
    # Marks a pretrained part, by name, as open (trained on external text) or closed.
    declared: dict[str, Literal["open", "closed"]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        at_least(1, self, "top")
        require(self.metrics, "metrics must name at least one metric")
        for name in self.metrics:
            check_name(name)

    def needing(self, need: str) -> list[str]:
        """List the chosen metrics that have `need` among their `Metric.needs`."""
        return [
            name
            for name in self.metrics
            if need in (("parser",) if name == RECALL else metric_class(name).needs)
        ]

    def check_tools(self) -> None:
        """Check the metrics' tools early, so that a long run does not fail only at scoring."""
        from captioning.evaluation.java import java_version
        from captioning.evaluation.spice import prepare_spice

        if "spice" in self.metrics:
            prepare_spice(self.corenlp)
        elif names := self.needing("java"):
            java_version(f"scoring with {', '.join(names)}")
        for name in self.needing("instances"):
            require(self.instances, f"{name} needs COCO's instance files in evaluate.instances")
