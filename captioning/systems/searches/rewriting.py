"""The search `editor`: the beam search's best caption is rewritten with better supported words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from captioning.systems.searches.base import SearchMethod

if TYPE_CHECKING:
    from captioning.decoding.decode import Search
    from captioning.systems.components import Components
    from captioning.systems.config import SystemConfig


class Rewriting(SearchMethod):
    key = "edit"
    needs = ("vocabulary",)
    helpers = ("evidence",)
    closed = True

    def __init__(self, name: str, system: SystemConfig) -> None:
        super().__init__(name, system)
        edit = self.options
        self.title = f"edits at threshold {edit.threshold:g}" + "".join(
            f", no {p}" for p in edit.without
        )
        self.left_out = edit.left_out

    def build(self, components: Components) -> Search:
        from captioning.composers.rewriting.evidence import Evidence
        from captioning.composers.rewriting.search import RewritingSearch

        evidence = Evidence.read(components.files.evidence, components.device)
        return RewritingSearch(
            self.beam_search(components), evidence, components.vocabulary, self.options
        )
