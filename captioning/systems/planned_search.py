"""The search `composer`: each caption after the first starts with a planned noun and modifiers."""

from captioning.composers.planning.planner import Planner
from captioning.composers.planning.search import PlannedSearch
from captioning.systems.config import SystemConfig
from captioning.systems.parts import Parts
from captioning.systems.plain_search import plain_search


def planned_search(parts: Parts, config: SystemConfig) -> PlannedSearch:
    assert config.plan
    planner = Planner.read(parts.files.planner, parts.device)
    return PlannedSearch(plain_search(parts, config), planner, parts.vocabulary, config.plan)
