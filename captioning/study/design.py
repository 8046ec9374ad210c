"""A blind, shuffled comparison of two systems' captions (CNM, section 4.3), and its key."""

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
class Item:
    image: str
    captions: tuple[str, str]  # as shown
    swapped: bool  # caption 1 is the second system's
    subsets: list[str]  # those whose words some reference has


@dataclass(frozen=True)
class Study:
    systems: tuple[str, str]
    items: dict[str, Item]  # in the order shown, under names that give nothing away
    identical: int  # images left out, as the two captions have the same words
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
    """Up to `count` images, drawn evenly. Each system is shown first for half of them."""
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
        items[f"q{digest([salt, image])[:12]}"] = Item(image, shown, swapped, subsets)
    return Study(names, items, len(a) - len(differing))
