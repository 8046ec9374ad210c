"""Whether a system has read text from outside its split. Each part declares that, or is unknown."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from captioning.experiment.conditions import Condition

DEFAULT_BACKBONE = "facebook/dinov2-small"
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


class Part(NamedTuple):
    what: str
    declared: str | None  # "open" or "closed"


def openness(parts: list[Part]) -> dict[str, Any]:
    """A row's `open`, which is None where it is unknown, and the parts that make it so."""
    if because := [part.what for part in parts if part.declared == "open"]:
        return {"open": True, "open_because": because}
    because = [f"nothing is declared of {part.what}" for part in parts if part.declared is None]
    return {"open": None if because else False, "open_because": because}


def declarations(params: Mapping[str, Any]) -> dict[str, str]:
    return DECLARED | (params.get("evaluate", {}).get("declared") or {})


def parts_of(condition: Condition, name: str) -> Iterator[Part]:
    matrix, (model, system) = condition.matrix, condition.systems[name]
    regions = matrix.params["regions"]
    entry, declared = matrix.models[model], declarations(matrix.params)
    own = {True: "closed", False: "open", None: declared.get(entry.architecture)}
    yield Part(f"the model {entry.architecture}", own[entry.kind.closed])
    # A detector learns from boxes and their classes, and so is closed.
    if regions["backend"] == "imported":
        yield Part("the imported features", declared.get("imported"))
    elif regions["backend"] == "grid":
        grid = regions.get("grid", {})
        backbone = grid.get("backbone", DEFAULT_BACKBONE)
        yield Part(
            f"features from {backbone}", "open" if grid.get("dual") else declared.get(backbone)
        )
    uses = {
        "prototypes": "embed" in (condition.retriever(model), condition.retriever(model, name)),
        "re-ranking": system.rerank == "embed",
        "evidence": system.edit and matrix.reads_text and "text" not in system.edit.without,
    }
    embed = matrix.params["embed"]
    settings = embed.get(embed["backend"], {})
    if embed["backend"] == "hub":
        encoder = settings.get("backbone", DEFAULT_BACKBONE)
        kind = declared.get(encoder)
    else:  # a dual encoder, whose text side has read captions
        encoder, kind = settings.get("model", embed["backend"]), "open"
    yield from (Part(f"{part} by {encoder}", kind) for part, used in uses.items() if used)
    if (vectors := entry.options.get("vectors", "learned")) != "learned":
        yield Part(f"word vectors from {vectors}", "open")
