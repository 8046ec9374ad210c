"""An entry under `variants` in params.yaml: some of the systems, with other settings or data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from captioning.base.errors import require
from captioning.base.precision import Precision
from captioning.base.settings import load_settings
from captioning.systems.config import Overrides

SECTIONS = ("regions", "embed", "prototypes", "evidence", "network", "train")


@dataclass(frozen=True)
class VariantConfig:
    systems: dict[str, Overrides]  # each with the changes to its own keys
    splits: list[str] | None = None  # names or kinds; by default wherever each system runs
    seen: bool = False  # train on as many images, drawn with the held-out ones among them
    share: float = 1  # of the training images
    precision: Precision = None
    regions: Overrides = field(default_factory=dict)
    embed: Overrides = field(default_factory=dict)
    prototypes: Overrides = field(default_factory=dict)
    evidence: Overrides = field(default_factory=dict)
    network: Overrides = field(default_factory=dict)
    train: Overrides = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(0 < self.share <= 1, f"share must be above 0 and at most 1, not {self.share}")

    @property
    def own(self) -> list[str]:
        """The inputs that it does not share with the split's other rows."""
        changed = {"regions": self.regions, "embed": self.embed}
        return [name for name in changed if changed[name]] + (
            ["sample"] if self.seen or self.share < 1 else []
        )


def variants_of(params: Mapping[str, Any]) -> dict[str, VariantConfig]:
    return load_settings(dict[str, VariantConfig], params.get("variants") or {}, "variants")


def variant_params(params: Mapping[str, Any], config: VariantConfig) -> dict[str, Any]:
    """params.yaml with the variant's systems alone, and its changes made."""
    models = {}
    for model, entry in params["models"].items():
        names = [name for name in entry["systems"] if name in config.systems]
        if names:
            systems = {name: {**entry["systems"][name], **config.systems[name]} for name in names}
            models[model] = {**entry, "systems": systems}
    changed = {s: {**params.get(s, {}), **own} for s in SECTIONS if (own := getattr(config, s))}
    precision = {"precision": config.precision} if config.precision else {}
    return {**params, "models": models, "variants": {}, "outside": {}, **changed, **precision}
