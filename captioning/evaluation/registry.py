"""The metric names that `--metrics` and `evaluate.metrics` accept."""

from inspect import isabstract
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from captioning.base.errors import CaptioningError, suggestion
from captioning.base.plugins import is_plugin, plugin_class

if TYPE_CHECKING:
    from captioning.evaluation.metric import Metric

# The classes are imported on demand. Tables list the metrics in this order.
METRICS = {
    "bleu": "captioning.evaluation.overlap:Bleu",
    "meteor": "captioning.evaluation.overlap:Meteor",
    "rouge": "captioning.evaluation.overlap:RougeL",
    "cider": "captioning.evaluation.overlap:CiderD",
    "spice": "captioning.evaluation.spice:Spice",
    "graph": "captioning.evaluation.graphs:GraphF",
    "diversity": "captioning.evaluation.diversity:Diversity",
    "clipscore": "captioning.evaluation.picture_match:PictureMatch",
    "chair": "captioning.evaluation.chair:Chair",
}
RECALL = "recall"  # the benchmark's own scores, which need pairs and further images
NAMES = (*METRICS, RECALL)


def check_name(name: str) -> None:
    if name not in NAMES and not is_plugin(name):
        raise CaptioningError(f"{name!r} is not a metric{suggestion(name, NAMES)}")


def metric_class(name: str) -> "type[Metric]":
    from captioning.evaluation.metric import Metric

    check_name(name)
    found = plugin_class(name, "a metric") if is_plugin(name) else resolve_name(METRICS[name])
    if not issubclass(found, Metric) or isabstract(found):
        raise CaptioningError(
            f"the metric {name} must subclass captioning.Metric, and define score"
        )
    return found
