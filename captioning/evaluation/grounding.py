"""The metrics that hold a caption against its picture, and so need more than caption files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.evaluation.chair import Chair
from captioning.evaluation.estimates import Bootstrap, Measure
from captioning.evaluation.files import ByImage, Source
from captioning.evaluation.panel import scored_images
from captioning.evaluation.pictures import find_pictures
from captioning.evaluation.scores import Scores

log = logging.getLogger(__name__)

GROUNDED = ("clipscore", "chair")


def instances_beside(references: Source | None) -> list[Path]:
    """COCO keeps instances_val2014.json beside captions_val2014.json."""
    if not isinstance(references, str | PathLike) or "captions" not in Path(references).name:
        return []
    path = Path(references)
    beside = path.with_name(path.name.replace("captions", "instances", 1))
    return [beside] * beside.is_file()


@dataclass(frozen=True)
class Grounding:
    metrics: Sequence[str]
    images: Path | None
    encoder: str | None
    instances: Sequence[Path]

    def __post_init__(self) -> None:
        require(
            self.images or "clipscore" not in self.metrics,
            "clipscore needs the pictures: give --images DIR",
        )
        require(
            self.instances or "chair" not in self.metrics,
            "chair needs COCO's instance file, such as instances_val2014.json: give --instances FILE",
        )

    def __call__(
        self, systems: Sequence[ByImage], references: ByImage | None, files: Mapping[str, str]
    ) -> list[Scores]:
        """On the draws that `score_systems` makes. `files` has the file name of each image."""
        images = scored_images(systems[0], None)
        names = [files.get(image, image) for image in images]
        best = [[results[image][0] for image in images] for results in systems]
        truths = None if references is None else [references[image] for image in images]
        paths = []
        if self.images and "clipscore" in self.metrics:
            paths = find_pictures(self.images, names)
        found: list[list[dict[str, Measure]]] = []
        details: dict[str, Any] = {}
        if "chair" in self.metrics and truths is not None:
            chair = Chair(self.instances)
            found.append(chair(chair.annotated(images, names), best, truths))
        if paths:
            from captioning.evaluation.clipscore import ClipScore

            judge = ClipScore(self.encoder)
            details = judge.details
            if not judge.comparable:
                log.warning("%s", details["encoder"]["note"])
            found.insert(0, judge(paths, best, truths))
        bootstrap = Bootstrap(len(images))
        merged = (
            {k: m for part in own for k, m in part.items()} for own in zip(*found, strict=True)
        )
        return [Scores(len(images), bootstrap.each(own), {}, details) for own in merged]
