"""`report.html`: a self-contained page that shows two systems' captions beside each picture."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from captioning.base.files import write_text
from captioning.base.pages import fill_page, script_json
from captioning.reporting.cases import UNCOUNTED, Cases, drawn
from captioning.reporting.thumbnails import thumbnails

TEMPLATE = Path(__file__).with_name("browser.html")
MOST_IMAGES = 2000
MOST_BYTES = 29_000_000


class TextNumbers(dict[str, int]):
    """Numbers each distinct caption and image name, so that the page stores each only once."""

    def numbers(self, texts: Iterable[str]) -> list[int]:
        return [self.setdefault(text, len(self)) for text in texts]


def _turns(lists: Iterable[Iterable[str]]) -> Iterator[str]:
    return (each for each in chain.from_iterable(zip_longest(*lists)) if each is not None)


def _order(splits: Iterable[Cases]) -> list[str]:
    """Interleave each pair's images and the other images, so that any prefix has some of each."""
    strata = []
    for cases in splits:
        of_targets = [cases.groups[target.name, "present"] for target in cases.targets]
        strata += [*of_targets, frozenset(cases.references).difference(*of_targets)]
    return list(dict.fromkeys(_turns(map(drawn, strata))))


def _system(cases: Cases, key: str, images: Sequence[str], texts: TextNumbers) -> dict[str, Any]:
    said = cases.systems[key]
    namesakes = sum(other.name == said.name for other in cases.systems.values())
    name = f"{said.name} ({key})" if namesakes > 1 else said.name
    counts = {
        depth: {
            target.name: {
                outcome.name: [*count, count.percent]
                for outcome in cases.outcomes
                for count in [cases.count(key, target.name, outcome, depth)]
            }
            for target in cases.targets
        }
        for depth in cases.depths
    }
    prototypes = [list(map(texts.numbers, said.prototypes.get(image, ()))) for image in images]
    return {
        "key": key,
        "name": f"{name}, seed {said.seeds[0]}" if len(said.seeds) > 1 else name,
        "rule": said.rule or "",
        "captions": [texts.numbers(said.captions.get(image, ())) for image in images],
        "prototypes": prototypes if said.prototypes else [],
        "counts": counts,
    }


def _definitions(cases: Cases) -> str:
    sentences = [cases.definitions, "The percentage of hits is recall."]
    if any(len(said.seeds) > 1 for said in cases.systems.values()):
        sentences.append(
            "These counts are for the first seed, as in tables/counts.csv. The report's other tables give "
            "the mean over seeds."
        )
    return " ".join(sentences)


def _split(name: str, cases: Cases, kept: set[str], texts: TextNumbers) -> dict[str, Any]:
    images = drawn(kept.intersection(cases.references))
    outcomes = [*cases.outcomes, UNCOUNTED] if cases.of_pairs else cases.outcomes
    groups = dict.fromkeys(outcome.group for outcome in outcomes)
    sample = (
        f"The list is a sample: {len(images):,} of {len(cases.references):,} pictures, taken in turn "
        "from each pair's pictures and from the rest, in the order of the SHA-256 of their ids. The "
        "counts cover all pictures."
    )
    return {
        "name": name,
        "title": cases.title,
        "definitions": _definitions(cases),
        "sample": sample if len(images) < len(cases.references) else "",
        "depths": cases.depths,
        "pairs": [target.name for target in cases.targets],
        "outcomes": [o._asdict() | {"counted": o in cases.outcomes} for o in outcomes],
        "images": texts.numbers(images),
        "groups": {
            target.name: {
                group: [at for at, i in enumerate(images) if i in cases.groups[target.name, group]]
                for group in groups
            }
            for target in cases.targets
        },
        "references": [texts.numbers(cases.references[image]) for image in images],
        "systems": [_system(cases, key, images, texts) for key in cases.systems],
        "marks": {  # last, when every text has its number
            rule or "": {texts[text]: spans for text, spans in marks.items() if text in texts}
            for rule, marks in cases.marks.items()
        },
    }


def _pictures(splits: Sequence[Cases], kept: set[str], texts: TextNumbers, room: int) -> str:
    """One line per thumbnail: the number of the image's name, then its base 64 data."""
    paths = {image: path for cases in splits for image, path in cases.pictures.items()}
    prototypes = (
        other
        for cases in splits
        for said in cases.systems.values()
        for image in drawn(kept.intersection(said.prototypes))
        for other, _ in said.prototypes[image]
    )
    large = {image: paths[image] for image in drawn(kept) if image in paths}
    small = {image: paths[image] for image in prototypes if image in paths and image not in kept}
    made = thumbnails(large, small, room)
    return "\n".join(f"{texts[image]} {data}" for image, data in made.items())


def write_browser(title: str, lead: Sequence[str], splits: Mapping[str, Cases], path: Path) -> None:
    """Write the page. `lead` has paragraphs of plain text, shown above the pictures."""
    order, count = _order(splits.values()), MOST_IMAGES
    while True:
        kept, texts = set(order[:count]), TextNumbers()
        shown = [_split(name, cases, kept, texts) for name, cases in splits.items()]
        data = script_json({"lead": list(lead), "splits": shown, "texts": list(texts)})
        if len(data) <= MOST_BYTES / 2 or not kept:
            break
        count = len(kept) * 3 // 4
    parts = {"title": html.escape(title), "data": data}
    room = MOST_BYTES - len(fill_page(TEMPLATE, **parts, pictures="").encode())
    pictures = _pictures(list(splits.values()), kept, texts, room)
    write_text(path, fill_page(TEMPLATE, **parts, pictures=pictures))
