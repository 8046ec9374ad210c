"""Do an image's prototypes mention the concepts that it shows? RAC's tables 5 and 6."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from captioning.benchmark.concepts import Pair, Relation, Target, word_set
from captioning.evaluation.measures import Measure, share

# The `diagnose` stage stores a control's scores as ROW@both_words, beside ROW@retrieved.
RETRIEVED, BOTH_WORDS = "retrieved", "both_words"


def concept_hits(
    prototypes: Sequence[Sequence[str]], present: NDArray[np.bool_], targets: Sequence[Target]
) -> dict[str, Measure]:
    """Among the images that show a target, measure how often their prototypes contain its words.

    There are rates for the noun, for the modifier, and for both. This is a word search, so the
    words need not form a pair. A relation's predicate counts as its modifier, and its noun is found
    only if both nouns are. `prototypes` has each image's prototype captions, and `present` is a mask
    [images, targets].
    """
    said = [set().union(*map(word_set, texts)) for texts in prototypes]
    pairs = {column: t for column, t in enumerate(targets) if isinstance(t, Pair)}
    relations = {column: t for column, t in enumerate(targets) if isinstance(t, Relation)}
    parts: dict[str, dict[int, list[Target]]] = {
        "all": {column: [target] for column, target in enumerate(targets)},
        "noun": {column: [pair.noun] for column, pair in pairs.items()},
        "other": {column: [pair.other] for column, pair in pairs.items()},
        "verb": {c: [pair.other] for c, pair in pairs.items() if pair.other.pos == "VERB"},
        "adjective": {c: [pair.other] for c, pair in pairs.items() if pair.other.pos == "ADJ"},
    }
    for column, relation in relations.items():
        parts["noun"][column] = [relation.subject, relation.object]
        parts["other"][column] = [relation.predicate]
    measures = {}
    for part, wanted in parts.items():
        there = present[:, list(wanted)]
        hit = there & np.array(
            [[all(t.may_be_in(words) for t in own) for own in wanted.values()] for words in said],
            bool,
        )
        if wanted:
            measures[f"hits/{part}"] = share(hit, there)
        for place, column in enumerate(wanted if part in ("all", "noun", "other") else ()):
            measures[f"hits/{part}/{targets[column].name}"] = share(hit[:, place], there[:, place])
    return measures
