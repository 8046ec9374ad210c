"""Small files for stages to depend on, where DVC cannot name the true dependency.

One changes when its stage's recipe does, a user's own class, a local file that its section names,
or the settings that one model ends up with.
"""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from os.path import abspath
from pathlib import Path
from typing import Any

from captioning.base.errors import some
from captioning.base.files import digest, file_digest, write_json
from captioning.base.outside import is_outside
from captioning.base.settings import load_settings
from captioning.base.sources import outside_sources
from captioning.experiment.matrix import Matrix
from captioning.experiment.outside import outside_on
from captioning.experiment.params import Params, vector_sources
from captioning.experiment.variants import Rerun, reruns, training_set, variant_params
from captioning.models.base import NetworkConfig
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.store.layout import ARTIFACTS, SETTINGS, USER_FILES, FeatureFiles, SplitFiles
from captioning.systems.config import SystemConfig
from captioning.systems.registry import RERANKERS, SEARCHES
from captioning.systems.rerankers.base import reranker
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.vision.detector import read_config
from captioning.workspace.recipes import Marks, Recipes
from captioning.workspace.watching import watch

log = logging.getLogger(__name__)

MODEL_STAGES = ("prototypes", "train", "self_critical", "decode")
HELPER_STAGES = ("planner", "prior", "evidence")
OF_ROWS = (
    "seed",
    "seeds",
    "regions",
    "embed",
    "prototypes",
    "evidence",
    "variants",
)  # in their header
REPORTED = (
    "seed",
    "network",
    "train",
    "planner",
    "precision",
    "evidence",
    "seeds",
    "variants",
    "outside",
)  # which the report prints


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


def _precision(params: Params, used: bool = True) -> dict[str, str]:
    return {"precision": params.precision} if params.precision and used else {}


def _own_files(params: Params) -> Iterator[Path]:
    for name in (params.prepare.dataset, *(entry.architecture for entry in params.models.values())):
        yield from outside_sources(name)[1] if is_outside(name) else ()
    for entry in params.models.values():
        yield from entry.option_files()


def _system_code(recipes: Recipes, system: SystemConfig) -> list[str | Marks]:
    code: list[str | Marks] = [recipes.code(SEARCHES[system.search_name])]
    if system.rerank:
        code.append(recipes.code(RERANKERS[system.rerank]))
    if system.prior_weight:
        code.append(recipes.architecture("prior"))
    return code


def _sections(params: Params, recipes: Recipes) -> Iterator[tuple[str, Mapping[str, object]]]:
    name = params.prepare.dataset
    reader = recipes.outside(name, "stages.prepare") if is_outside(name) else {}
    yield "prepare", _files(dict(enumerate(params.prepare.captions_elsewhere()))) | reader
    yield "parse", _files(params.parse.model)
    embedder = asdict(params.embed).get(params.embed.backend)
    yield "embed", _files(embedder) | _precision(params, embedder is not None)
    regions = asdict(params.regions)[params.regions.backend]
    files = _files(regions)
    if regions.get("config") in files:  # it may build on other files
        files[regions["config"]] = digest(read_config(regions["config"]).dump())
    yield "regions", files | _precision(params, params.regions.backend == "grid")
    for name, split in params.splits.items():
        yield f"splits/{name}", _files({"lists": split.lists, "concepts": split.concept_file})


def _run(
    params: Params, matrix: Matrix, recipes: Recipes, split: str, model: str
) -> dict[str, Any]:
    """For each of a model's stages that has work on the split, all that decides it but its inputs."""
    entry, systems = matrix.models[model], matrix.systems(split, model)
    if not systems:
        return {}
    options, train = (
        asdict(entry.typed_options()),
        asdict(matrix.setting(TrainConfig, "train", model)),
    )
    del train["checkpoint_seconds"]
    graphs = {"graphs": True} if train.pop("graphs") else {}  # the first release lacks the key
    files = {str(path): file_digest(path) for path in entry.option_files()}
    own = {"model": recipes.architecture(entry.architecture) | files, "seed": matrix.seed}
    own |= _precision(params)
    embedder = asdict(params.embed).get(params.embed.backend)
    sources = {reranker(system.rerank).source for system in systems.values() if system.rerank}
    stages: dict[str, Any] = {
        "train": {
            **own,
            "architecture": entry.architecture,
            "options": options,
            "vectors": _files(options.get("vectors_from")),
            "network": asdict(matrix.setting(NetworkConfig, "network", model)),
            "train": train | graphs,
        },
        "decode": {
            **own,
            "systems": {name: asdict(system) for name, system in systems.items()},
            "prototypes": {
                name: matrix.values("prototypes", model, name)
                for name, system in systems.items()
                if system.prototypes
            },
            "decode": asdict(params.decode),
            "their code": [_system_code(recipes, system) for system in systems.values()],
            "embed": "embed" in sources and [embedder, _files(embedder)],
        },
    }
    if entry.kind.needs_prototypes:
        config = matrix.setting(PrototypesConfig, "prototypes", model)
        stages["prototypes"] = {**asdict(config), "seed": matrix.seed}
    if matrix.is_self_critical(split, model):
        reward = asdict(matrix.setting(SelfCriticalConfig, "self_critical", model))
        stages["self_critical"] = {**own, "train": train, "self_critical": reward}
    return stages


