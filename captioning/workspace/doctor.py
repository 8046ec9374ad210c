"""What a run needs from outside its workspace, checked before it starts and not hours in."""

import json
import logging
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from captioning.base.devices import has_bf16, pick_device, precision_on
from captioning.base.errors import CaptioningError, require
from captioning.base.files import digest, write_json
from captioning.base.hardware import nvidia_gpus
from captioning.base.parts import ConfiguredPart
from captioning.base.placement import DeviceName, using_device
from captioning.base.precision import using_precision
from captioning.base.settings import load_settings
from captioning.benchmark.nikolaus import read_ids
from captioning.datasets.folders import Loaded
from captioning.datasets.location import PrepareConfig
from captioning.datasets.own import gather_own
from captioning.datasets.prepare import PUBLISHED
from captioning.datasets.thumbnails import read_thumbnails
from captioning.evaluation.java import java_version
from captioning.experiment.entry import ModelConfig
from captioning.experiment.params import Params
from captioning.experiment.plan import Plan
from captioning.language.parsers import Parser
from captioning.language.vectors import word_vectors
from captioning.models.base import NetworkConfig
from captioning.store.layout import ARTIFACTS, BASE
from captioning.training.config import TrainConfig
from captioning.vision.embeddings import embed_batch, make_embedder
from captioning.vision.extractors.base import Importer
from captioning.vision.extractors.registry import RegionsConfig
from captioning.vision.regions import make_extractor
from captioning.workspace.cost import describe_cost
from captioning.workspace.disk import DOWNLOADS, check_disk

log = logging.getLogger(__name__)

PARTS = (
    "packages build device data lists regions embed parser vectors tokenizers java "
    "programs disk cost"
).split()
PASSED = ARTIFACTS / "doctor.json"


@dataclass(frozen=True)
class Finding:
    part: str
    text: str
    ok: bool = True

    @classmethod
    def of(cls, part: str, check: Callable[[], str]) -> "Finding":
        try:
            return cls(part, check())
        except (CaptioningError, ImportError, OSError) as error:
            return cls(part, str(error), False)


def _read_data(config: PrepareConfig) -> Loaded:
    root = Path(config.path)
    loaded = gather_own(config) if config.is_own else PUBLISHED[config.dataset][0](root)
    require(loaded.examples, f"{root} holds no captioned image")
    return loaded


def _count_vectors(backend: str, source: str | None, size: int) -> int:
    return len(word_vectors(backend, source, ["a", "the", "man", "dog", "red", "two"], size))


def _count_tokens(model: ModelConfig) -> int:
    return len(model.kind.make_tokenizer(model.typed_options()) or ())


def _require_installed(part: ConfiguredPart[Any]) -> None:
    missing = part.missing()
    require(not missing, f"{part.name} needs {missing}")


def _noise() -> Image.Image:
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8))


