"""The settings under a system's `plan` key."""

from dataclasses import dataclass

from captioning.base.errors import at_least, fraction


@dataclass(frozen=True)
class PlanConfig:
    plans: int = 4
    # The weight of a pair's own training count against its estimated count.
    pair_weight: float = 0.0
    least: float = 0.02  # a modifier with a lower probability is left out of a plan
    lead: bool = False  # put the first plan before the unplanned caption

    def __post_init__(self) -> None:
        at_least(1, self, "plans")
        fraction(self, "pair_weight", "least")
