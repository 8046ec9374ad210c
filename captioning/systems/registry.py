"""The parts that a system's `search` and `rerank` can name."""

from captioning.base.parts import Registry
from captioning.systems.rerankers.base import Reranker
from captioning.systems.searches.base import SearchMethod

SEARCHES = Registry[SearchMethod](
    {
        "beam": "captioning.systems.searches.plain:Plain",
        "composer": "captioning.systems.searches.planned:Planned",
        "diverse": "captioning.systems.searches.diverse:Diverse",
        "editor": "captioning.systems.searches.rewriting:Rewriting",
        "mbr": "captioning.systems.searches.choosing:Choosing",
    }
)
DEFAULT_SEARCH = next(iter(SEARCHES))
RERANKERS = Registry[Reranker](
    {
        "embed": "captioning.systems.rerankers.by_clip:ByClip",
        "vse": "captioning.systems.rerankers.by_vse:ByVse",
        "own": "captioning.systems.rerankers.by_own:ByOwn",
    }
)
