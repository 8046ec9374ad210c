"""The base classes of the parts that `regions.backend` names."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.store.features import Regions
from captioning.vision.image_part import ImagePart


class RegionSource[O](ImagePart[O]):
    """Gives each image's region features, by computing them or by reading them from files."""

    # True if each image's first region describes the whole picture, as `retriever: grid` needs.
    has_global_vector = False
    dual_encoder: str | None = None  # the image-text encoder whose pooled output is that region
    stand_in = "the whole picture as its one region"  # what an image with no region is given

    @property
    def features_name(self) -> str:
        """How a report names the features when it explains why a system is open or unknown."""
        return f"features from {self.weights}"

    @property
    def origin(self) -> str:
        """Where the regions come from, as a phrase for the doctor and for a report on COCO."""
        return self.title


class Extractor[O](RegionSource[O]):
    """Computes region features from pictures. Plug-ins subclass this as `captioning.Extractor`."""

    @abstractmethod
    def __call__(self, images: list[Any]) -> list[Regions]:
        """Return the regions of each image. `images` are the results of `prepare`."""

    def extract(self, images: list[Any]) -> list[Regions]:
        """Call the extractor, and check the shapes of its result."""
        found = self(images)
        require(
            isinstance(found, list)
            and len(found) == len(images)
            and all(isinstance(each, Regions) for each in found),
            f"{self.name} must return a list with one captioning.Regions for each image",
        )
        for each in found:
            given = [getattr(a, "shape", ()) for a in (each.features, each.boxes, each.classes)]
            count = given[0][0] if given[0] else 0
            require(
                count and given == [(count, found[0].features.shape[-1]), (count, 4), (count,)],
                f"{self.name} must give arrays of features [M, width], boxes [M, 4] and classes "
                f"[M], with M at least 1 and one width for all images, not the shapes {given}",
            )
        return found


class Importer[O](RegionSource[O]):
    """Reads region features that were computed elsewhere, so it cannot encode a new picture."""

    needs = ()
    seconds_per_picture = 0

    @abstractmethod
    def describe_sample(
        self, ids: Sequence[str], pictures: Sequence[Path], needs_boxes: bool
    ) -> str:
        """Check that every image has features, read a few of them, and describe those."""

    @abstractmethod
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
        """Write the region store to `out`. Finished shards are kept in the folder `resume`."""
