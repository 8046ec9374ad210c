"""A condition is a split under one variant and one seed. A model is trained once in each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from captioning.base.errors import require
from captioning.experiment.matrix import Matrix
from captioning.experiment.variants import VariantConfig, variant_params, variants_of
from captioning.models.registry import READS_PROTOTYPES
from captioning.store.layout import JOIN, SplitFiles
from captioning.systems.config import SystemConfig


@dataclass(frozen=True)
class Condition:
    split: str
    variant: str | None
    further_seed: bool
    matrix: Matrix  # params.yaml with the variant's changes, and this seed
    systems: dict[str, tuple[str, SystemConfig]]  # each with its model's name
    files: SplitFiles

    @property
    def name(self) -> str:
        return self.files.name

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(model for model, _ in self.systems.values()))

    def systems_of(self, model: str) -> dict[str, SystemConfig]:
        return {name: config for name, (owner, config) in self.systems.items() if owner == model}

    def row(self, system: str) -> str:
        """A system's name in the report."""
        return f"{system}_{self.variant}" if self.variant else system

    def retriever(self, model: str, system: str | None = None) -> str | None:
        """In training, or for one system. None if the model reads no prototypes."""
        if self.matrix.models[model].architecture not in READS_PROTOTYPES:
            return None
        return str(self.matrix.values("prototypes", model, system).get("retriever"))

    def helpers(self, model: str, system: str | None = None) -> set[str]:
        """What a model's training, or one of its systems, reads beside the regions."""
        retriever = self.retriever(model, system)
        whole_pool = self.matrix.values("prototypes", model, system).get("whole_pool")
        used = {retriever, None if retriever in (None, "random") or whole_pool else "entities"}
        if system:
            used |= self.systems[system][1].helpers
            used |= {"embed"} if "evidence" in used and self.matrix.reads_text else set()
        return {name for name in used if name not in (None, "grid", "random") and name}

    @property
    def all_helpers(self) -> set[str]:
        uses = ((m, s) for m in self.models for s in (None, *self.systems_of(m)))
        return {helper for model, system in uses for helper in self.helpers(model, system)}


def seeds_of(params: Mapping[str, Any], split: str | None = None) -> list[int]:
    """`seed`, then the further seeds: the split's own, if it has any, or else those of `seeds`."""
    own = params["splits"][split].get("seeds") if split else None
    return list(dict.fromkeys([params["seed"], *(own or params.get("seeds") or ())]))


def _applies(params: Mapping[str, Any], split: str, config: VariantConfig) -> bool:
    kind = params["splits"][split]["kind"]
    # A model that saw the held-out images was trained on the split's validation images.
    if config.seen and (kind == "standard" or params["decode"].get("part") == "val"):
        return False
    return config.splits is None or bool({split, kind} & set(config.splits))


def conditions_on(params: Mapping[str, Any], split: str) -> Iterator[Condition]:
    """Those in which some system runs. The split as params.yaml has it comes first."""
    labels, seeds = {split, params["splits"][split]["kind"]}, seeds_of(params, split)
    variants = {n: c for n, c in variants_of(params).items() if _applies(params, split, c)}
    offset = params["splits"][split].get("seed_offset", 0)
    require(type(offset) is int, f"params.yaml: splits.{split}.seed_offset must be a whole number")
    for variant in (None, *variants):
        changed = variant_params(params, variants[variant]) if variant else params
        for seed in seeds:
            matrix, further = Matrix({**changed, "seed": seed + offset}), seed != seeds[0]
            systems = {
                name: (model, config)
                for name, (model, config) in matrix.on(split).items()
                if not further or config.seeds_on is None or labels & set(config.seeds_on)
            }
            name = JOIN.join(filter(None, [split, variant, str(seed) if further else None]))
            files = SplitFiles(name, variants[variant].own if variant else ())
            if systems:
                yield Condition(split, variant, further, matrix, systems, files)
