"""The whole of params.yaml, checked before any stage does work."""

import inspect
import logging
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from captioning.artifacts import digest, file_digest, write_json
from captioning.data.location import PrepareConfig
from captioning.data.splitting import SplitConfig
from captioning.data.vocabulary import VocabularyConfig
from captioning.decoding.systems import DecodeConfig
from captioning.devices import DeviceName, pick_device
from captioning.errors import CaptioningError, at_least, require, some
from captioning.evaluation.scoring import EvaluateConfig
from captioning.imports import code_of
from captioning.language.concepts import Concepts
from captioning.language.parsers import ParseConfig
from captioning.layout import USER_FILES
from captioning.models.base import NetworkConfig
from captioning.models.entry import ModelConfig
from captioning.reporting.run import ReportConfig
from captioning.retrieval.entities import EntitiesConfig
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.retrieval.vse import VseConfig
from captioning.settings import load_settings
from captioning.training.trainer import TrainConfig
from captioning.vision.detector import read_config
from captioning.vision.detector_training import DetectorTrainingConfig
from captioning.vision.embedders import EmbedConfig
from captioning.vision.regions import RegionsConfig

log = logging.getLogger(__name__)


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
    concepts = Concepts()
    for name, split in params.splits.items():
        try:
            split.targets(concepts)
        except CaptioningError as error:
            raise CaptioningError(f"splits.{name}: {error}") from None


def _check_fit(params: Params) -> None:
    at_least(0, params, "seed")
    require(
        not params.detector.train or params.prepare.dataset == "scenes",
        "detector.train needs boxes, which only prepare.dataset scenes has",
    )
    require(
        params.prototypes.retriever != "grid" or params.regions.backend == "grid",
        "prototypes.retriever is grid, so regions.backend must be too",
    )
    require(
        params.prototypes.retriever != "embed" or params.embed.backend != "none",
        "prototypes.retriever is embed, so embed.backend must be open_clip or hub",
    )
    require(params.evaluate.top <= params.decode.keep, "evaluate.top cannot exceed decode.keep")
    for name, model in params.models.items():
        for system, settings in model.systems.items():
            require(
                settings.rerank != "embed" or params.embed.backend == "open_clip",
                f"models.{name}.systems.{system}.rerank is embed, so embed.backend must be open_clip",
            )


def check_params(values: object) -> Params:
    params = load_settings(Params, values, "")
    try:
        _check_names(params)
        _check_fit(params)
    except CaptioningError as error:
        raise CaptioningError(f"params.yaml: {error}") from None
    for name, model in params.models.items():
        try:
            model.kind  # noqa: B018
        except CaptioningError as error:
            raise CaptioningError(f"params.yaml: models.{name}.{error}") from None
        model.typed_options(f"models.{name}.options")
    return params


def _named_files(value: Any, made: Path) -> Iterator[Path]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _named_files(inner, made)
    elif isinstance(value, str) and value:
        path = Path(value.removeprefix("local-dir:"))
        if not path.is_relative_to(made):
            yield from filter(Path.is_file, [path, *sorted(path.rglob("*"))])


def _code_of(kind: type) -> dict[str, str]:
    """The digest of a model's file, and of every file under `models` that it imports from."""
    digests: dict[str, str] = {}
    waiting = [inspect.getmodule(kind)]
    while waiting:
        module = waiting.pop()
        if (
            module
            and module.__name__.startswith("captioning.models.")
            and module.__name__ not in digests
        ):
            digests[module.__name__] = file_digest(Path(inspect.getfile(module)))
            waiting += map(inspect.getmodule, vars(module).values())
    return dict(sorted(digests.items()))


def write_fingerprints(params: Params, out: Path) -> None:
    """Small files for stages to depend on, where DVC cannot name the true dependency.

    One changes when a local file that its section names does, or the code of its one model.
    """
    params.evaluate.check_tools()
    for script in Path("stages").glob("*.py"):
        write_json(out / f"code/{script.stem}.json", code_of(script.as_posix()))
    pick_device(params.device)
    sections: dict[str, Any] = {"prepare": {}, "parse": {"model": params.parse.model}}
    for name, section in (("regions", params.regions), ("embed", params.embed)):
        sections[name] = asdict(section).get(section.backend, {})
    sections |= {f"splits/{name}": {"lists": split.lists} for name, split in params.splits.items()}
    for name, values in sections.items():
        files = {str(path): file_digest(path) for path in _named_files(values, out.parent)}
        if outside := [
            file for file in files if not Path(file).resolve().is_relative_to(USER_FILES.resolve())
        ]:
            log.warning(
                "DVC does not watch %s: keep such files under %s/", some(outside, 1), USER_FILES
            )
        if name == "regions" and values.get("config") in files:  # it may build on other files
            files[values["config"]] = digest(read_config(values["config"]).dump())
        write_json(out / f"{name}.json", files)
    rerankers = [
        system.rerank for model in params.models.values() for system in model.systems.values()
    ]
    write_json(out / "vse.json", {"used": "vse" in (params.prototypes.retriever, *rerankers)})
    for name, model in params.models.items():
        code = _code_of(model.kind)
        options = asdict(model.typed_options())
        write_json(out / f"models/{name}.json", {"code": code, "options": options})
