"""Designs a blind comparison of two systems' captions (Tian and Oh 2019, section 4.3).

The study's key, `key.json`, records which system wrote each caption. Raters never see the key.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from captioning.base.errors import CaptioningError, require, some
from captioning.base.files import digest, write_json
from captioning.base.settings import load_settings
from captioning.base.textfiles import read_json
from captioning.evaluation.files import ByImage
from captioning.language import lexicon
from captioning.language.tokens import words
from captioning.store.artifacts import FORMAT_VERSION

KEY = "key.json"
SUBSETS = {"colour": lexicon.COLOURS, "count": frozenset(lexicon.NUMBERS)}


@dataclass(frozen=True)
class StudyItem:
    image: str
    captions: tuple[str, str]  # in the order that raters see them
    swapped: bool  # true if the first caption shown is the second system's
    subsets: list[str]  # the SUBSETS that have a word in one of the image's references


@dataclass(frozen=True)
class Study:
    systems: tuple[str, str]
    items: dict[str, StudyItem]  # in the order shown, under names that do not reveal the image
    identical: int  # how many images were left out because both captions have the same words
    version: int = FORMAT_VERSION

    def write(self, folder: Path) -> None:
        write_json(folder / KEY, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        values = read_json(folder / KEY)
        if isinstance(values, dict) and values.get("version", 0) not in range(FORMAT_VERSION + 1):
            raise CaptioningError(f"{folder / KEY} is from a later release: upgrade captioning")
        return load_settings(cls, values, "", str(folder / KEY))


def design(
    names: tuple[str, str],
    results: Sequence[ByImage],
    references: Mapping[str, Sequence[str]],
    count: int,
    seed: int,
) -> Study:
    """Draw up to `count` images at random. Each system is shown first for half of the images."""
    a, b = results
    odd = sorted(a.keys() ^ b.keys())
    require(
        not odd, f"{' and '.join(names)} must caption the same images; only one has {some(odd)}"
    )
    differing = [image for image in sorted(a) if words(a[image][0]) != words(b[image][0])]
    require(differing, f"{' and '.join(names)} give every image the same caption")
    rng = random.Random(seed)
    chosen = rng.sample(differing, min(count, len(differing)))
    sides = rng.sample([index % 2 == 1 for index in range(len(chosen))], len(chosen))
    salt, items = digest([a, b, count, seed]), {}
    for image, swapped in zip(chosen, sides, strict=True):
        said = {word for text in references[image] for word in words(text)}
        shown = (b[image][0], a[image][0]) if swapped else (a[image][0], b[image][0])
        subsets = [name for name, listed in SUBSETS.items() if said & listed]
        # A letter first, or a spreadsheet may take the name for a number.
        items[f"q{digest([salt, image])[:12]}"] = StudyItem(image, shown, swapped, subsets)
    return Study(names, items, len(a) - len(differing))
