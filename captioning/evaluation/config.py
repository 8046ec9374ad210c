"""The settings of the `evaluate` stage: which metrics to compute, and which tools they use."""

from dataclasses import dataclass, field
from typing import Literal

from captioning.base.errors import at_least, require
from captioning.base.parts import Need
from captioning.evaluation.registry import RECALL, check_name, metric_class, needs_of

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

    def needing(self, need: Need) -> list[str]:
        """List the chosen metrics that declare `need`."""
        return [name for name, needs in needs_of(self.metrics).items() if need in needs]

    def programs(self) -> set[str]:
        return {p for name in self.metrics if name != RECALL for p in metric_class(name).programs}

    def prepare_tools(self) -> list[str]:
        """Fetch and check the metrics' tools before any long work starts. Returns their names."""
        for name in self.needing("instances"):
            require(self.instances, f"{name} needs COCO's instance files in evaluate.instances")
        kinds = (metric_class(name) for name in self.metrics if name != RECALL)
        return [tool for kind in kinds for tool in kind.prepare_tools(self)]
