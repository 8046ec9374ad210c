"""The settings under a system's `plan` key."""

from dataclasses import dataclass

from captioning.base.errors import at_least, fraction


@dataclass(frozen=True)
class PlanConfig:
    plans: int = 4  # how many planned captions each image gets
    # How far a pair's prior uses its own training count (1) or the count estimated from other nouns
    # (0).
    pair_weight: float = 0.0
    least: float = 0.02  # a modifier with a lower probability is left out of a plan
    lead: bool = False  # put the first plan before the unplanned caption

    def __post_init__(self) -> None:
        at_least(1, self, "plans")
        fraction(self, "pair_weight", "least")
