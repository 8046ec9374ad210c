"""Reruns of a split's systems: with a further seed, or with a variant's settings.

A rerun is named as a split is, `common+closed+1`, and has parameters of its own in which it is the
only split. So the stages that serve a split serve it unchanged.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from captioning.base.errors import require
from captioning.base.precision import Precision
from captioning.base.settings import load_settings
from captioning.experiment.matrix import Matrix
from captioning.store.layout import RERUN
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
    def has_features(self) -> bool:
        return bool(self.regions or self.embed)


@dataclass(frozen=True)
class Rerun:
    split: str  # its name, in `matrix`
    matrix: Matrix
    variant: str | None
    further_seed: bool

    def row(self, system: str) -> str:
        return f"{system}_{self.variant}" if self.variant else system


def variants_of(params: Mapping[str, Any]) -> dict[str, VariantConfig]:
    return load_settings(dict[str, VariantConfig], params.get("variants") or {}, "variants")


def seeds_of(params: Mapping[str, Any]) -> list[int]:
    return list(dict.fromkeys([params["seed"], *(params.get("seeds") or ())]))


def _with_systems(params: Mapping[str, Any], systems: Mapping[str, Any]) -> dict[str, Any]:
    """Only those systems, with these keys changed."""
    models = {}
    for model, entry in params["models"].items():
        own = {n: {**keys, **systems[n]} for n, keys in entry["systems"].items() if n in systems}
        if own:
            models[model] = {**entry, "systems": own}
    return {**params, "models": models, "seeds": [], "variants": {}, "outside": {}}


def variant_params(params: Mapping[str, Any], config: VariantConfig) -> dict[str, Any]:
    laid = {s: {**params.get(s, {}), **own} for s in SECTIONS if (own := getattr(config, s))}
    precision = {"precision": config.precision} if config.precision else {}
    return _with_systems(params, config.systems) | laid | precision


def _applies(params: Mapping[str, Any], split: str, config: VariantConfig) -> bool:
    kind = params["splits"][split]["kind"]
    # A model that saw the held-out images was trained on the split's validation images.
    if config.seen and (kind == "standard" or params["decode"].get("part") == "val"):
        return False
    return config.splits is None or bool({split, kind} & set(config.splits))


def reruns(params: Mapping[str, Any], split: str) -> Iterator[Rerun]:
    labels, seeds = {split, params["splits"][split]["kind"]}, seeds_of(params)
    chosen = {n: c for n, c in variants_of(params).items() if _applies(params, split, c)}
    for variant in (None, *chosen):
        own = variant_params(params, chosen[variant]) if variant else params
        systems = Matrix(own).on(split)
        for seed in seeds if variant else seeds[1:]:
            further = seed != seeds[0]
            kept: dict[str, Any] = {
                name: {"beam": system.beam, "beams": {}, "splits": None}
                for name, (_, system) in systems.items()
                if not further or system.seeds_on is None or labels & set(system.seeds_on)
            }
            if kept:
                name = RERUN.join([split, *[variant] * bool(variant), *[str(seed)] * further])  # type: ignore[list-item]
                alone = {"seed": seed, "splits": {name: params["splits"][split]}}
                yield Rerun(name, Matrix(_with_systems(own, kept) | alone), variant, further)


def params_for(params: Mapping[str, Any], split: str) -> Mapping[str, Any]:
    """A rerun's own parameters."""
    base = split.partition(RERUN)[0]
    found = (
        [r for r in reruns(params, base) if r.split == split] if base in params["splits"] else []
    )
    require(found, f"params.yaml has no such rerun as {split}")
    return found[0].matrix.params


def training_set(params: Mapping[str, Any], variant: str | None) -> dict[str, Any]:
    """How a rerun's training images are drawn from its split's."""
    config = asdict(variants_of(params)[variant] if variant else VariantConfig({}))
    return {key: config[key] for key in ("seen", "share")}
