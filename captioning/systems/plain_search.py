"""The usual search: the model's own beam, perhaps against the caption prior."""

from captioning.decoding.beam import BeamSearch, WeightedPrior
from captioning.systems.config import SystemConfig
from captioning.systems.parts import Parts


def plain_search(parts: Parts, config: SystemConfig) -> BeamSearch:
    against = WeightedPrior(parts.prior, config.prior_weight) if config.prior_weight else None
    return BeamSearch(parts.model, prior=against, rules=parts.rules)
