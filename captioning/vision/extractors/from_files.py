"""Region features from the user's files. `vision/imported/` has the reader of each format."""

from collections.abc import Callable, Sequence
from pathlib import Path

from captioning.base.errors import require
from captioning.store.features import Regions
from captioning.vision.extractors.base import Importer
from captioning.vision.imported import ImportedConfig, import_regions
from captioning.vision.imported.sample import check_features


class FileImporter(Importer[ImportedConfig]):
    Options = ImportedConfig
    stand_in = "one region of zeros"
    features_name = "the imported features"

    @property
    def origin(self) -> str:
        return self.options.path

    def describe_sample(
        self, ids: Sequence[str], pictures: Sequence[Path], needs_boxes: bool
    ) -> str:
        for key in ("path", "boxes", "index"):
            name = getattr(self.options, key)
            require(not name or Path(name).exists(), f"regions.imported.{key}: no {name}")
        return check_features(self.options, ids, pictures, needs_boxes)

    def write_store(
        self,
        ids: Sequence[str],
        pictures: Sequence[Path],
        out: Path,
        shard_size: int,
        geometry: Callable[[Regions], Regions] | None,
        resume: Path,
        resume_key: str,
    ) -> None:
        import_regions(self.options, ids, pictures, out, shard_size, geometry, resume, resume_key)
