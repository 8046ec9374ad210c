"""Where a workspace keeps things. `dvc.yaml` names the same places."""
# Plumbing: no result depends on this file.

from collections.abc import Mapping
from pathlib import Path

PARAMS = Path("params.yaml")
USER_FILES = Path("data")
RELEASE = Path(".captioning/release.json")  # the files that `init` or `update` put here
UPDATING = Path(".captioning/updating")  # there while an update is unfinished
WATCHED = Path(".captioning/watched.json")
KEPT = Path("kept")  # where `update` moves a user's file that is in its way
ARTIFACTS = Path("artifacts")
SETTINGS = ARTIFACTS / "settings"
DATASET = ARTIFACTS / "dataset"
DETECTOR = ARTIFACTS / "detector"
REGIONS = ARTIFACTS / "regions"
EMBED = ARTIFACTS / "embed"
FEATURES = ARTIFACTS / "features"  # of the variants that have their own
PARSES = ARTIFACTS / "parses"
REPORTS = Path("reports")
# Outside DVC's outputs, which it deletes before a stage runs and hashes after.
RESUME = ARTIFACTS / "resume"
TIMES = ARTIFACTS / "times"
RERUN = "+"  # between a split's name, a variant's and a further seed


class FeatureFiles:
    def __init__(self, variant: str = "") -> None:
        """A variant shares what it has no folder for."""
        self.regions, self.embed = (
            own if variant and (own := FEATURES / variant / shared.name).is_dir() else shared
            for shared in (REGIONS, EMBED)
        )
        self.settings = SETTINGS / "features" / variant if variant else SETTINGS


class SplitFiles:
    def __init__(self, split: str) -> None:
        """`split` may name a rerun."""
        self.name, (base, *rerun) = split, split.split(RERUN)
        top = ARTIFACTS / "splits" / base
        self.variants, self.outside = top / "variants", top / "outside"
        self.nouns = top / "nouns.parquet"
        self.folder = self.variants / RERUN.join(rerun) if rerun else top
        features = FeatureFiles(*rerun[:1])
        self.regions, self.embed = features.regions, features.embed
        self.split = self.folder / "split.parquet"
        self.vocabulary = self.folder / "vocabulary.parquet"
        self.vse = self.folder / "vse"
        self.entities = self.folder / "entities"
        self.planner = self.folder / "planner/model.safetensors"
        self.evidence = self.folder / "evidence/model.safetensors"
        self.prior = self.folder / "prior/model.safetensors"
        self.scores = self.folder / "scores.parquet"

    def fingerprint(self, model: str, stage: str) -> Path:
        """`model` is empty for a stage of the whole split."""
        return SETTINGS / "runs" / self.name / model / f"{stage}.json"

    def prototypes(self, model: str) -> Path:
        return self.folder / "prototypes" / f"{model}.parquet"

    def system_prototypes(self, model: str, system: str, overrides: Mapping[str, object]) -> Path:
        """Those that a system is decoded with: its model's, unless it overrides their settings."""
        if not overrides:
            return self.prototypes(model)
        return self.captions(model, system).with_suffix(".prototypes.parquet")

    def checkpoint(self, model: str, self_critical: bool = False) -> Path:
        if self_critical:
            return self.folder / "self_critical" / model / "model.safetensors"
        return self.folder / "models" / f"{model}.safetensors"

    def curves(self, model: str) -> Path:
        return self.folder / "curves" / model

    def captions(self, model: str, system: str) -> Path:
        return self.folder / "captions" / model / f"{system}.json"
