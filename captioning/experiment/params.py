"""The whole of params.yaml, checked before any stage does work."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, is_dataclass
from typing import Any, get_type_hints

from captioning.base.errors import CaptioningError, at_least, require, suggestion
from captioning.base.placement import DeviceName
from captioning.base.plugins import is_plugin
from captioning.base.precision import Precision
from captioning.base.settings import load_settings
from captioning.batches.vocabulary import VocabularyConfig
from captioning.benchmark.matching import check_rule
from captioning.benchmark.splitting import KINDS, SplitConfig
from captioning.composers.planning.planner_training import PlannerConfig
from captioning.composers.rewriting.evidence_training import EvidenceConfig
from captioning.datasets.location import PrepareConfig
from captioning.datasets.plugin import reader_class
from captioning.diagnosis.config import DiagnoseConfig
from captioning.evaluation.config import EvaluateConfig
from captioning.experiment.conditions import seeds_of
from captioning.experiment.entry import ModelConfig
from captioning.experiment.external import ExternalConfig
from captioning.experiment.matrix import Matrix
from captioning.experiment.plan import Plan, check_name
from captioning.experiment.variants import VariantConfig, variant_params
from captioning.language.parsers import ParseConfig
from captioning.models.base import NetworkConfig
from captioning.retrieval.entities import EntitiesConfig
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.retrieval.vse import VseConfig
from captioning.store.layout import BASE
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.vision.detector_training import DetectorTrainingConfig
from captioning.vision.embedders.registry import EMBEDDERS, EmbedConfig, text_embedders
from captioning.vision.extractors.registry import RegionsConfig

log = logging.getLogger(__name__)

OVERRIDDEN: dict[str, type] = {
    "network": NetworkConfig,
    "prototypes": PrototypesConfig,
    "train": TrainConfig,
    "self_critical": SelfCriticalConfig,
}


@dataclass(frozen=True)
class ReportConfig:
    gallery: int = 8  # images from each split
    # A flow sets these for its run, and the report prints them.
    overrides: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        at_least(0, self, "gallery")


@dataclass(frozen=True)
class Params:
    profile: str
    seed: int
    device: DeviceName
    prepare: PrepareConfig
    detector: DetectorTrainingConfig
    regions: RegionsConfig
    embed: EmbedConfig
    parse: ParseConfig
    splits: dict[str, SplitConfig]
    vocabulary: VocabularyConfig
    vse: VseConfig
    entities: EntitiesConfig
    prototypes: PrototypesConfig
    network: NetworkConfig
    models: dict[str, ModelConfig]
    train: TrainConfig
    decode: DecodeConfig
    evaluate: EvaluateConfig
    report: ReportConfig
    self_critical: SelfCriticalConfig = field(default_factory=SelfCriticalConfig)
    planner: PlannerConfig = field(default_factory=PlannerConfig)
    precision: Precision = None
    checkpoint_seconds: float = TrainConfig.checkpoint_seconds
    evidence: EvidenceConfig = field(default_factory=EvidenceConfig)
    diagnose: DiagnoseConfig = field(default_factory=DiagnoseConfig)
    seeds: list[int] = field(default_factory=list)
    variants: dict[str, VariantConfig] = field(default_factory=dict)
    outside: dict[str, ExternalConfig] = field(default_factory=dict)


# The type of each section that a stage's settings can have.
SECTIONS: dict[str, Any] = {
    **{name: kind for name, kind in get_type_hints(Params).items() if is_dataclass(kind)},
    "split": SplitConfig,
    "systems": dict[str, SystemConfig],
    "external": ExternalConfig,
}


def _check_names(params: Params) -> None:
    systems = [name for model in params.models.values() for name in model.systems]
    rows = [*systems, *params.outside]
    rows += [f"{system}_{name}" for name, v in params.variants.items() for system in v.systems]
    for name in (params.profile, *params.splits, *params.models, *params.variants, *rows):
        check_name(name)
        require(systems.count(name) < 2, f"two models have a system called {name}")
        require(
            rows.count(name) < 2,
            f"two rows of the report would be called {name}",
        )
    require(params.splits and params.models, "splits and models need one entry each, at least")
    require(
        BASE not in params.variants or not {"regions", "embed"} & {*params.variants[BASE].own},
        f"a variant with features of its own cannot be called {BASE}",
    )
    kinds = [split.kind for split in params.splits.values()]
    require(kinds.count("standard") < 2, "only one of the splits can be of kind standard")
    for name, split in params.splits.items():
        try:
            rules = [e.matching for e in params.outside.values() if e.runs_on(name, split.kind)]
            for rule in {params.evaluate.matching, *rules}:
                check_rule(split.held_out(), rule)
        except CaptioningError as error:
            raise CaptioningError(f"splits.{name}: {error}") from None


def _check_fit(params: Params, matrix: Matrix) -> None:
    at_least(0, params, "seed", "checkpoint_seconds")
    require(min(params.seeds, default=0) >= 0, "seeds cannot be below 0")
    require(
        not params.detector.train or params.prepare.dataset == "scenes",
        "detector.train needs boxes, which only prepare.dataset scenes has",
    )
    parts = [params.regions.part, *([params.embed.part] if params.embed.enabled else [])]
    require(
        params.prepare.pictures or not any("pictures" in part.needs for part in parts),
        "prepare.pictures is false, so regions.backend must be imported and embed.backend none",
    )
    require(params.evaluate.top <= params.decode.keep, "evaluate.top cannot exceed decode.keep")
    require(any(map(matrix.on, params.splits)), "no system runs on any of the splits")
    first: dict[str, str] = {}
    for split, settings in params.splits.items():
        other = first.setdefault(settings.kind, split)
        require(
            matrix.on(split) == matrix.on(other),
            f"{other} and {split} are averaged in the report, so they need the same systems and beams",
        )
        require(
            seeds_of(matrix.params, split) == seeds_of(matrix.params, other),
            f"{other} and {split} are averaged in the report, so they need the same seeds",
        )
    alone = {**matrix.params, "seeds": [], "variants": {}}  # each variant has its own check
    for condition in Plan(alone).conditions:
        for model in condition.models:
            used = {
                condition.retriever(model, name) for name in (None, *condition.systems_of(model))
            }
            require(
                "grid" not in used or params.regions.part.has_global_vector,
                f"prototypes.retriever is grid for {model}, so regions.backend must be too, or "
                "another extractor whose first region is the whole picture",
            )
            require(
                "embed" not in used or params.embed.enabled,
                f"prototypes.retriever is embed for {model}, so embed.backend must be "
                f"one of {', '.join(EMBEDDERS)}",
            )


def _check_splits(params: Params, **named: Iterable[str] | None) -> None:
    known = [*dict.fromkeys([*params.splits, *KINDS])]
    for key, names in named.items():
        for name in names or ():
            require(name in known, f"{key} has {name}, which is no split{suggestion(name, known)}")


def _check_system(params: Params, model: ModelConfig, system: SystemConfig) -> None:
    search = system.search_method  # which checks its options
    if system.reranker:
        fault = system.reranker.fault(model.architecture, model.kind, params.embed)
        require(not fault, f"rerank is {system.rerank}, {fault}")
    require(
        not system.prototypes or model.kind.needs_prototypes,
        f"prototypes is set, and the architecture {model.architecture} reads none",
    )
    on_words = {search.key or "search": "vocabulary" in search.needs}
    for key, used in (on_words | {"prior_weight": bool(system.prior_weight)}).items():
        require(
            not (used and model.kind.brings_tokenizer),
            f"{key} works on the split's list of words, and {model.architecture} has its own tokenizer",
        )
    require(
        not ("evidence" in search.helpers and params.evidence.text) or params.embed.reads_text,
        f"{search.key or 'search'} is set and evidence.text is true, so embed.backend must be "
        f"{text_embedders()}",
    )
    _check_splits(params, splits=system.splits, beams=system.beams, seeds_on=system.seeds_on)


@contextmanager
def _placed(key: str) -> Iterator[None]:
    try:
        yield
    except CaptioningError as error:
        raise CaptioningError(f"params.yaml: {key}{error}") from None


def _check_variant(params: Params, name: str, own: dict[str, Any]) -> None:
    with _placed(f"variants.{name}."):
        _check_splits(params, splits=params.variants[name].splits)
    known = [system for model in params.models.values() for system in model.systems]
    for system in params.variants[name].systems.keys() - known:
        # No error, so that a system can be taken out in one place.
        log.warning(
            "variants.%s leaves out %s, which is no system%s",
            name,
            system,
            suggestion(system, known),
        )
    try:
        if own["models"] and any(map(Matrix(own).on, own["splits"])):
            check_params(own)
    except CaptioningError as error:
        raise CaptioningError(f"{error} (as variants.{name} has it)") from None


def check_params(values: Any) -> Params:
    params = load_settings(Params, values, "")
    matrix = Matrix(values)
    params.regions.part  # noqa: B018  imports a plug-in, and checks its options
    if params.embed.enabled:
        params.embed.part  # noqa: B018
    with _placed(""):
        _check_names(params)
        if is_plugin(params.prepare.dataset):
            reader_class(params.prepare.dataset)
    for name, model in params.models.items():
        with _placed(f"models.{name}."):
            model.kind  # noqa: B018
        model.typed_options(f"models.{name}.options")
        for section, kind in OVERRIDDEN.items():
            matrix.setting(kind, section, name)
        train = matrix.setting(TrainConfig, "train", name)
        unfit = "train.compose" if train.compose else f"the architecture {model.architecture}"
        require(
            train.graphs is not True or (model.kind.takes_padding and not train.compose),
            f"params.yaml: {unfit} cannot use train.graphs: "
            f"set models.{name}.train.graphs to auto or false",
        )
        for key, system in model.systems.items():
            matrix.setting(PrototypesConfig, "prototypes", name, key)
            with _placed(f"models.{name}.systems.{key}."):
                _check_system(params, model, system)
    with _placed(""):
        _check_fit(params, matrix)
    for name, entry in params.outside.items():
        with _placed(f"outside.{name}."):
            _check_splits(params, splits=entry.splits, seeds_on=entry.seeds_on)
    for name, variant in params.variants.items():
        _check_variant(params, name, variant_params(values, variant))
    return params
