"""Small files for stages to depend on, where DVC cannot name the true dependency.

One changes when code that its stage imports does, a local file that its section names, or the
settings that one model ends up with.
"""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from os.path import abspath
from pathlib import Path
from typing import Any

from captioning.artifacts import digest, file_digest, write_json
from captioning.errors import some
from captioning.imports import code_of
from captioning.layout import ARTIFACTS, SETTINGS, USER_FILES, SplitFiles
from captioning.models.base import NetworkConfig
from captioning.models.registry import source_of
from captioning.params import Params, retrievers
from captioning.plan import Plan
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.vision.detector import read_config

log = logging.getLogger(__name__)

MODEL_STAGES = ("prototypes", "train", "self_critical", "decode")
REPORTED = ("seed", "network", "train", "planner")  # which the report prints


def _named(value: Any) -> Iterator[Path]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _named(inner)
    elif isinstance(value, str) and value:
        path = Path(value.removeprefix("local-dir:"))
        if not path.is_relative_to(ARTIFACTS):
            yield from filter(Path.is_file, [path, *sorted(path.rglob("*"))])


def _files(values: Any) -> dict[str, str]:
    files = {str(path): file_digest(path) for path in _named(values)}
    watched = USER_FILES.absolute()  # not resolved: DVC follows a link that lies there
    if outside := [file for file in files if not Path(abspath(file)).is_relative_to(watched)]:  # noqa: PTH100
        log.warning(
            "DVC does not watch %s: keep such files under %s/", some(outside, 1), USER_FILES
        )
    return files


def _sections(params: Params) -> Iterator[tuple[str, dict[str, str]]]:
    yield "prepare", _files(dict(enumerate(params.prepare.captions_elsewhere())))
    yield "parse", _files(params.parse.model)
    yield "embed", _files(asdict(params.embed).get(params.embed.backend))
    regions = asdict(params.regions)[params.regions.backend]
    files = _files(regions)
    if regions.get("config") in files:  # it may build on other files
        files[regions["config"]] = digest(read_config(regions["config"]).dump())
    yield "regions", files
    for name, split in params.splits.items():
        yield f"splits/{name}", _files({"lists": split.lists, "concepts": split.concept_file})


def _run(params: Params, plan: Plan, split: str, model: str) -> dict[str, Any]:
    """For each of a model's stages that has work on the split, all that decides it but its inputs."""
    entry, systems = plan.models[model], plan.systems(split, model)
    if not systems:
        return {}
    options, train = (
        asdict(entry.typed_options()),
        asdict(plan.setting(TrainConfig, "train", model)),
    )
    del train["checkpoint_seconds"]
    own = {"model": code_of(source_of(entry.architecture)), "seed": plan.seed}
    stages: dict[str, Any] = {
        "train": {
            **own,
            "architecture": entry.architecture,
            "options": options,
            "vectors": _files(options.get("vectors_from")),
            "network": asdict(plan.setting(NetworkConfig, "network", model)),
            "train": train,
        },
        "decode": {
            **own,
            "systems": {name: asdict(system) for name, system in systems.items()},
            "prototypes": {
                name: plan.values("prototypes", model, name)
                for name, system in systems.items()
                if system.prototypes
            },
            "decode": asdict(params.decode),
            "prior": any(s.prior_weight for s in systems.values()) and code_of(source_of("prior")),
            "clip": any(s.rerank == "embed" for s in systems.values())
            and [asdict(params.embed.open_clip), _files(asdict(params.embed.open_clip))],
        },
    }
    if entry.kind.needs_prototypes:
        config = plan.setting(PrototypesConfig, "prototypes", model)
        stages["prototypes"] = {**asdict(config), "seed": plan.seed}
    if plan.is_self_critical(split, model):
        reward = asdict(plan.setting(SelfCriticalConfig, "self_critical", model))
        stages["self_critical"] = {**own, "train": train, "self_critical": reward}
    return stages


def _helpers(params: Params, plan: Plan, split: str) -> dict[str, Any]:
    """The same, for the small models that a split's systems share."""
    systems, stages = [system for _, system in plan.on(split).values()], {}
    if any(system.plan for system in systems):
        stages["planner"] = asdict(params.planner)
    if any(system.prior_weight for system in systems):
        stages["prior"] = {
            **asdict(params.network),
            **asdict(params.train),
            "checkpoint_seconds": 0,
        }
    return {stage: values | {"seed": plan.seed} for stage, values in stages.items()}


def write_fingerprints(params: Params, plan: Plan) -> None:
    code = {script.stem: code_of(script.as_posix()) for script in Path("stages").glob("*.py")}
    for entry in params.models.values():  # the report asks each what it attended to
        code["report"] |= code_of(source_of(entry.architecture))
    code["report"]["params.yaml"] = digest([plan.params.get(key) for key in REPORTED])
    for name, digests in code.items():
        write_json(SETTINGS / f"code/{name}.json", digests)
    for name, files in _sections(params):
        write_json(SETTINGS / f"{name}.json", files)
    for split in params.splits:
        rerankers = {system.rerank for _, system in plan.on(split).values()}
        used = "vse" in rerankers | retrievers(plan, split)
        write_json(SETTINGS / f"vse/{split}.json", {"used": used})
        runs = {model: _run(params, plan, split, model) for model in params.models}
        for model, run in (*runs.items(), ("", _helpers(params, plan, split))):
            for stage in MODEL_STAGES if model else ("planner", "prior"):
                found = {"code": code[stage], **run[stage]} if stage in run else None
                write_json(SplitFiles(split).fingerprint(model, stage), found)
