"""The search `editor`: the beam search's best caption is rewritten with better supported words."""

from captioning.composers.rewriting.evidence import Evidence
from captioning.composers.rewriting.search import RewritingSearch
from captioning.systems.config import SystemConfig
from captioning.systems.parts import Parts
from captioning.systems.plain_search import plain_search


def rewriting_search(parts: Parts, config: SystemConfig) -> RewritingSearch:
    assert config.edit
    evidence = Evidence.read(parts.files.evidence, parts.device)
    return RewritingSearch(plain_search(parts, config), evidence, parts.vocabulary, config.edit)
