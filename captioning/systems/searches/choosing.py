"""The search `mbr`: sample many captions, and choose the one that agrees best with the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from captioning.base.errors import require
from captioning.composers.choosing.config import MbrConfig
from captioning.systems.searches.base import SearchMethod

if TYPE_CHECKING:
    from captioning.decoding.decode import Search
    from captioning.systems.components import Components
    from captioning.systems.config import SystemConfig


class Choosing(SearchMethod):
    Options = MbrConfig
    closed = True

    def __init__(self, name: str, system: SystemConfig) -> None:
        super().__init__(name, system)
        require(not system.prior_weight, "the search mbr takes no prior_weight")
        self.helpers = ("frequencies", "evidence") if self.options.evidence else ("frequencies",)
        self.title = f"MBR over {self.options.samples} samples"
        self.title += "" if self.options.evidence else ", no evidence"

    def build(self, components: Components) -> Search:
        from captioning.composers.choosing.choice import Chooser
        from captioning.composers.choosing.frequencies import Frequencies
        from captioning.composers.choosing.search import ChoosingSearch
        from captioning.composers.rewriting.evidence import Evidence

        files, device = components.files, components.device
        return ChoosingSearch(
            self.beam_search(components),
            Chooser(Frequencies.read(files.frequencies), self.options),
            Evidence.read(files.evidence, device) if self.options.evidence else None,
            components.spelled,
        )
