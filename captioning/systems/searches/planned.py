"""The search `composer`: each caption after the first starts with a planned noun and modifiers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from captioning.systems.searches.base import SearchMethod

if TYPE_CHECKING:
    from captioning.decoding.decode import Search
    from captioning.systems.components import Components
    from captioning.systems.config import SystemConfig


class Planned(SearchMethod):
    key = "plan"
    needs = ("vocabulary",)
    helpers = ("planner",)
    closed = True

    def __init__(self, name: str, system: SystemConfig) -> None:
        super().__init__(name, system)
        plan = self.options
        self.title = f"{plan.plans} plans, pair weight {plan.pair_weight:g}"
        self.title += ", a plan first" if plan.lead else ""

    def build(self, components: Components) -> Search:
        from captioning.composers.planning.planner import Planner
        from captioning.composers.planning.search import PlannedSearch

        planner = Planner.read(components.files.planner, components.device)
        return PlannedSearch(
            self.beam_search(components), planner, components.vocabulary, self.options
        )
