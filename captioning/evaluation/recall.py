"""R@K and false alarms for held-out pairs or rare concepts (Nikolaus et al. 2019)."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from captioning.benchmark.concepts import Pair, Target
from captioning.evaluation.estimates import Measure, mean_of_ratios
from captioning.language.tokens import pieces
from captioning.language.tree import Parse

MOST_REFERENCES = 5  # the last row of the breakdown takes this many or more


def count_saying(
    images: Sequence[Sequence[str]],
    targets: Sequence[Target],
    parse: Callable[[Iterable[str]], Mapping[str, Parse]],
) -> NDArray[np.int64]:
    """[images, targets]: how many of the image's captions say the target."""
    possible = {}
    for text in dict.fromkeys(text for captions in images for text in captions):
        words = {piece for piece, _ in pieces(text)}
        possible[text] = [i for i, target in enumerate(targets) if target.may_be_in(words)]
    parses = parse(text for text, found in possible.items() if found)
    counts = np.zeros((len(images), len(targets)), np.int64)
    for row, captions in zip(counts, images, strict=True):
        for text in captions:
            row[[i for i in possible[text] if targets[i].is_in(parses[text])]] += 1
    return counts


def recall(
    said: NDArray[np.int64], matching: NDArray[np.int64], targets: Sequence[Target], k: int
) -> dict[str, Measure]:
    """From the counts in a system's top K and in the references. Every mean is over targets."""

    def share(images: NDArray[np.bool_], columns: list[int] | slice = slice(None)) -> Measure:
        return mean_of_ratios(((said > 0) & images)[:, columns], images[:, columns])

    present = matching > 0
    measures = {f"R@{k}": share(present), f"false_alarms@{k}": share(~present)}
    categories: dict[str, list[int]] = {}
    for column, target in enumerate(targets):
        measures[f"R@{k}/pair/{target.name}"] = share(present, [column])
        measures[f"false_alarms@{k}/pair/{target.name}"] = share(~present, [column])
        if isinstance(target, Pair):
            categories.setdefault(target.category, []).append(column)
    for category, columns in sorted(categories.items()):
        measures[f"R@{k}/category/{category}"] = share(present, columns)
    for count in range(1, MOST_REFERENCES + 1):
        measures[f"R@{k}/references/{count}"] = share(matching.clip(max=MOST_REFERENCES) == count)
    return measures
