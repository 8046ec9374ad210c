"""The paths of a workspace's files, for the code that reads and writes them."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

PARAMS = Path("params.yaml")
PLAN = Path("plan.json")  # the list of stages for params.yaml; dvc.yaml loops over it
LOCK = Path("dvc.lock")
USER_FILES = Path("data")
RELEASE = Path(".captioning/release.json")  # lists the files that `init` or `update` wrote
UPDATING = Path(".captioning/updating")  # exists while an update is unfinished
LIBRARY_LINK = Path(".captioning/library")  # a link through which DVC watches the installed library
IGNORED = Path(".dvcignore")
KEPT = Path("kept")  # where `update` moves a user's file that it would overwrite
ARTIFACTS = Path("artifacts")
INPUTS = ARTIFACTS / "inputs"
SETTINGS = ARTIFACTS / "settings"
SETTINGS_SOURCES = SETTINGS / "sources"  # digests of the inputs of the settings files
DATASET = ARTIFACTS / "dataset"
DETECTOR = ARTIFACTS / "detector"
REGIONS = ARTIFACTS / "regions"
EMBED = ARTIFACTS / "embed"
FEATURES = ARTIFACTS / "features"  # features of the variants that extract their own
PARSES = ARTIFACTS / "parses"
SPLITS = ARTIFACTS / "splits"
SCORES = ARTIFACTS / "scores"
REPORTS = Path("reports")
# These are not DVC outputs, since DVC deletes a stage's outputs before running it.
RESUME = ARTIFACTS / "resume"
TIMES = ARTIFACTS / "times"
DIGESTS = ARTIFACTS / "digests"

BASE = "base"  # the name of the default features, which no variant has changed
JOIN = "+"  # joins a split, a variant and an extra seed, as in common+closed+1


def settings_file(stage: str) -> Path:
    return SETTINGS / f"{stage}.json"


def features_folder(name: str) -> Path:
    """The folder that holds `regions` and `embed`, for BASE or for a variant."""
    return ARTIFACTS if name == BASE else FEATURES / name


class SplitFiles:
    """The paths of the artifacts for one split, under one variant and seed."""

    def __init__(self, name: str, own: Collection[str] = ()) -> None:
        """`name` is a split, followed by any variant and extra seed, as in common+closed+1.

        A variant shares the split's `regions`, `embed` and `sample` (of training images), except
        for those that `own` lists.
        """
        split, *rest = name.split(JOIN)
        top = SPLITS / split
        self.name, self.own = name, sorted(own)
        self.folder = top / "variants" / JOIN.join(rest) if rest else top
        self.regions = features_folder(rest[0] if "regions" in own else BASE) / "regions"
        self.embed = features_folder(rest[0] if "embed" in own else BASE) / "embed"
        sample = top / "variants" / rest[0] if "sample" in own else top
        self.whole_split, self.split = top / "split.parquet", sample / "split.parquet"
        self.training = sample / "training.parquet"  # the split without its test images
        self.vocabulary = sample / "vocabulary.parquet"
        self.nouns = top / "nouns.parquet"
        self.scores = SCORES / f"{split}.parquet"
        self.diagnosis = SCORES / f"{split}.diagnosis.parquet"
        self.vse = self.folder / "vse"
        self.entities = self.folder / "entities"
        self.planner = self.folder / "planner/model.safetensors"
        self.evidence = self.folder / "evidence/model.safetensors"
        self.frequencies = self.folder / "frequencies/counts.safetensors"
        self.prior = self.folder / "prior/model.safetensors"

    def prototypes(self, model: str) -> Path:
        """The file of the prototypes that the model is trained with."""
        return self.folder / "prototypes" / f"{model}.parquet"

    def system_prototypes(self, model: str, system: str) -> Path:
        """The file of the prototypes that a system decoded with, if its model uses prototypes."""
        return self.captions(model, system).with_suffix(".prototypes.parquet")

    def checkpoint(self, model: str, self_critical: bool = False) -> Path:
        if self_critical:
            return self.folder / "self_critical" / model / "model.safetensors"
        return self.folder / "models" / f"{model}.safetensors"

    def curves(self, model: str) -> Path:
        return self.folder / "curves" / model

    def captions(self, model: str, system: str) -> Path:
        return self.folder / "captions" / model / f"{system}.json"

    def external(self, name: str) -> Path:
        """The captions of an external system, which was trained outside this pipeline."""
        return self.folder / "outside" / f"{name}.json"


if not TYPE_CHECKING:

    def __getattr__(name):
        """A workspace of release a87ee03 imports these names before it can check its release."""
        if name in ("outputs", "UNTRACKED"):
            raise SystemExit(
                "error: this workspace was made with an earlier release of captioning. "
                "Run `captioning update .`"
            )
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
