"""The settings under a system's `plan` key."""

from dataclasses import dataclass

from captioning.base.errors import at_least, fraction


@dataclass(frozen=True)
class PlanConfig:
    plans: int = 4
    pair_weight: float = 0.0  # of a pair's own count in training, against its two words' counts
    least: float = 0.02  # a binding's share, below which a plan leaves it out
    lead: bool = False  # put the first plan before the unplanned caption

    def __post_init__(self) -> None:
        at_least(1, self, "plans")
        fraction(self, "pair_weight", "least")