class Doctor:
    """Each check tries the real thing: it reads the data, or fetches, loads and runs the weights."""

    def __init__(self, params: Params, plan: Plan, passed: dict[str, Any]) -> None:
        self.params, self.passed = params, passed
        self.images = self.bytes_an_image = 0
        self.plan, self.trainings = plan, plan.of_kind("train")

    def _once[T](self, settings: dict[str, Any], trial: Callable[[], T]) -> T:
        """A slow trial, unless it has passed here with these settings and their files."""
        names = [
            value.removeprefix("local-dir:")
            for value in settings.values()
            if isinstance(value, str)
        ]
        key = digest([platform.node(), sys.prefix, settings, [Path(n).exists() for n in names]])
        if key not in self.passed:
            self.passed[key] = trial()
        result: T = self.passed[key]
        return result

    @cached_property
    def _loaded(self) -> Loaded:
        return _read_data(self.params.prepare)

    def packages(self) -> str:
        missing = [name for name in ("dvclive", "matplotlib") if find_spec(name) is None]
        require(not missing, f"{', '.join(missing)} is missing: install captioning with [pipeline]")
        return f"Python {platform.python_version()}, torch {torch.__version__}"

    def build(self) -> str:
        if torch.version.cuda:
            return f"torch is built for CUDA {torch.version.cuda}"
        if self.params.device != "cpu" and (found := nvidia_gpus()):
            raise CaptioningError(
                f"this machine has a GPU ({found[0].name}), but torch is a CPU build. Run `make env "
                "BUILD=cuda` in the checkout, or install a CUDA build of torch, or set device to cpu"
            )
        return "torch is built for the CPU"

    def device(self) -> str:
        configs = [load_settings(TrainConfig, s.settings["train"], "train") for s in self.trainings]
        device = pick_device(self.params.device)
        on_cpu = device.type == "cpu"
        if any(config.compile for config in configs):
            compiler = os.environ.get("CXX", "g++") if on_cpu else os.environ.get("CC", "gcc")
            require(shutil.which(compiler), f"train.compile needs {compiler}: install it")
        if not on_cpu:
            gpus, wanted = torch.cuda.device_count(), max(config.processes for config in configs)
            require(wanted <= gpus, f"train.processes is {wanted}, and torch sees {gpus} GPUs")
        with using_precision(self.params.precision):
            precision: str = precision_on(device)
        if precision == "bf16" and not has_bf16(device):
            log.warning("this processor only emulates bf16, which is slower: set precision to auto")
            precision += ", emulated"
        if on_cpu:
            why = "" if self.params.device == "cpu" else ", since torch sees no GPU"
            return f"the CPU{why}; {precision}"
        return f"{', '.join(map(torch.cuda.get_device_name, range(gpus)))}; {precision}"

    def data(self) -> str:
        config = self.params.prepare
        if config.dataset == "scenes":
            self.images = config.scenes.images
            return f"{self.images:,} scenes, which the pipeline draws"
        if config.download:
            self.images = DOWNLOADS[config.dataset].images
            return f"{config.dataset}, which `prepare` downloads once into {config.root(Path())}"
        self.images = self._once(asdict(config), lambda: len(self._loaded.examples))
        return f"{self.images:,} captioned images under {config.path}"

    def lists(self) -> str:
        files = filter(None, (split.lists_file() for split in self.params.splits.values()))
        sizes = [f"{file.name} ({sum(map(len, read_ids(file))):,} ids)" for file in files]
        return ", ".join(sizes) or "not used"

    def _try[T](self, part: ConfiguredPart[Any], trial: Callable[[], T], **more: Any) -> T:
        def checked() -> T:
            _require_installed(part)
            return trial()

        return self._once({"part": part.name, **asdict(part.options), **more}, checked)

    def _imported(self, part: Importer[Any], geometry: bool) -> str:
        prepare = self.params.prepare
        # The images are unknown if the data has yet to be made, or the `data` check failed.
        has_data = bool(self.images) and not (prepare.download or prepare.dataset == "scenes")

        def trial() -> str:
            root = Path(prepare.path)
            if has_data and prepare.pictures and prepare.skip_unreadable:
                read_thumbnails(root, self._loaded, True)  # this drops the unreadable pictures
            examples = self._loaded.examples if has_data else []
            ids, pictures = [e.id for e in examples], [root / e.file for e in examples]
            return part.describe_sample(ids, pictures, geometry)

        sample = self._try(part, trial, data=has_data and asdict(prepare), geometry=geometry)
        return f"{part.name} from {part.origin}: {sample}"

    def regions(self) -> str:
        config, part = self.params.regions, self.params.regions.part
        for stage in self.plan.of_kind("regions"):
            variant = load_settings(RegionsConfig, stage.settings["regions"], "regions")
            if isinstance(variant.part, Importer) and stage.key != BASE:
                self._imported(variant.part, variant.geometry)
        if isinstance(part, Importer):
            return self._imported(part, config.geometry)
        if "detector" in part.helpers and self.params.detector.train:
            self._once({"installed": part.name}, partial(_require_installed, part))
            return f"{part.name}, with a detector that the pipeline trains"

        def trial() -> list[int]:
            extractor = make_extractor(config, self._device())
            features = extractor.extract([extractor.prepare(_noise())])[0].features
            require(np.isfinite(features).all(), "the features are not finite: check the weights")
            return list(features.shape)

        count, width = self._try(part, trial)
        self.bytes_an_image = count * width * 2
        return f"{part.name} gives {count} regions of {width:,} values"

    def embed(self) -> str:
        config = self.params.embed
        if not self.plan.of_kind("embed") or not config.enabled:
            return "not used"
        if config.shared_with(self.params.regions.part):  # the `regions` check has run the network
            return f"{config.backend}, from the {self.params.regions.backend}'s pooled vectors"

        def trial() -> int:
            embedder = make_embedder(config, self._device())
            return embed_batch(embedder, [embedder.prepare(_noise())]).shape[1]

        return f"{config.backend} gives {self._try(config.part, trial):,} values"

    def parser(self) -> str:
        config = self.params.parse
        with using_device(self._device_name()):
            self._once(asdict(config), lambda: len(next(Parser(config)(["a black cat"]))))
        return f"{config.backend}, {config.part.weights}"

    def vectors(self) -> str:
        used = set()
        for stage in self.trainings:
            options = asdict(self.params.models[stage.arguments["model"]].typed_options())
            if (backend := options.get("vectors", "learned")) != "learned":
                source = options["vectors_from"]
                size = load_settings(NetworkConfig, stage.settings["network"], "network").embedding
                trial = partial(_count_vectors, backend, source, size)
                self._once({"vectors": backend, "from": source, "size": size}, trial)
                used.add(source or backend)
        return ", ".join(sorted(used)) or "not used"

    def tokenizers(self) -> str:
        found = []
        for name in dict.fromkeys(stage.arguments["model"] for stage in self.trainings):
            model = self.params.models[name]
            if model.kind.brings_tokenizer:
                trial = partial(_count_tokens, model)
                count = self._once({"architecture": model.architecture, **model.options}, trial)
                found.append(f"{name} has {count:,} tokens")
        return ", ".join(found) or "not used"

    def java(self) -> str:
        config = self.params.evaluate
        prepared = config.prepare_tools()
        if not (names := config.needing("java")):
            return "not used"
        return ", and ".join(
            [f"Java {java_version(f'scoring with {", ".join(names)}')}", *prepared]
        )

    def programs(self) -> str:
        """The programs that searches, re-rankers and metrics declare."""
        systems = [config for each in self.plan.conditions for _, config in each.systems.values()]
        declared = {program for each in systems for program in each.search_method.programs}
        declared.update(*(each.reranker.programs for each in systems if each.reranker))
        declared |= self.params.evaluate.programs()
        absent = sorted(program for program in declared if not shutil.which(program))
        require(not absent, f"install {' and '.join(absent)}, which must be on the PATH")
        return ", ".join(sorted(declared)) or "none needed"

    def disk(self) -> str:
        return check_disk(self.params, self.plan, self.images, self.bytes_an_image)

    def cost(self) -> str:
        return describe_cost(self.plan, self.images)

    def _device_name(self) -> DeviceName:
        """The `device` check names a missing GPU, and the others go on without it."""
        return "cpu" if self.params.device == "cpu" else "auto"

    def _device(self) -> torch.device:
        return pick_device(self._device_name())

    def examine(self) -> Iterator[Finding]:
        for part in PARTS:
            yield Finding.of(part, getattr(self, part))


def check_needs(params: Params, plan: Plan) -> None:
    """Name every missing part at once. This runs after each edit, so it repeats no slow trial."""
    passed = {}
    with suppress(OSError, ValueError):
        passed = json.loads(PASSED.read_bytes())
    faults = [found for found in Doctor(params, plan, passed).examine() if not found.ok]
    for fault in faults:
        if fault.part == "build":  # a run can go on, on the CPU
            log.warning("%s", fault.text)
    faults = [fault for fault in faults if fault.part != "build"]
    listed = "\n".join(f"{fault.part}: {fault.text}" for fault in faults)
    require(not faults, listed)
    write_json(PASSED, passed)
