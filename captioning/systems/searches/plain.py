"""The default search: the model's own beam search."""

from __future__ import annotations

from typing import TYPE_CHECKING

from captioning.systems.searches.base import SearchMethod

if TYPE_CHECKING:
    from captioning.decoding.decode import Search
    from captioning.systems.components import Components


class Plain(SearchMethod):
    title = "plain beam"
    closed = True

    def build(self, components: Components) -> Search:
        return self.beam_search(components)
