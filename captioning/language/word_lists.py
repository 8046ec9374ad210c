"""CNM's six word lists. The paper does not publish them, so they come from the training captions."""

from collections.abc import Container
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from captioning.language import lexicon
from captioning.store.artifacts import read_table

SPATIAL = lexicon.word_list(
    "above across against along alongside around atop behind below beneath beside between bottom "
    "down front inside left middle near next off on onto outside over right through top toward "
    "towards under underneath up"
)
CLOSED = {
    "colour": lexicon.COLOURS,
    "count": lexicon.NUMBERS,
    "size": lexicon.SIZES,
    "spatial": SPATIAL,
}
OPEN = {"VERB": "semantic", "NOUN": "object", "PROPN": "object"}
ATTRIBUTES = (*CLOSED, "semantic")


def word_lists(
    parses: Path, rows: NDArray[np.integer], known: Container[str]
) -> dict[str, list[str]]:
    """Sort the `known` words of the captions in `rows` into the lists, most frequent first.

    A word goes into at most one list. Outside the fixed lists in CLOSED, its most frequent tag
    decides: nouns go into "object", and verbs into "semantic".
    """
    trees = (
        read_table(parses / "trees.parquet", "trees")[0].select(["text", "pos", "lemma"]).take(rows)
    )
    tokens = pa.table({name: pc.list_flatten(trees[name]) for name in trees.column_names})
    counted = tokens.group_by(["text", "pos", "lemma"]).aggregate([([], "count_all")])
    order = [
        ("count_all", "descending"),
        *((name, "ascending") for name in ("text", "pos", "lemma")),
    ]
    lists: dict[str, list[str]] = {name: [] for name in ("object", *ATTRIBUTES)}
    seen = set()
    for row in counted.sort_by(order).to_pylist():
        word = row["text"]
        if word in known and word not in seen:
            seen.add(word)
            otherwise = None if row["lemma"] in ("be", "have") else OPEN.get(row["pos"])
            if name := next((name for name in CLOSED if word in CLOSED[name]), otherwise):
                lists[name].append(word)
    return lists
