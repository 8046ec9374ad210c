"""Whether a data set is large enough to tell anything about held-out pairs, and what would be."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from captioning.benchmark.concepts import Pair
from captioning.benchmark.proposals import Census, Group, Wanted

# Below 20 test images a pair, a report warns that they are too few.
ENOUGH = Wanted(min_test=20, min_apart=20)
LEAST_PAIRS = 3  # with fewer, a result is about those words, not about unseen pairs
RAREST = 4  # images of a word or a pair, from which its count in a larger data set is guessed
# The commonest pairs of a small sample are so partly by luck, which more pictures do not repeat.
MARGIN = 1.25


class Choice(NamedTuple):
    group: Group  # the best that there is, which may have no pair
    shortfall: str = ""  # if that is too little: why, and how many pictures would do


def _pictures(census: Census, factor: float) -> str:
    count = 50 * math.ceil(len(census) * factor * MARGIN / 50)
    return f"About {count:,} pictures like these would do"


def choose_pairs(census: Census) -> Choice:
    """A data set N times as large would meet the thresholds if this one meets an Nth of each."""

    def fitting(least: int) -> Group:
        groups = census.groups(replace(ENOUGH, min_test=least, min_apart=least))
        return groups[0] if groups else census.group([])

    group = strict = fitting(ENOUGH.min_test)
    if len(group.pairs) >= LEAST_PAIRS:
        return Choice(group)
    advice = f"It would take more than {len(census) * ENOUGH.min_test // RAREST:,} like these"
    for least in reversed(range(RAREST, ENOUGH.min_test)):
        if len((group := fitting(least)).pairs) >= LEAST_PAIRS:
            advice = _pictures(census, ENOUGH.min_test / least)
            break
    return Choice(
        group,
        f"{len(census):,} pictures are too few to tell anything. That takes {LEAST_PAIRS} pairs, each "
        f"with {ENOUGH.min_test} test pictures, and each word in {ENOUGH.min_apart} training pictures "
        f"without the other. Here {len(strict.pairs)} can be held out so. {advice}",
    )


def check_pairs(census: Census, pairs: Sequence[Pair]) -> Choice:
    group, faults, factor = census.group(pairs), [], 1.0
    for found in group.pairs:
        counts = [
            (f"{found.pair.name} has {found.test} test pictures", found.test, ENOUGH.min_test)
        ]
        counts += [
            (f"{word} is left in {count} training pictures", count, ENOUGH.min_apart)
            for word, count in found.apart.items()
        ]
        for text, count, needed in counts:
            if count < needed:
                faults.append(f"{text} and needs {needed}")
                factor = max(factor, needed / count if count else math.inf)
    if not faults:
        return Choice(group)
    advice = "Choose other pairs" if math.isinf(factor) else _pictures(census, factor)
    return Choice(
        group,
        f"{len(census):,} pictures are too few to tell anything about these pairs: "
        f"{'; '.join(dict.fromkeys(faults))}. {advice}. The most frequent pairs have: "
        f"{census.commonest()}",
    )
