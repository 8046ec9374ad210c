"""Check that a data set is large enough to test held-out pairs, and estimate the size needed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from captioning.benchmark.concepts import PairOrRelation
from captioning.benchmark.proposals import Census, GroupRequirements, HeldOutGroup

# A report warns about any pair that has fewer than 20 test images.
ENOUGH = GroupRequirements(min_test=20, min_apart=20)
LEAST_PAIRS = 3  # with fewer, a result describes those words and not unseen pairs in general
RAREST = 4  # the smallest image count that is extrapolated to a larger data set
# The top pairs of a small sample are partly lucky, so the estimated size is raised by this factor.
MARGIN = 1.25


class PairSelection(NamedTuple):
    group: HeldOutGroup  # the best group found, which may have no pairs
    shortfall: str = ""  # if the data set is too small: why, and how many pictures are needed


def _pictures(census: Census, factor: float) -> str:
    count = 50 * math.ceil(len(census) * factor * MARGIN / 50)
    return f"About {count:,} pictures like these would do"


def choose_pairs(census: Census) -> PairSelection:
    """Choose a group of pairs. If too few pairs fit, estimate how many pictures would be enough.

    The estimate assumes that counts grow in proportion to the size of the data set.
    """

    def fitting(least: int) -> HeldOutGroup:
        groups = census.groups(replace(ENOUGH, min_test=least, min_apart=least))
        return groups[0] if groups else census.group([])

    group = strict = fitting(ENOUGH.min_test)
    if len(group.pairs) >= LEAST_PAIRS:
        return PairSelection(group)
    advice = f"It would take more than {len(census) * ENOUGH.min_test // RAREST:,} like these"
    for least in reversed(range(RAREST, ENOUGH.min_test)):
        if len((group := fitting(least)).pairs) >= LEAST_PAIRS:
            advice = _pictures(census, ENOUGH.min_test / least)
            break
    return PairSelection(
        group,
        f"{len(census):,} pictures are too few to tell anything. A test needs {LEAST_PAIRS} pairs, "
        f"each with {ENOUGH.min_test} test pictures, and each word in {ENOUGH.min_apart} training "
        f"pictures without the other. Pairs that meet this here: {len(strict.pairs)}. {advice}",
    )


def check_pairs(census: Census, pairs: Sequence[PairOrRelation]) -> PairSelection:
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
        return PairSelection(group)
    advice = "Choose other pairs" if math.isinf(factor) else _pictures(census, factor)
    return PairSelection(
        group,
        f"{len(census):,} pictures are too few to tell anything about these pairs: "
        f"{'; '.join(dict.fromkeys(faults))}. {advice}. The most frequent pairs have: "
        f"{census.commonest()}",
    )
