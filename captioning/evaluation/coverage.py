"""Checks that results cover all test images, so that a system cannot omit the ones it gets wrong."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from captioning.base.errors import require, some
from captioning.base.names import image_id
from captioning.base.textfiles import read_json
from captioning.benchmark.matching import Matcher
from captioning.evaluation.answers import CaptionSource
from captioning.evaluation.files import ByImage

OWN = "own"  # the folder in which `captioning split` repeats its files in the data's own layout
WITH_NOUNS = "test_with_nouns"  # the test images, and the images used to count false alarms
MARK = "captioning_split"  # a key of `info`, at the start of each file that `split` writes

VAL2014 = 40_504
# The published lists, and the published systems' results, came from other parsers. Of the images that
# our parser finds, they lack up to 4.5% of a group's and 9% of a pair's.
GROUP_SLACK, PAIR_SLACK = 0.05, 0.1
STRAYS = 0.1  # the share of a test list in which another parser may find no pair

NO_NET_RECALL = (
    "There is no net recall: these images were chosen for showing a pair, so they cannot tell whether a "
    "system guesses a pair from one of its words. To get it, also caption the images whose references "
    f"have a pair's noun or modifier but not the pair. `captioning split` lists them in {WITH_NOUNS}.json."
)


def split_info(pairs: Sequence[str], scored: Sequence[str] | None) -> dict[str, Any]:
    """The `info` of a split's file. `scored` lists the test images, if the file has others too."""
    return {MARK: {"pairs": list(pairs), **({"scored": list(scored)} if scored else {})}}


def _marked(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(4096)


def split_of(references: CaptionSource) -> Mapping[str, Any] | None:
    """The `info` that `captioning split` stored in these references. None for other references."""
    document: Any = references
    if isinstance(references, str | PathLike):
        path = Path(references).absolute()
        if path.parent.name == OWN:
            path = path.parent.with_name(f"{path.name.partition('.')[0]}.json")
        document = read_json(path) if path.suffix == ".json" and _marked(path) else None
    info = document.get("info") if isinstance(document, dict) else None
    noted = info.get(MARK) if isinstance(info, dict) else None
    return noted if isinstance(noted, dict) else None


def scored_in(split: Mapping[str, Any], references: ByImage) -> set[str] | None:
    return {image_id(name) for name in split.get("scored", ())} & references.keys() or None


def pair_images(
    captioned: Collection[str], references: ByImage, matchers: Iterable[Matcher]
) -> set[str] | None:
    """The captioned images that show a pair. None unless, for some matcher, nearly all of them do."""
    images = [image for image in captioned if image in references]
    for matcher in matchers:
        shown = matcher([references[image] for image in images]).any(1)
        if images and (~shown).sum() <= STRAYS * len(images):
            return set(compress(images, shown))
    return None


def require_all(system: str, captioned: Collection[str], wanted: Collection[str], of: str) -> None:
    missing = [image for image in wanted if image not in captioned]
    require(
        not missing,
        f"{system}: there is no caption for {len(missing):,} of the {len(wanted):,} images of {of}: "
        f"{some(missing)}. Caption them all; an empty caption counts as a miss",
    )


def require_group(
    system: str,
    captioned: Collection[str],
    references: ByImage,
    files: Mapping[str, str],
    matcher: Matcher,
) -> dict[str, int] | None:
    """Raise if a published group's test images are missing. Returns their total and captioned counts.

    Returns None unless the references hold COCO's val2014, the only data with known test images.
    """
    pool = list(references)
    if len(pool) != VAL2014:
        pool = [image for image in references if "val2014" in files.get(image, "")]
    if len(pool) != VAL2014:
        return None
    shown = matcher([references[image] for image in pool]) > 0
    absent = np.array([image not in captioned for image in pool])
    wanted = shown.any(1)
    missing = [pool[row] for row in np.flatnonzero(wanted & absent)]
    require(
        len(missing) <= GROUP_SLACK * wanted.sum()
        and (shown[absent].sum(0) <= PAIR_SLACK * shown.sum(0)).all(),
        f"{system}: there is no caption for {len(missing):,} of the {wanted.sum():,} val2014 images that "
        f"show a pair of this group: {some(missing)}. Caption them all. To score other images, name "
        "the pairs with --pairs; those scores are not comparable with the benchmark's",
    )
    return {"images": int(wanted.sum()), "scored": int(wanted.sum()) - len(missing)}
