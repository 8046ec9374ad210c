"""Choose a workspace's systems by name, from its own and those of the profiles for its data."""

from collections.abc import Sequence
from typing import Any

from captioning.base.errors import require, suggestion
from captioning.base.settings import load_settings
from captioning.evaluation.scores import BASELINE
from captioning.vision.embedders.registry import NO_EMBEDDER
from captioning.vision.extractors.base import Importer
from captioning.vision.extractors.registry import RegionsConfig
from captioning.workspace.profiles import related_models

SEEN = f"{BASELINE}_seen"  # the baseline with the pairs left in: without it there is no answer
# A gain from re-ranking says nothing of a model, unless the baseline is re-ranked too.
COMPANIONS = {"analogy_rank": f"{BASELINE}_rank"}


def use_vse_where_needed(params: Any) -> None:
    """With imported features, a retriever or re-ranker may lack its input. A VSE needs only regions."""
    lost = {"grid", "embed"} if params["embed"]["backend"] == NO_EMBEDDER else {"grid"}

    def replace_lost(values: object) -> None:
        for key, value in values.items() if isinstance(values, dict) else ():
            if key in ("retriever", "rerank") and value in lost:
                values[key] = "vse"  # type: ignore[index]
            replace_lost(value)

    if isinstance(load_settings(RegionsConfig, params["regions"], "regions").part, Importer):
        replace_lost(params)


def set_systems(params: Any, profile: str, wanted: Sequence[str]) -> None:
    """The baseline and these, on every split and at every seed. Each keeps its settings."""
    known = {
        system: (name, model)
        for models in (*related_models(profile), params["models"])
        for name, model in models.items()
        for system in model["systems"]
    }
    wanted = [system for system in wanted if system != SEEN]  # which is a variant, and always there
    for system in wanted:
        require(system in known, f"--systems: there is no {system!r}{suggestion(system, known)}")
    companions = [c for system, c in COMPANIONS.items() if system in wanted and c in known]
    models: dict[str, Any] = {}
    for system in dict.fromkeys([BASELINE, *wanted, *companions]):
        name, model = known[system]
        own = models.setdefault(name, {**params["models"].get(name, model), "systems": {}})
        keys = model["systems"][system]
        own["systems"][system] = {k: v for k, v in keys.items() if k not in ("splits", "seeds_on")}
    params["models"] = models
    use_vse_where_needed(params)
