"""Which stages params.yaml calls for, and the settings of each.

dvc.yaml defines each kind of stage: its command, its files and its keys of params.yaml.

This module does not import torch, so `captioning init` can use it. It checks only the keys that
decide which stages there are, and `params.check_params` checks the rest.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.base.parts import BackendConfig, ConfiguredPart
from captioning.base.plugins import is_plugin
from captioning.base.settings import load_settings
from captioning.datasets.location import PrepareConfig
from captioning.diagnosis.config import DiagnoseConfig
from captioning.evaluation.registry import METRICS, RECALL
from captioning.experiment.conditions import Condition, conditions_on
from captioning.experiment.entry import ModelConfig
from captioning.experiment.external import ExternalConfig, external_on, external_runs
from captioning.experiment.matrix import Matrix
from captioning.experiment.networks import trained_networks
from captioning.experiment.own_trainer import code_of, filled
from captioning.experiment.rows import PlannedRow, rows_of
from captioning.experiment.user_files import named_paths, plugin_paths
from captioning.language.backends.registry import PARSERS
from captioning.language.parsers import ParseConfig
from captioning.store.layout import BASE, JOIN, SplitFiles
from captioning.systems.config import SystemConfig
from captioning.systems.registry import RERANKERS, SEARCHES
from captioning.training.config import FOLLOW_DATA

# Small networks and counts that systems share.
HELPERS = ("vse", "entities", "planner", "prior", "evidence", "frequencies")
PLUGIN_ADAPTER = "models.plugin"  # the recipe through which a plug-in model is trained


@dataclass(frozen=True)
class Stage:
    kind: str  # its name in dvc.yaml, and its script's
    arguments: dict[str, str] = field(default_factory=dict)  # of that script
    settings: dict[str, Any] = field(default_factory=dict)  # by section, with overrides applied
    # The inputs and sections that dvc.yaml lists for its kind, but that this stage does not read.
    unused: set[str] = field(default_factory=set)
    files: SplitFiles | None = None
    # The code that it runs besides its script: recipes such as models.updown, or module:Class.
    code: list[str] = field(default_factory=list)
    names: list[Any] = field(default_factory=list)  # settings that may name files of the user's
    # The extractor, embedder or parser that does the stage's work, if a single part does.
    part: ConfiguredPart[Any] | None = field(default=None, compare=False)

    @property
    def key(self) -> str:
        return "-".join(self.arguments.values())

    @property
    def name(self) -> str:
        return f"{self.kind}@{self.key}" if self.key else self.kind

    @property
    def plugins(self) -> list[str]:
        return [
            name for name in self.code if is_plugin(name) and not name.startswith("captioning.")
        ]

    @property
    def user_paths(self) -> list[Path]:
        theirs = (path for name in self.plugins for path in plugin_paths(name))
        return sorted({*named_paths(self.names), *theirs})


def check_name(name: str) -> None:
    """Names become folders, and parts of commands."""
    require(
        re.fullmatch(r"[a-z][a-z0-9_]*", str(name)),
        f"{name!r} cannot be a name: use a to z, then also digits and underscores",
    )


def _chosen_backend(matrix: Matrix, config: BackendConfig[Any]) -> dict[str, Any]:
    """The section of params.yaml, without the settings of the parts that are not chosen."""
    section = matrix.params[config.section]
    return {k: v for k, v in section.items() if k == config.options_key or not isinstance(v, dict)}


def _embedder(matrix: Matrix) -> tuple[dict[str, Any], list[str], list[Any]]:
    """The `settings`, `code` and `names` that a stage gains by running the embedder."""
    config = matrix.embed
    settings = {"embed": _chosen_backend(matrix, config)}
    if not config.enabled:  # `check_params` names the system that needs an embedder
        return settings, [], []
    return settings, [config.code], [asdict(config.part.options)]


def _precision(matrix: Matrix) -> dict[str, str]:
    return {"precision": chosen} if (chosen := matrix.params.get("precision")) else {}


def _architecture(matrix: Matrix, model: str) -> list[str]:
    name = matrix.models[model].architecture
    return [name, PLUGIN_ADAPTER] if is_plugin(name) else [f"models.{name}"]


def _system_code(config: SystemConfig) -> set[str]:
    reranker = [RERANKERS.code(config.rerank)] if config.rerank else []
    return {SEARCHES.code(config.search_name), *reranker}


class Plan:
    def __init__(self, params: Mapping[str, Any]) -> None:
        """`params` is the whole of params.yaml, as read."""
        self.params, self.matrix = params, Matrix(params)
        sections = ("splits", "models", "variants", "outside")
        for name in (name for section in sections for name in params.get(section) or ()):
            check_name(name)
        self.conditions = [c for split in params["splits"] for c in conditions_on(params, split)]

    def rows(self, split: str) -> dict[str, PlannedRow]:
        """The report's rows that are trained here."""
        return rows_of(self.params, [c for c in self.conditions if c.split == split])

    @cached_property
    def stages(self) -> dict[str, Stage]:
        """The stages by name. Each comes after the stages whose outputs it reads."""
        found = [*self._data(), *self._features()]
        for split in self.params["splits"]:
            if self.rows(split) or external_on(self.params, split):
                found += self._split(split)
        return {stage.name: stage for stage in (*found, self._report())}

    def of_kind(self, *kinds: str) -> list[Stage]:
        return [stage for stage in self.stages.values() if stage.kind in kinds]

    @cached_property
    def _parser(self) -> ConfiguredPart[Any]:
        return self.matrix.shared(ParseConfig, "parse").part

    @property
    def _parser_code(self) -> str:
        return PARSERS.code(self._parser.name)

    def _data(self) -> Iterator[Stage]:
        prepare, parse = self.params["prepare"], self.params["parse"]
        files = self.matrix.shared(PrepareConfig, "prepare").user_files()
        reader = [prepare["dataset"]] if is_plugin(prepare["dataset"]) else []
        yield Stage("prepare", settings={"prepare": prepare}, code=reader, names=files)
        yield Stage(
            "parse",
            settings={"parse": parse},
            code=[self._parser_code],
            names=[parse.get("model")],
            part=self._parser,
        )

    def _features(self) -> Iterator[Stage]:
        extracted, embedded = {BASE: self.matrix}, {}
        for condition in self.conditions:
            own = dict.fromkeys(condition.files.own, condition.variant or BASE)
            if "regions" in own:
                extracted[own["regions"]] = condition.matrix
            if "embed" in condition.all_helpers:
                embedded[own.get("embed", BASE)] = condition if "embed" in own else None
        trains_detector = self.params["detector"].get("train")
        if trains_detector:
            yield Stage("detector", {"features": BASE}, {"detector": self.params["detector"]})
        for name, matrix in extracted.items():
            config, part = matrix.regions, matrix.regions.part
            precision = "precision" in part.needs
            yield Stage(
                "regions",
                {"features": name},
                {
                    "regions": _chosen_backend(matrix, config),
                    **(_precision(matrix) if precision else {}),
                },
                _unused(
                    detector=trains_detector and "detector" in part.helpers, precision=precision
                ),
                code=[config.code],
                names=[asdict(part.options)],
                part=part,
            )
        for name, changed in embedded.items():
            matrix = changed.matrix if changed else self.matrix
            settings, code, names = _embedder(matrix)
            yield Stage(
                "embed",
                {"features": name},
                settings | _precision(matrix),
                files=changed.files if changed else SplitFiles(""),
                code=code,
                names=names,
                part=matrix.embed.part if code else None,
            )

    def _split(self, split: str) -> Iterator[Stage]:
        files, config, parse = SplitFiles(split), self.params["splits"][split], self.params["parse"]
        on, settings = {"split": split}, {"split": config, "parse": parse}
        names = [config.get("lists"), config.get("concept_file"), parse.get("model")]
        parsing = Stage(
            "splits", on, settings, set(), files, [self._parser_code], names, self._parser
        )
        yield parsing
        nouns = config["kind"] == "common"
        if nouns:
            yield replace(parsing, kind="nouns")
        yield self._vocabulary(files)
        for condition in (each for each in self.conditions if each.split == split):
            if "sample" in condition.files.own and not condition.further_seed:
                variant = self.params["variants"][condition.variant]
                drawn = {"seen": variant.get("seen", False), "share": variant.get("share", 1)}
                yield Stage("sample", {"condition": condition.name}, drawn, files=condition.files)
                yield self._vocabulary(condition.files)
            yield from _helpers(condition)
            for model in condition.models:
                yield from _training(condition, model)
                yield _decoding(condition, model, nouns)
        for name, entry in external_on(self.params, split).items():
            for seed, own in external_runs(self.params, split, entry).items():
                yield self._external(name, entry, seed, own, nouns)
        evaluate = self.params["evaluate"]
        metrics = evaluate.get("metrics", METRICS)
        yield Stage(
            "evaluate",
            on,
            {
                **settings,
                "evaluate": evaluate,
                "part": self.params["decode"].get("part", "test"),
                **_precision(self.matrix),
            },
            files=files,
            code=[
                self._parser_code,
                *(METRICS.code(name) for name in metrics if name in METRICS or is_plugin(name)),
            ],
            names=[names, evaluate.get("encoder"), evaluate.get("instances")],
        )
        if nouns and RECALL in evaluate.get("metrics", [RECALL]):
            yield from self._diagnosis(parsing, split)

    def _diagnosis(self, parsing: Stage, split: str) -> Iterator[Stage]:
        """Validation has no images on which false alarms are counted, and so has no diagnosis."""
        given, decode = self.params.get("diagnose") or {}, self.params["decode"]
        networks, part = trained_networks(self.rows(split)), decode.get("part", "test")
        if networks and part == "test" and load_settings(DiagnoseConfig, given, "diagnose").samples:
            models = dict.fromkeys(network.model for network in networks)
            matching = self.params["evaluate"].get("matching")
            settings = {
                "diagnose": given,
                "networks": list(map(asdict, networks)),
                "evaluate": {"metrics": [RECALL], "matching": matching},
                "decode": decode,
                "part": part,
                **_precision(self.matrix),
            }
            yield Stage(
                "diagnose",
                parsing.arguments,
                parsing.settings | settings,
                files=parsing.files,
                code=sorted(
                    {*parsing.code}.union(*(_architecture(self.matrix, m) for m in models))
                ),
                names=[parsing.names, *(_model_files(self.matrix.models[m]) for m in models)],
            )

    def _external(
        self, name: str, entry: ExternalConfig, seed: int, files: SplitFiles, nouns: bool
    ) -> Stage:
        values = {"split": files.name.partition(JOIN)[0], "seed": seed}
        results = entry.results and filled(entry.results, values)
        command = entry.command and filled(entry.command, values)
        unused = {"splits": None, "matching": None, "seeds_on": None}
        settings = {
            "external": {**asdict(entry), **unused, "results": results, "command": command},
            "part": self.params["decode"].get("part", "test"),
            **_precision(self.matrix),
        }
        names = [entry.model, results, entry.questions, *entry.code, *code_of(command or "")]
        on = {"split": files.name, "system": name}
        return Stage("external", on, settings, _unused(nouns=nouns), files, names=names)

    def _vocabulary(self, files: SplitFiles) -> Stage:
        settings = {"vocabulary": self.params["vocabulary"]}
        return Stage("vocabulary", {"condition": files.name}, settings, files=files)

    def _report(self) -> Stage:
        # The report prints most settings and the parts' titles, and asks models for their attention.
        code = {name for model in self.matrix.models for name in _architecture(self.matrix, model)}
        code |= {self._parser_code, self.matrix.regions.code}
        for condition in self.conditions:
            code |= {condition.matrix.regions.code}
            code.update(_embedder(condition.matrix)[1] if "embed" in condition.all_helpers else ())
            code.update(*(_system_code(config) for _, config in condition.systems.values()))
        concepts = [split.get("concept_file") for split in self.params["splits"].values()]
        settings = {"params": self.params, **_precision(self.matrix)}
        return Stage("report", settings=settings, code=sorted(code), names=concepts)


