"""Whether a system is open, that is, partly trained on text other than its split's captions.

Each part declares that for itself. If a part declares nothing, the system is unknown, never closed.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from captioning.experiment.conditions import Condition

# Pretrained weights, by what their makers say they were trained on. `evaluate.declared` adds others.
DECLARED = {
    **{f"facebook/dinov2-{size}": "closed" for size in ("small", "base", "large", "giant")},
    "google/vit-base-patch16-224": "closed",
    "microsoft/resnet-50": "closed",
    "timm/resnet18.a1_in1k": "closed",
    "timm/resnet50.a1_in1k": "closed",
    "google/siglip-base-patch16-224": "open",
    "openai/clip-vit-base-patch32": "open",
}


class Declaration(NamedTuple):
    subject: str  # the part, as the report names it
    declared: str | None  # "open" or "closed"


def openness(parts: list[Declaration]) -> dict[str, Any]:
    """Return a row's `open`, which is None if unknown, and the parts that are the reason."""
    if because := [part.subject for part in parts if part.declared == "open"]:
        return {"open": True, "open_because": because}
    because = [f"nothing is declared of {part.subject}" for part in parts if part.declared is None]
    return {"open": None if because else False, "open_because": because}


def declarations(params: Mapping[str, Any]) -> dict[str, str]:
    return DECLARED | (params.get("evaluate", {}).get("declared") or {})


def parts_of(condition: Condition, name: str) -> Iterator[Declaration]:
    matrix, (model, system) = condition.matrix, condition.systems[name]
    entry, by_name = matrix.models[model], declarations(matrix.params)

    def declare(subject: str, closed: bool | None, key: str) -> Declaration:
        return Declaration(subject, {True: "closed", False: "open", None: by_name.get(key)}[closed])

    regions, search, reranker = matrix.regions.part, system.search_method, system.reranker
    yield declare(f"the model {entry.architecture}", entry.kind.closed, entry.architecture)
    yield declare(regions.features_name, regions.closed, regions.weights)
    yield declare(f"the search {search.name}", search.closed, search.name)
    if reranker:
        yield declare(f"the re-ranker {system.rerank}", reranker.closed, str(system.rerank))
    uses_embedder = {
        "prototypes": "embed" in (condition.retriever(model), condition.retriever(model, name)),
        "re-ranking": reranker and "embed" in reranker.helpers,
        "evidence": search.uses_text_evidence and matrix.reads_text,
        "searching": "embed" in search.helpers,
    }
    for use in filter(uses_embedder.get, uses_embedder):
        embedder = matrix.embed.part
        yield declare(f"{use} by {embedder.weights}", embedder.closed, embedder.weights)
    if (vectors := entry.options.get("vectors", "learned")) != "learned":
        yield Declaration(f"word vectors from {vectors}", "open")
