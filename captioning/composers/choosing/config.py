"""The settings of the search `mbr`, under a system's `options` key."""

from dataclasses import dataclass

from captioning.base.errors import at_least, fraction, require

MOST_SAMPLES = 1000  # the work of choosing grows with the square of their number


@dataclass(frozen=True)
class MbrConfig:
    samples: int = 64
    epsilon: float = 0.02  # a word with a lower probability is never sampled
    pair_weight: float = 1.5
    pair_cost: float = 0.15  # the probability above which a pair is worth saying
    evidence: float = (
        0.7  # the evidence model's part in a pair's probability; the rest is the samples'
    )
    likelihood_weight: float = 0.04
    novelty_cost: float = 0.3  # for each trigram whose pattern is not in the training captions

    def __post_init__(self) -> None:
        require(
            isinstance(self.samples, int) and 2 <= self.samples <= MOST_SAMPLES,
            f"samples must be from 2 to {MOST_SAMPLES:,}, not {self.samples!r}",
        )
        fraction(self, "epsilon", "pair_cost", "evidence")
        at_least(0, self, "pair_weight", "likelihood_weight", "novelty_cost")
