"""R@K (Nikolaus et al. 2019), false alarms and net recall, for held-out pairs or rare concepts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captioning.benchmark.concepts import Pair, Target
from captioning.evaluation.estimates import Measure, mean_of_gaps, mean_of_ratios
from captioning.evaluation.panel import Panel

MOST_REFERENCES = 5  # the last row of the breakdown takes this many or more

type Mask = NDArray[np.bool_]


def recall(said: Mask, panel: Panel, targets: Sequence[Target], k: int) -> dict[str, Measure]:
    """`said` is [images, targets], for a system's top K. Every mean is over targets."""

    def share(images: Mask, columns: list[int] | slice) -> Measure:
        return mean_of_ratios(said[:, columns] & images[:, columns], images[:, columns])

    scored = np.arange(len(said))[:, None] < panel.scored
    present, absent = scored & (panel.matching > 0), scored & (panel.matching == 0)
    noun_only = panel.noun_only
    # A rare concept has no noun to guess from, so its recall is net of plain false alarms.
    control = np.where([isinstance(target, Pair) for target in targets], noun_only, absent)
    parts: dict[str, list[int] | slice] = {"": slice(None)}
    parts |= {f"/pair/{target.name}": [column] for column, target in enumerate(targets)}
    measures = {}
    for part, columns in parts.items():
        measures[f"R@{k}{part}"] = share(present, columns)
        measures[f"false_alarms@{k}{part}"] = share(absent, columns)
        measures[f"noun_false_alarms@{k}{part}"] = share(noun_only, columns)
        measures[f"net_recall@{k}{part}"] = mean_of_gaps(
            said[:, columns], present[:, columns], control[:, columns]
        )
    categories: dict[str, list[int]] = {}
    for column, target in enumerate(targets):
        if isinstance(target, Pair):
            categories.setdefault(target.category, []).append(column)
    for category, columns in sorted(categories.items()):
        measures[f"R@{k}/category/{category}"] = share(present, columns)
    for count in range(1, MOST_REFERENCES + 1):
        chosen = scored & (panel.matching.clip(max=MOST_REFERENCES) == count)
        measures[f"R@{k}/references/{count}"] = share(chosen, slice(None))
    return measures


def pair_counts(
    said: Mask, panel: Panel, targets: Sequence[Target]
) -> tuple[dict[str, dict[str, int]], dict[str, Any]]:
    """The `pairs` and the `details` of a system's scores."""
    images, hits = panel.present.sum(0), (panel.present & said[: panel.scored]).sum(0)
    pairs = {
        t.name: {"images": int(images[i]), "hits": int(hits[i])} for i, t in enumerate(targets)
    }
    nouns = zip(targets, panel.noun_only.sum(0).tolist(), strict=True)
    return pairs, {"noun_images": {t.name: count for t, count in nouns if isinstance(t, Pair)}}