def _helpers(params: Params, matrix: Matrix, split: str) -> dict[str, Any]:
    """The same, for the small models that a split's systems share."""
    systems, stages = [system for _, system in matrix.on(split).values()], {}
    if any(system.plan for system in systems):
        stages["planner"] = asdict(params.planner)
    if edits := [system.edit for system in systems if system.edit]:
        embedder = params.evidence.text and asdict(params.embed)[params.embed.backend]
        stages["evidence"] = {
            **asdict(params.evidence),
            "embed": embedder and [embedder, _files(embedder), _precision(params)],
            "without": sorted({edit.lacking for edit in edits}),
        }
    if any(system.prior_weight for system in systems):
        stages["prior"] = {
            **asdict(params.network),
            **{key: value for key, value in asdict(params.train).items() if key != "graphs"},
            "checkpoint_seconds": 0,
            **_precision(params),
        }
    return {stage: values | {"seed": matrix.seed} for stage, values in stages.items()}


def _write_split(
    params: Params, matrix: Matrix, recipes: Recipes, code: Mapping[str, Marks], split: str
) -> list[tuple[str, str, Any]]:
    """Returns each stage with its model and its fingerprint, in the order in which they run."""
    write_json(SETTINGS / f"vse/{split}.json", {"used": "vse" in vector_sources(matrix, split)})
    runs = {model: _run(params, matrix, recipes, split, model) for model in params.models}
    written = []
    for model, run in (("", _helpers(params, matrix, split)), *runs.items()):
        for stage in MODEL_STAGES if model else HELPER_STAGES:
            found = {"code": code[stage], **run[stage]} if stage in run else None
            write_json(SplitFiles(split).fingerprint(model, stage), found)
            written.append((stage, model, found))
    return written


def _plan(
    run: Rerun, matrix: Matrix, recipes: Recipes, code: Mapping[str, Marks]
) -> dict[str, Any]:
    own = load_settings(Params, run.matrix.params, "")
    sources = vector_sources(run.matrix, run.split)
    used = {
        "vse": "vse" in sources,
        "entities": any(entry.kind.needs_prototypes for entry in own.models.values()),
    }
    stages = [(s, "", [code[s], asdict(getattr(own, s)), own.seed]) for s in used if used[s]]
    stages += _write_split(own, run.matrix, recipes, code, run.split)
    return {
        "training": training_set(matrix.params, run.variant),
        "stages": [each for each in stages if each[2] or each[0] == "prototypes"],
    }


def _variants_in_use(matrix: Matrix) -> set[str | None]:
    return {
        run.variant for split in matrix.params["splits"] for run in reruns(matrix.params, split)
    }


def write_fingerprints(params: Params, matrix: Matrix) -> None:
    recipes = Recipes()
    code = {path.stem: recipes.mark(f"stages.{path.stem}") for path in Path("stages").glob("*.py")}
    for entry in params.models.values():  # the report asks each what it attended to
        code["report"] |= recipes.architecture(entry.architecture)
    code["report"] |= {name: recipes.code(name) for name in RERANKERS.values()}  # for their titles
    code["report"]["params.yaml"] = digest([matrix.params.get(key) for key in REPORTED])
    for name, its_code in code.items():
        write_json(SETTINGS / f"code/{name}.json", its_code)
    for name, files in _sections(params, recipes):
        write_json(SETTINGS / f"{name}.json", files)
    features = {}
    for name, variant in params.variants.items():
        if variant.has_features and name in _variants_in_use(matrix):
            own = load_settings(Params, variant_params(matrix.params, variant), "")
            marks = {k: files for k, files in _sections(own, recipes) if k in ("regions", "embed")}
            for section, files in marks.items():
                write_json(FeatureFiles(name).settings / f"{section}.json", files)
            regions = asdict(own.regions)
            del regions["batch_size"]
            features[name] = [code["regions"], code["embed"], marks, regions, asdict(own.embed)]
    write_json(SETTINGS / "features.json", features)
    write_json(SETTINGS / "rows.json", {key: matrix.params.get(key) for key in OF_ROWS})
    for split in params.splits:
        _write_split(params, matrix, recipes, code, split)
        plans = {
            run.split: _plan(run, matrix, recipes, code) for run in reruns(matrix.params, split)
        }
        write_json(SETTINGS / f"variants/{split}.json", plans)
        entries = {name: asdict(entry) for name, entry in outside_on(matrix.params, split).items()}
        named = {name: entry["model"] or entry["results"] for name, entry in entries.items()}
        given = [entries, _files(named), params.decode.part, params.precision, code["outside"]]
        write_json(SETTINGS / f"outside/{split}.json", given if entries else None)
    watch(_own_files(params))
