"""The papers' ablations that only the `coco` profile runs unasked, as entries for `models`."""

import json
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from captioning.base.settings import load_settings
from captioning.vision.embedders.registry import EmbedConfig

COUNTS = (1, 2, 3, 5)  # of prototypes, in RAC's figure 3
WITHOUT: dict[str, dict[str, Any]] = {  # the rows of CNM's tables 3 and 4
    "modules_no_attributes": {"attributes": []},
    "modules_no_objects": {"objects": "none"},
    "modules_no_detectors": {"attributes": [], "objects": "none"},
    "modules_noisy_or": {"attributes": [], "objects": "noisy_or"},
}


def _copy(entry: Any, **changes: Any) -> dict[str, Any]:
    copied: dict[str, Any] = json.loads(json.dumps(entry))  # plain, with no comments or anchors
    return copied | changes


def _on_common(**prototypes: Any) -> dict[str, Any]:
    return {"beam": 5, "splits": ["common"], "seeds_on": []} | (
        {"prototypes": prototypes} if prototypes else {}
    )


def _rac(params: MutableMapping[str, Any]) -> None:
    models, shared = params["models"], params["prototypes"]
    base = models["analogy"]

    def variant(name: str, **prototypes: Any) -> Any:
        return models.setdefault(
            name, _copy(base, prototypes=prototypes, systems={name: _on_common()})
        )

    for trained in COUNTS:
        entry = (
            base if trained == shared["count"] else variant(f"analogy_k{trained}", count=trained)
        )
        for given in COUNTS:
            if given != trained:
                entry["systems"].setdefault(f"analogy_k{trained}_{given}", _on_common(count=given))
    mean = {"options": {"pooling": "mean"}, "systems": {"analogy_mean": _on_common()}}
    models.setdefault("analogy_mean", _copy(base, **mean))
    random = variant("analogy_random", retriever="random")
    random["systems"].setdefault(
        "analogy_random_retrieved", _on_common(retriever=shared["retriever"])
    )
    base["systems"].setdefault("analogy_given_random", _on_common(retriever="random"))
    for name, retriever in (("analogy_clip", "embed"), ("analogy_vse", "vse")):
        if retriever != shared["retriever"]:
            variant(name, retriever=retriever)
    if not load_settings(EmbedConfig, params["embed"], "embed").reads_text:
        params["embed"]["backend"] = "open_clip"


def _lay_over(params: MutableMapping[str, Any], more: Mapping[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, Mapping) and key in params:
            _lay_over(params[key], value)
        else:
            params[key] = value


def add_ablations(params: MutableMapping[str, Any]) -> None:
    """Edit params in place. Each ablation takes the settings of `analogy` or `modules` there."""
    if params["profile"] == "demo":  # which leaves out all that a first run can do without
        _lay_over(params, YAML().load(Path(__file__).parents[1] / "profiles/demo_ablations.yaml"))
    models = params["models"]
    if "analogy" in models:
        _rac(params)
    for name, without in WITHOUT.items() if "modules" in models else ():
        options = _copy(models["modules"].get("options", {}), **without)
        systems = {name: {"beam": 1, "splits": ["standard"], "seeds_on": []}}
        models.setdefault(name, _copy(models["modules"], options=options, systems=systems))
