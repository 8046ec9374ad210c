"""Turn a difference between two systems, with its interval, into a verdict."""

import math
from collections.abc import Iterable

from captioning.evaluation.estimates import Estimate
from captioning.reporting.markdown import in_points

NEGLIGIBLE = 0.005
TRADES = {
    1: "a trade-off: more recall, but more unsupported pairs",
    -1: "a trade-off: less recall, but fewer unsupported pairs",
}


def direction(difference: Estimate) -> int:
    """1 if the difference is a gain and -1 if a loss; 0 if its interval includes zero."""
    return -difference.sign if difference.lower_is_better else difference.sign


def is_negligible(difference: Estimate) -> bool:
    return max(map(abs, difference.interval)) < NEGLIGIBLE


def is_trade(recall: Estimate, costs: Iterable[Estimate | None]) -> bool:
    """Whether recall rises while pair precision or unattested pairs clearly worsen."""
    return recall.value > 0 and any(cost and direction(cost) < 0 for cost in costs)


def ruled_out(difference: Estimate) -> str:
    """Say how large an improvement the interval excludes. If lower is better, that is a fall."""
    low, high = difference.interval
    most = -low if difference.lower_is_better else high
    if math.isinf(most) or (difference.weight and most >= 1):
        return "too little evidence to rule anything out"
    change = "fall" if difference.lower_is_better else "gain"
    return f"a {change} over {in_points(most)} is ruled out"


def judged(
    difference: Estimate, gain: str, loss: str, costs: Iterable[Estimate | None] = ()
) -> str:
    """The verdict on a difference. `gain` and `loss` are the words for a clear result.

    When judging recall, pass the differences in pair precision and unattested pairs as `costs`.
    """
    if difference.is_nil:
        found = "the same"
    elif leader := direction(difference):
        paid = any(cost and direction(cost) == -leader for cost in costs)
        found = gain if leader > 0 else loss
        if paid:
            found = TRADES[leader]
    elif is_negligible(difference):
        found = "about the same"
    else:
        found = f"cannot tell: {ruled_out(difference)}"
    return f"{found}, for these weights" if difference.one_seed else found
