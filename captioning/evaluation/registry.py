"""The metric names that `--metrics` and `evaluate.metrics` accept."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from captioning.base.errors import CaptioningError, suggestion
from captioning.base.parts import Need, Registry
from captioning.base.plugins import is_plugin

if TYPE_CHECKING:
    from captioning.evaluation.metric import Metric

# Tables list the metrics in this order.
METRICS = Registry["Metric"](
    {
        "bleu": "captioning.evaluation.overlap:Bleu",
        "meteor": "captioning.evaluation.overlap:Meteor",
        "rouge": "captioning.evaluation.overlap:RougeL",
        "cider": "captioning.evaluation.overlap:CiderD",
        "spice": "captioning.evaluation.spice:Spice",
        "graph": "captioning.evaluation.graphs:GraphF",
        "diversity": "captioning.evaluation.diversity:Diversity",
        "clipscore": "captioning.evaluation.picture_match:PictureMatch",
        "chair": "captioning.evaluation.chair:Chair",
    },
    plugin_base="captioning.Metric",
)
# The benchmark's own scores. `Scorer` computes them itself, since they need the held-out pairs.
RECALL = "recall"
RECALL_NEEDS: tuple[Need, ...] = ("parser", "english")
NAMES = (*METRICS, RECALL)


def check_name(name: str) -> None:
    if name not in NAMES and not is_plugin(name):
        raise CaptioningError(f"{name!r} is not a metric{suggestion(name, NAMES)}")


def metric_class(name: str) -> "type[Metric]":
    return METRICS.find(name, "a metric")


def needs_of(names: Iterable[str]) -> dict[str, tuple[Need, ...]]:
    return {name: RECALL_NEEDS if name == RECALL else metric_class(name).needs for name in names}