def _model_files(entry: ModelConfig) -> list[Any]:
    """The options that may name files which the model reads whenever it is built."""
    return [entry.options if is_plugin(entry.architecture) else entry.options.get("model")]


def _unused(**is_used: object) -> set[str]:
    return {name for name, used in is_used.items() if not used}


def _unused_helpers(used: set[str]) -> set[str]:
    return {"embed", *HELPERS} - used


def _helpers(condition: Condition) -> Iterator[Stage]:
    matrix, files, params = condition.matrix, condition.files, condition.matrix.params
    for kind in filter(condition.all_helpers.__contains__, HELPERS):
        settings, unused = {kind: params.get(kind, {})}, set[str]()
        code, names = list[str](), list[Any]()
        if kind == "prior":
            settings = {
                "network": params["network"],
                "train": FOLLOW_DATA | params["train"],
                **_precision(matrix),
            }
            code = ["models.prior"]
        elif kind == "evidence":
            searches = (config.search_method for _, config in condition.systems.values())
            settings["without"] = sorted({s.left_out for s in searches if kind in s.helpers})
            unused = _unused(embed=matrix.reads_text, precision=matrix.reads_text)
            if matrix.reads_text:
                embed, code, names = _embedder(matrix)
                settings |= embed | _precision(matrix)
        settings = {} if kind == "frequencies" else settings | {"seed": matrix.seed}
        yield Stage(kind, {"condition": condition.name}, settings, unused, files, code, names)


