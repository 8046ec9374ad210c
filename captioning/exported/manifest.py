"""An export's settings file, and the names of its other files, all relative to the export's folder."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from captioning.base.errors import require
from captioning.base.files import write_json
from captioning.base.parts import OPTIONS
from captioning.base.precision import Precision
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.composers.planning.config import PlanConfig
from captioning.composers.rewriting.config import EditConfig
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.systems.components import ComponentFiles
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.extractors.registry import RegionsConfig

KIND, VERSION = "captioning export", 1

SETTINGS = "system.json"
MODEL = "model.safetensors"
VOCABULARY = "vocabulary.parquet"
VSE = "vse.safetensors"
PLANNER = "planner.safetensors"
EVIDENCE = "evidence.safetensors"
FREQUENCIES = "frequencies.safetensors"
PRIOR = "prior.safetensors"
EXTRACTOR = "extractor"
EMBEDDER = "embedder"
INDEX = "index"
CODE = "code"


def files_in(folder: Path) -> ComponentFiles:
    return ComponentFiles(
        *(folder / name for name in (MODEL, VOCABULARY, PRIOR, PLANNER, VSE, EVIDENCE, FREQUENCIES))
    )


@dataclass(frozen=True)
class Ranking:
    by: str
    beam: int
    by_default: bool  # False if the system re-ranks only when `--rerank` is given


@dataclass(frozen=True)
class Manifest:
    system: str
    split: str
    beam: int
    ranking: Ranking | None
    decode: DecodeConfig
    regions: RegionsConfig
    embed: EmbedConfig
    prototypes: PrototypesConfig | None
    entities: int  # the number of entities predicted for each image
    seed: int
    numbered: bool  # whether the data set's image ids are the numbers in the file names
    plan: PlanConfig | None = None
    prior_weight: float = 0
    search: str | None = None
    precision: Precision = None
    architecture: str | None = None  # only for people: loading reads the checkpoint's header
    edit: EditConfig | None = None
    diversity: float = 0
    options: dict[str, Any] = field(default_factory=dict)  # of the search

    def __post_init__(self) -> None:
        self.config()

    def config(self) -> SystemConfig:
        rerank = self.ranking.by if self.ranking else None
        return SystemConfig(
            self.beam,
            rerank,
            plan=self.plan,
            prior_weight=self.prior_weight,
            search=self.search,
            edit=self.edit,
            diversity=self.diversity,
            options=self.options,
        )

    def write(self, folder: Path) -> None:
        values = asdict(self)
        for section in (values, values["regions"], values["embed"]):
            if not section[OPTIONS]:  # earlier releases refuse this key
                del section[OPTIONS]
        write_json(folder / SETTINGS, {"kind": KIND, "version": VERSION, **values})

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / SETTINGS
        values = read_json(path) if path.is_file() else None
        require(
            isinstance(values, dict) and values.pop("kind", None) == KIND,
            f"{folder} is not an exported system: make one with `captioning export`",
        )
        assert values is not None
        version = values.pop("version", None)
        require(
            isinstance(version, int) and version <= VERSION,
            f"{folder} has format version {version}, and this release reads up to {VERSION}: "
            "upgrade captioning",
        )
        return load_settings(cls, values, "", str(path))
