"""The whole of params.yaml, checked before any stage does work."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from captioning.data.location import PrepareConfig
from captioning.data.splitting import SplitConfig
from captioning.data.vocabulary import VocabularyConfig
from captioning.decoding.systems import DecodeConfig
from captioning.devices import DeviceName
from captioning.errors import CaptioningError, at_least, require
from captioning.evaluation.scoring import EvaluateConfig
from captioning.language.parsers import ParseConfig
from captioning.models.base import NetworkConfig
from captioning.models.entry import ModelConfig, SystemConfig
from captioning.plan import Plan
from captioning.planning.fitting import PlannerConfig
from captioning.reporting.run import KINDS, ReportConfig
from captioning.retrieval.entities import EntitiesConfig
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.retrieval.vse import VseConfig
from captioning.settings import load_settings, suggestion
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.vision.detector_training import DetectorTrainingConfig
from captioning.vision.embedders import EmbedConfig
from captioning.vision.regions import RegionsConfig

OVERRIDDEN: dict[str, type] = {
    "network": NetworkConfig,
    "prototypes": PrototypesConfig,
    "train": TrainConfig,
    "self_critical": SelfCriticalConfig,
}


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


def _check_names(params: Params) -> None:
    systems = [name for model in params.models.values() for name in model.systems]
    for name in (params.profile, *params.splits, *params.models, *systems):
        require(  # names become folders, and parts of commands
            re.fullmatch(r"[a-z][a-z0-9_]*", name),
            f"{name!r} cannot be a name: use a to z, then also digits and underscores",
        )
        require(systems.count(name) < 2, f"two models have a system called {name}")
    require(params.splits and params.models, "splits and models need one entry each, at least")
    kinds = [split.kind for split in params.splits.values()]
    require(kinds.count("standard") < 2, "only one of the splits can be of kind standard")
    for name, split in params.splits.items():
        try:
            split.held_out()
        except CaptioningError as error:
            raise CaptioningError(f"splits.{name}: {error}") from None


def _prototypes(plan: Plan, split: str) -> Iterator[tuple[str, PrototypesConfig]]:
    for name, entry in plan.models.items():
        if entry.kind.needs_prototypes and (systems := plan.systems(split, name)):
            for system in (None, *systems):
                yield name, plan.setting(PrototypesConfig, "prototypes", name, system)


def retrievers(plan: Plan, split: str) -> set[str]:
    return {config.retriever for _, config in _prototypes(plan, split)}


def _check_fit(params: Params, plan: Plan) -> None:
    at_least(0, params, "seed")
    require(
        not params.detector.train or params.prepare.dataset == "scenes",
        "detector.train needs boxes, which only prepare.dataset scenes has",
    )
    require(
        params.prepare.pictures
        or (params.regions.backend, params.embed.backend) == ("imported", "none"),
        "prepare.pictures is false, so regions.backend must be imported and embed.backend none",
    )
    require(params.evaluate.top <= params.decode.keep, "evaluate.top cannot exceed decode.keep")
    require(any(map(plan.on, params.splits)), "no system runs on any of the splits")
    first: dict[str, str] = {}
    for split, settings in params.splits.items():
        other = first.setdefault(settings.kind, split)
        require(
            plan.on(split) == plan.on(other),
            f"{other} and {split} are averaged in the report, so they need the same systems and beams",
        )
        for model, config in _prototypes(plan, split):
            require(
                config.retriever != "grid" or params.regions.backend == "grid",
                f"prototypes.retriever is grid for {model}, so regions.backend must be too",
            )
            require(
                config.retriever != "embed" or params.embed.backend != "none",
                f"prototypes.retriever is embed for {model}, so embed.backend must be open_clip or hub",
            )


def _check_system(params: Params, model: ModelConfig, system: SystemConfig) -> None:
    require(
        system.rerank != "embed" or params.embed.backend == "open_clip",
        "rerank is embed, so embed.backend must be open_clip",
    )
    require(
        system.rerank != "own" or hasattr(model.kind, "caption_vectors"),
        f"rerank is own, and the architecture {model.architecture} does not rank captions",
    )
    require(
        not system.prototypes or model.kind.needs_prototypes,
        f"prototypes is set, and the architecture {model.architecture} reads none",
    )
    known = [*dict.fromkeys([*params.splits, *KINDS])]
    for key, names in (("splits", system.splits or ()), ("beams", system.beams)):
        for name in names:
            require(name in known, f"{key} has {name}, which is no split{suggestion(name, known)}")


@contextmanager
def _placed(key: str) -> Iterator[None]:
    try:
        yield
    except CaptioningError as error:
        raise CaptioningError(f"params.yaml: {key}{error}") from None


def check_params(values: Any) -> Params:
    params = load_settings(Params, values, "")
    plan = Plan(values)
    with _placed(""):
        _check_names(params)
    for name, model in params.models.items():
        with _placed(f"models.{name}."):
            model.kind  # noqa: B018
        model.typed_options(f"models.{name}.options")
        for section, kind in OVERRIDDEN.items():
            plan.setting(kind, section, name)
        for key, system in model.systems.items():
            plan.setting(PrototypesConfig, "prototypes", name, key)
            with _placed(f"models.{name}.systems.{key}."):
                _check_system(params, model, system)
    with _placed(""):
        _check_fit(params, plan)
    return params
