"""Captions in a small file for each picture: beside it, or in a parallel tree of folders."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from captioning.base.errors import CaptioningError, require, some
from captioning.base.names import PICTURE, folded, is_other_format, is_picture
from captioning.base.textfiles import RepeatedKeys
from captioning.datasets.cells import captions_in
from captioning.datasets.columns import caption_columns
from captioning.datasets.keys import SAMPLE, unknown_layout, values_at
from captioning.datasets.paragraphs import caption_lines, lines_are_captions
from captioning.datasets.rows import PARTS, CaptionRecord, Reading, ReadOptions

SIDECARS = "a text file for each picture"
ENDINGS = (".txt", ".caption", ".captions", ".text", ".json")  # of several, the first counts
_ENDING = re.compile(rf"(?:{PICTURE}|[._]captions?(?=\.))?(?:{'|'.join(map(re.escape, ENDINGS))})$")
_NOTES = re.compile(r"(readme|licen[cs]e|notes?|classes|labels|requirements|citation)\b")

type Folders = tuple[str, ...]


def is_sidecar_name(name: str) -> bool:
    return name.lower().endswith(ENDINGS)


def _place(name: str) -> tuple[Folders, str]:
    *folders, last = folded(name).split("/")
    return tuple(folders), _ENDING.sub("", last) if is_sidecar_name(last) else last.rpartition(".")[
        0
    ]


def _near(folders: Folders) -> set[Folders]:
    """Two folders are parallel if these meet: images/001 and text/001, or a and a/captions."""
    return {folders, *(folders[:i] + folders[i + 1 :] for i in range(len(folders)))}


def pair_up(names: Iterable[str]) -> dict[str, list[str]]:
    """For each text that has a picture of its name, the nearest such pictures."""
    names = list(names)
    beside, parallel, anywhere = defaultdict(list), defaultdict(list), defaultdict(list)
    for picture in filter(is_picture, names):
        folders, stem = _place(picture)
        beside[folders, stem].append(picture)
        anywhere[stem].append(picture)
        for near in _near(folders):
            parallel[near, stem].append(picture)
    texts = {name: _place(name) for name in names if is_sidecar_name(name)}
    with_pictures, homes = {folders for folders, _ in beside}, defaultdict(set)
    for folders, stem in texts.values():
        homes[stem].add(folders)
    found = {}
    for text, (folders, stem) in texts.items():
        pictures = beside.get((folders, stem), [])
        if folders not in with_pictures:
            pictures = sorted(
                {p for near in _near(folders) for p in parallel.get((near, stem), ())}
            )
            if not pictures and len(homes[stem]) == 1:
                pictures = anywhere.get(stem, [])
        whole = [
            p
            for p in pictures
            if folded(text).rpartition("/")[2].startswith(folded(p).rpartition("/")[2])
        ]
        if pictures:
            found[text] = whole or pictures  # cat.png.txt is not cat.jpg's
    return found


def _content(text: str, name: str, place: str, key: str | None) -> str | list[object] | None:
    """A text, or a JSON file's captions. None for a file of something else: boxes, or metadata."""
    if not name.lower().endswith(".json"):
        is_boxes = not re.search(r"[^\W\d_]{2}", text) and re.search(r"\d\s+-?\d", text)
        return None if is_boxes or key else text
    try:
        value = json.loads(text, object_pairs_hook=(repeats := RepeatedKeys()))
    except (ValueError, RecursionError) as error:
        raise CaptioningError(f"{place}: not JSON ({error})") from None
    repeats.require_none(place)
    if key:
        return [t for each in values_at(value, key) for t in captions_in(each, place)] or None
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict) and not caption_columns(first, place, Reading.NAMED):
        return None
    return captions_in(value, place) if isinstance(first, str | dict) else None


def _captions(content: str | list[object], place: str, by_line: bool) -> list[object]:
    if not isinstance(content, str):
        return content
    parts = caption_lines(content) if by_line else [content]
    return [each for part in parts for each in captions_in(part, place)] or [""]


def parts_by_folder(names: Sequence[str]) -> list[str | None]:
    """As in train/a.jpg and test/b.jpg, if each one's folders tell."""
    found = [{PARTS[f] for f in folded(name).split("/")[:-1] if f in PARTS} for name in names]
    told = all(len(each) == 1 for each in found) and len(set().union(*found)) > 1
    return [min(each) if told else None for each in found]


def sidecar_rows(
    names: Sequence[str],
    read: Callable[[str], str],
    where: str,
    reading: Reading,
    options: ReadOptions,
) -> Iterator[CaptionRecord]:
    """`names` are all the files of a folder or an archive. A row's source is its files' names."""
    pictures, paired = list(filter(is_picture, names)), pair_up(names)
    loose = [
        name
        for name in names
        if is_sidecar_name(name) and name not in paired and not name.lower().endswith(".json")
        if not _NOTES.match(_place(name)[1])
    ]
    if not pictures and len(loose) > 1:  # they are elsewhere, or not needed
        paired, loose = {name: [name.rpartition(".")[0]] for name in loose}, []
    texts = defaultdict(list)
    for text, found in paired.items():
        texts[found[0]].append(text)

    def rank(name: str) -> int:
        return ENDINGS.index(PurePosixPath(name).suffix.lower() or ".txt")

    said: dict[str, tuple[str, str | list[object]]] = {}
    for picture, own in texts.items():
        for text in sorted(own, key=rank):
            if picture in said and rank(text) > rank(said[picture][0]):
                break
            if (
                captions := _content(read(text), text, f"{where}{text}", options.caption_key)
            ) is not None:
                require(
                    len(paired[text]) == 1,
                    f"{where}{text} could describe any of {some(paired[text])}: keep one of them",
                )
                first = said.setdefault(picture, (text, captions))[0]
                require(
                    first == text, f"both {where}{first} and {text} describe {picture}: keep one"
                )
    if not said or options.image_key:  # a text's own name says which picture it is for
        documents = [name for name in paired if name.lower().endswith(".json") and not said]
        sample = [json.loads(read(name)) for name in documents[:SAMPLE]]
        missing = (options.image_key if said else options.caption_key) or ""
        if paired and (sample or missing):
            lacks = f"key {missing}" if missing else "key such as caption"
            fault = f"{where}{next(iter(paired))} and the like have no {lacks}"
            raise unknown_layout(sample, fault, reading, options, missing, keyed_by_image=True)
        return
    plain_texts = {f"{where}{name}": text for name, text in said.values() if isinstance(text, str)}
    by_line = lines_are_captions(plain_texts, reading, options)
    for (picture, (text, captions)), part in zip(
        said.items(), parts_by_folder(list(said)), strict=True
    ):
        files = [*texts[picture], *([picture] if pictures else [])]
        place = f"{where}{text}"
        yield CaptionRecord(
            place, picture, picture, _captions(captions, place, by_line), part, source=files
        )
    for picture in (*pictures, *filter(is_other_format, names)):
        if picture not in said:
            yield CaptionRecord(f"{where}{picture}", picture, picture, [], source=[])
    for text in loose:
        yield CaptionRecord(f"{where}{text}", text, None, [], source=[])
