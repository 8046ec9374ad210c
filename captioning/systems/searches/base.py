"""The base class of the parts that a system's `search` names."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from captioning.base.parts import OPTIONS, ConfiguredPart
from captioning.base.settings import load_settings

if TYPE_CHECKING:
    from captioning.decoding.beam import BeamSearch
    from captioning.decoding.decode import Search
    from captioning.systems.components import Components
    from captioning.systems.config import SystemConfig


class SearchMethod(ConfiguredPart[Any]):
    """A way to find a model's captions. `Options` is filled from the system's `options` key."""

    # A key of the system, other than `options`, that holds the settings. Giving it selects the search.
    key: ClassVar[str | None] = None
    left_out = ""  # the features that it leaves out of the `evidence` stage's classifier

    def __init__(self, name: str, system: SystemConfig) -> None:
        options: Any = load_settings(self.Options, system.options, OPTIONS)
        super().__init__(name, getattr(system, self.key) if self.key else options)
        self.prior_weight = system.prior_weight
        if self.prior_weight:
            self.helpers = (*self.helpers, "prior")

    @property
    def uses_text_evidence(self) -> bool:
        """Whether the search consults the embedder if `evidence.text` is true."""
        return "evidence" in self.helpers and "text" not in self.left_out

    def beam_search(self, components: Components) -> BeamSearch:
        """The model's own beam search, which subtracts the caption prior if `prior_weight` is set."""
        from captioning.decoding.beam import BeamSearch, WeightedPrior

        prior = WeightedPrior(components.prior, self.prior_weight) if self.prior_weight else None
        return BeamSearch(components.model, prior=prior, rules=components.rules)

    @abstractmethod
    def build(self, components: Components) -> Search:
        """Load any further networks, and return the callable that searches a batch of images."""
