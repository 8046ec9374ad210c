"""`tables/prototypes.jsonl`: the prototypes that each caption was written with."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from captioning.base.files import atomic
from captioning.base.names import image_id
from captioning.datasets.dataset import Images, read_images
from captioning.reporting.cases import Cases
from captioning.store.layout import DATASET

FILE = "tables/prototypes.jsonl"


def prototype_records(cases: Mapping[str, Cases], images: Images) -> Iterator[dict[str, Any]]:
    """One record for each split, system that reads prototypes, and image that it captioned."""
    # Scoring normalizes ids, and the records give them as the data set spells them.
    named = {
        image_id(name): {"image_id": name, "file_name": file}
        for name, file in zip(images.ids, images.files, strict=True)
    }
    for split, own in cases.items():
        for system, said in own.systems.items():
            for image, prototypes in said.prototypes.items():
                yield {
                    "split": split,
                    "system": system,
                    "seed": next(iter(said.seeds), None),
                    **named[image],
                    "caption": said.captions[image][0],
                    "prototypes": [named[other] | {"caption": text} for other, text in prototypes],
                }


def publish_prototypes(cases: Mapping[str, Cases], out: Path) -> str:
    """Write the file if any system reads prototypes, and return the sentence that names it."""
    if not any(said.prototypes for own in cases.values() for said in own.systems.values()):
        return ""
    with atomic(out / FILE) as scratch, scratch.open("w", encoding="utf-8") as file:
        records = prototype_records(cases, read_images(DATASET))
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return (
        f"`{FILE}` has a line of JSON for each system that reads prototypes and each scored image: "
        "the image, the system's caption, and each prototype's image and caption."
    )
