"""R@K (Nikolaus et al. 2019), false alarms and net recall, for pairs, relations or rare concepts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from captioning.benchmark.concepts import Concept, Pair, Relation, Target
from captioning.benchmark.matching import Captions, Matcher
from captioning.evaluation.causes import MODIFIER, NOUN, of_pair
from captioning.evaluation.measures import Measure, largest_share, net_share, share
from captioning.evaluation.panel import Mask, Panel

MOST_REFERENCES = 5  # the last row of the breakdown counts this many references or more


def recall(said: Mask, panel: Panel, targets: Sequence[Target], k: int) -> dict[str, Measure]:
    """`said` [images, targets] marks the targets in a system's top K captions. Means are over targets."""

    def among(images: Mask, columns: list[int] | slice, alarm: bool = False) -> Measure:
        return share(said[:, columns] & images[:, columns], images[:, columns], alarm)

    scored = np.arange(len(said))[:, None] < panel.scored
    present = scored & (panel.matching > 0)
    absent = scored & (panel.matching == 0) & panel.in_plain_sample
    noun_only, modifier_only, object_modifier_only = panel.controls
    is_relation = np.array([isinstance(target, Relation) for target in targets])
    # A rare concept has no noun or modifier controls, so its plain false alarms are subtracted.
    control = np.where([isinstance(target, Concept) for target in targets], absent, noun_only)
    parts: dict[str, list[int] | slice] = {"": slice(None)}
    parts |= {f"/pair/{target.name}": [column] for column, target in enumerate(targets)}
    measures = {}
    for part, columns in parts.items():
        measures[f"R@{k}{part}"] = among(present, columns)
        for kind, images in (("", absent), ("noun_", noun_only), ("modifier_", modifier_only)):
            measures[f"{kind}false_alarms@{k}{part}"] = among(images, columns, alarm=True)
        modifiers = [modifier_only[:, columns]]
        if is_relation[columns].any():
            # A system may guess either noun from the rest. One pooled rate would hide half of that.
            modifiers.append(object_modifier_only[:, columns])
            measures[f"modifier_false_alarms@{k}{part}"] = largest_share(
                said[:, columns], *modifiers
            )
        measures[f"net_recall@{k}{part}"] = net_share(
            said[:, columns], present[:, columns], control[:, columns], *modifiers
        )
    categories: dict[str, list[int]] = {}
    for column, target in enumerate(targets):
        if not isinstance(target, Concept):
            categories.setdefault(target.category, []).append(column)
    for category, columns in sorted(categories.items()):
        measures[f"R@{k}/category/{category}"] = among(present, columns)
    for count in range(1, MOST_REFERENCES + 1):
        chosen = scored & (panel.matching.clip(max=MOST_REFERENCES) == count)
        measures[f"R@{k}/references/{count}"] = among(chosen, slice(None))
    return measures


def word_recall(best: Captions, panel: Panel, matcher: Matcher) -> dict[str, Measure]:
    """The net recall of each pair's noun, and of its modifier on images without the noun.

    This is a word search in `best`, which has each image's first caption. False alarms are counted
    on the images that lack the word. For the modifier, those are images without the noun too, if
    there are any: people call many a dog brown that no other reference does.
    """
    has_noun, has_modifier = panel.parts.noun > 0, panel.modifiers > 0
    neither = ~has_noun & ~has_modifier
    control = np.where(neither.any(0), neither, ~has_modifier)
    masks = {
        NOUN: (matcher.nouns(best) > 0, has_noun, ~has_noun),
        MODIFIER: (matcher.modifiers(best) > 0, has_modifier & ~has_noun, control),
    }
    return {
        of_pair(name, pair): net_share(*(mask[:, [column]] for mask in own))
        for name, own in masks.items()
        for column, pair in enumerate(matcher.targets)
        if isinstance(pair, Pair)
    }


def pair_counts(
    said: Mask, panel: Panel, targets: Sequence[Target]
) -> tuple[dict[str, dict[str, int]], dict[str, Any]]:
    """Count each target's test images, hits and control images, for `Scores.pairs` and `.details`."""
    images, hits = panel.present.sum(0), (panel.present & said[: panel.scored]).sum(0)
    pairs = {
        t.name: {"images": int(images[i]), "hits": int(hits[i])} for i, t in enumerate(targets)
    }
    details = {
        key: {
            t.name: n
            for t, n in zip(targets, mask.sum(0).tolist(), strict=True)
            if not isinstance(t, Concept)
        }
        for key, mask in (
            ("noun_images", panel.noun_only),
            ("modifier_images", panel.modifier_only),
        )
    }
    return pairs, details
