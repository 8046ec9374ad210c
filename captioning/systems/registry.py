"""What a system's `search` and `rerank` can name. A new one is a file, and a line here."""

# Imported on demand, so that a system's captions depend on its own files and no other's.
SEARCHES = {
    "beam": "captioning.systems.plain_search:plain_search",
    "composer": "captioning.systems.planned_search:planned_search",
    "diverse": "captioning.systems.diverse_search:DiverseSearch",
    "editor": "captioning.systems.rewriting_search:rewriting_search",
}
RERANKERS = {
    "embed": "captioning.systems.rerankers.by_clip:ByClip",
    "vse": "captioning.systems.rerankers.by_vse:ByVse",
    "own": "captioning.systems.rerankers.by_own:ByOwn",
}
# Each re-ranker's `source`, for the plan, which is made without torch.
RERANKER_VECTORS = {"embed": "embed", "vse": "vse"}