def _training(condition: Condition, model: str) -> Iterator[Stage]:
    matrix, files, entry = condition.matrix, condition.files, condition.matrix.models[model]
    on = {"condition": condition.name, "model": model}
    if condition.retriever(model):
        settings = {"prototypes": matrix.values("prototypes", model), "seed": matrix.seed}
        yield Stage("prototypes", on, settings, _unused_helpers(condition.helpers(model)), files)
    unused = _unused(prototypes=condition.retriever(model))
    steps = sorted({config.step for config in condition.systems_of(model).values() if config.step})
    kept = {"keep_steps": steps} if steps else {}
    settings = {
        "architecture": entry.architecture,
        "train": FOLLOW_DATA | matrix.values("train", model) | kept,
        "seed": matrix.seed,
        **_precision(matrix),
    }
    code = _architecture(matrix, model)
    if matrix.values("train", model).get("compose") is not None:
        code.append("training.compose")
    names = [*_model_files(entry), entry.options.get("vectors_from")]
    built = {"options": entry.options, "network": matrix.values("network", model)}
    yield Stage("train", on, settings | built, unused, files, code, names)
    if any(config.self_critical for config in condition.systems_of(model).values()):
        reward = {"self_critical": matrix.values("self_critical", model)}
        yield Stage("self_critical", on, settings | reward, unused, files, code, names)


def _decoding(condition: Condition, model: str, nouns: bool) -> Stage:
    matrix, files, systems = condition.matrix, condition.files, condition.systems_of(model)
    entry, configs = matrix.models[model], systems.values()
    used = {helper for name in systems for helper in condition.helpers(model, name)}
    settings = {"decode": matrix.params["decode"], "seed": matrix.seed, **_precision(matrix)}
    settings["systems"] = {}
    for name, config in systems.items():
        prototypes = matrix.values("prototypes", model, name) if condition.retriever(model) else {}
        settings["systems"][name] = asdict(replace(config, seeds_on=None, prototypes=prototypes))
    names = _model_files(entry)
    code = set(_architecture(matrix, model)).union(*map(_system_code, configs))
    if "embed" in used:
        embed, embedder_code, embedder_files = _embedder(matrix)
        settings |= embed
        code.update(embedder_code)
        names += embedder_files
    code |= {"models.prior"} if "prior" in used else set()
    rewarded = any(config.self_critical for config in configs)
    unused = _unused_helpers(used) | _unused(
        nouns=nouns, self_critical=rewarded, prototypes=condition.retriever(model)
    )
    on = {"condition": condition.name, "model": model}
    return Stage("decode", on, settings, unused, files, sorted(code), names)
