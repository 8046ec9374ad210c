"""`report.html`: one file in which to read two systems' captions beside the pictures."""

import base64
import html
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from captioning.base.files import write_text
from captioning.base.images import load_image
from captioning.reporting.cases import Cases, drawn

MOST_IMAGES = 2000
MOST_BYTES = 29_000_000
SIDE, SMALL_SIDE = 256, 72  # of a picture, and of a prototype's
MOST_SMALL = 4000
SMALL_SHARE = 0.15  # of the bytes that a picture may take, for a prototype's


def _turns(lists: Iterable[Iterable[str]]) -> Iterator[str]:
    return (each for each in chain.from_iterable(zip_longest(*lists)) if each is not None)


def _order(splits: Sequence[Cases]) -> list[str]:
    """In turn from each pair's images and from the rest, so that a sample has some of each."""
    strata: dict[tuple[int, str | None], list[str]] = {}
    for index, cases in enumerate(splits):
        for image in drawn(cases.references):
            shown = [t.name for t in cases.targets if cases.says(cases.references[image], t.name)]
            for name in shown or [None]:  # type: ignore[list-item]
                strata.setdefault((index, name), []).append(image)
    return list(dict.fromkeys(_turns(strata.values())))


def _data(splits: Sequence[Cases], kept: set[str]) -> dict[str, Any]:
    """Each text and each image's name stands once, and elsewhere as its number."""
    texts: dict[str, int] = {}

    def numbers(each: Iterable[str]) -> list[int]:
        return [texts.setdefault(text, len(texts)) for text in each]

    def split(cases: Cases) -> dict[str, Any]:
        images = [image for image in drawn(cases.references) if image in kept]
        systems = [
            {
                "key": key,
                "name": said.name,
                "prose": int(said.prose),
                "captions": [numbers(said.captions.get(image, ())) for image in images],
                "prototypes": [list(map(numbers, said.prototypes.get(i, ()))) for i in images]
                * bool(said.prototypes),
            }
            for key, said in cases.systems.items()
        ]
        return {
            "title": cases.title,
            "total": len(cases.references),
            "pairs": [target.name for target in cases.targets],
            "images": numbers(images),
            "references": [numbers(cases.references[image]) for image in images],
            "systems": systems,
            "marks": [{texts[t]: each[t] for t in each if t in texts} for each in cases.marks],
        }

    return {"splits": [split(cases) for cases in splits], "texts": list(texts)}


def _json(data: object) -> str:
    return json.dumps(data, separators=(",", ":")).replace(
        "<", "\\u003c"
    )  # none can end the script


def _thumbnail(path: Path, side: int, most: float) -> str:
    """As WebP in base 64, made smaller until it has at most that many bytes, or else left out."""
    picture = load_image(path, side)
    while side >= 16:
        picture.thumbnail((side, side))
        picture.save(file := io.BytesIO(), "WEBP", quality=60, method=2)
        if len(text := base64.b64encode(file.getvalue()).decode()) <= most:
            return text
        side = int(max(picture.size) * min(0.9, (most / len(text)) ** 0.5))
    return ""


def _pictures(splits: Sequence[Cases], kept: set[str], texts: list[str], room: int) -> str:
    """A line for each: the number of its image's name, and its data. The page splits them lazily."""
    paths = {image: path for cases in splits for image, path in cases.pictures.items()}
    large = [image for image in drawn(kept) if image in paths]
    prototypes = (
        other
        for cases in splits
        for said in cases.systems.values()
        for image in drawn(kept.intersection(said.prototypes))
        for other, _ in said.prototypes[image]
        if other in paths and other not in kept
    )
    small = list(islice(dict.fromkeys(prototypes), MOST_SMALL))
    each = (room - 10 * (len(large) + len(small))) / max(len(large) + SMALL_SHARE * len(small), 1)
    jobs = [(paths[image], SIDE, each) for image in large]
    jobs += [(paths[image], SMALL_SIDE, each * SMALL_SHARE) for image in small]
    number = {text: index for index, text in enumerate(texts)}
    with ThreadPoolExecutor() as pool:
        made = zip(large + small, pool.map(lambda job: _thumbnail(*job), jobs), strict=True)
        return "\n".join(f"{number[image]} {data}" for image, data in made if data)


def write_browser(title: str, lead: Sequence[str], splits: Sequence[Cases], path: Path) -> None:
    """`lead` is plain text, to stand above the pictures."""
    order, count = _order(splits), MOST_IMAGES
    while True:
        kept = set(order[:count])
        data = _data(splits, kept) | {"lead": list(lead)}
        if len(text := _json(data)) <= MOST_BYTES / 2:
            break
        count = min(count, len(order)) * 3 // 4
    template = Path(__file__).with_name("browser.html").read_text(encoding="utf-8")
    head, middle, between, tail = template.split("HERE")
    start = head + html.escape(title) + middle + text + between
    room = MOST_BYTES - len((start + tail).encode())
    write_text(path, start + _pictures(splits, kept, data["texts"], room) + tail)
