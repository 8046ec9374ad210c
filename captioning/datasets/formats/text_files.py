"""One small text or JSON file for each picture, beside the picture or in a parallel folder."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from captioning.base.errors import CaptioningError, require, some
from captioning.base.names import PICTURE, folded, is_other_format, is_picture
from captioning.base.textfiles import RepeatedKeys, read_text
from captioning.datasets.folders import Folder
from captioning.datasets.formats.opened import TEXT_FILES, OpenedFile
from captioning.datasets.formats.paragraphs import caption_lines, lines_are_captions
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.errors import SAMPLE
from captioning.datasets.keys.paths import values_at
from captioning.datasets.rows import PARTS, NotCaptions, Row, captioned_row, uncaptioned_row

ENDINGS = (".txt", ".caption", ".captions", ".text", ".json")  # in order of preference
_ENDING = re.compile(rf"(?:{PICTURE}|[._]captions?(?=\.))?(?:{'|'.join(map(re.escape, ENDINGS))})$")
_NOTES = re.compile(r"(readme|licen[cs]e|notes?|classes|labels|requirements|citation)\b")

type Folders = tuple[str, ...]
type Content = str | list[object]  # a text file's text, or the captions in a JSON file


def is_text_file(name: str) -> bool:
    return name.lower().endswith(ENDINGS)


def _place(name: str) -> tuple[Folders, str]:
    """A file's folders, and its name without the ending."""
    *folders, last = folded(name).split("/")
    stem = _ENDING.sub("", last) if is_text_file(last) else last.rpartition(".")[0]
    return tuple(folders), stem


def _near(folders: Folders) -> set[Folders]:
    """The path, and the path without each one of its folders.

    Two folders are parallel if these sets overlap: images/001 and text/001, or a and a/captions.
    """
    return {folders, *(folders[:i] + folders[i + 1 :] for i in range(len(folders)))}


def pair_up(names: Iterable[str]) -> dict[str, list[str]]:
    """Map each text file to the nearest pictures that have the same name."""
    names = list(names)
    beside, parallel, anywhere = defaultdict(list), defaultdict(list), defaultdict(list)
    for picture in filter(is_picture, names):
        folders, stem = _place(picture)
        beside[folders, stem].append(picture)
        anywhere[stem].append(picture)
        for near in _near(folders):
            parallel[near, stem].append(picture)
    texts = {name: _place(name) for name in names if is_text_file(name)}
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
        own_name = folded(text).rpartition("/")[2]
        whole = [p for p in pictures if own_name.startswith(folded(p).rpartition("/")[2])]
        if pictures:
            found[text] = whole or pictures  # cat.png.txt describes cat.png, and not cat.jpg
    return found


def _content(text: str, name: str, place: str, chooser: KeyChooser) -> Content | None:
    """None for a file that holds no captions, such as bounding boxes or metadata."""
    key = chooser.options.caption_key
    if not name.lower().endswith(".json"):
        is_boxes = not re.search(r"[^\W\d_]{2}", text) and re.search(r"\d\s+-?\d", text)
        return None if is_boxes or key else text
    try:
        value = json.loads(text, object_pairs_hook=(repeats := RepeatedKeys()))
    except (ValueError, RecursionError) as error:
        raise CaptioningError(f"{place}: not JSON ({error})") from None
    repeats.require_none(place)
    if key:
        return values_at(value, key) or None
    items = value if isinstance(value, list) and value else [value]
    is_object = isinstance(items[0], dict) and chooser.caption_keys(items[0], place)
    return items if is_object or isinstance(items[0], str) else None


def _chosen_texts(
    paired: Mapping[str, list[str]], read: Callable[[str], str], where: str, chooser: KeyChooser
) -> dict[str, tuple[str, Content]]:
    """For each picture, the name and content of its text file with the most preferred ending."""

    def rank(name: str) -> int:
        return ENDINGS.index(PurePosixPath(name).suffix.lower() or ".txt")

    found: dict[str, tuple[str, Content]] = {}
    for text in sorted(paired, key=rank):
        picture, *others = paired[text]
        if picture in found and rank(text) > rank(found[picture][0]):
            continue
        if (content := _content(read(text), text, where + text, chooser)) is not None:
            rivals = some(paired[text])
            require(not others, f"{where}{text} could describe any of {rivals}: keep one of them")
            first = found.setdefault(picture, (text, content))[0]
            require(first == text, f"both {where}{first} and {text} describe {picture}: keep one")
    return found


def _parts_by_folder(names: Sequence[str]) -> list[str | None]:
    """Each picture's part of the split, if all folders give one, as in train/a.jpg and test/b.jpg."""
    found = [{PARTS[f] for f in folded(name).split("/")[:-1] if f in PARTS} for name in names]
    told = all(len(each) == 1 for each in found) and len(set().union(*found)) > 1
    return [min(each) if told else None for each in found]


def text_file_rows(
    names: Sequence[str], read: Callable[[str], str], where: str, chooser: KeyChooser
) -> list[Row]:
    """`names` are all the files of a folder or an archive. A row's source is its files' names."""
    pictures, paired = list(filter(is_picture, names)), pair_up(names)
    unpaired = [
        name
        for name in names
        if is_text_file(name) and name not in paired and not name.lower().endswith(".json")
        if not _NOTES.match(_place(name)[1])
    ]
    if not pictures and len(unpaired) > 1:  # the pictures are elsewhere, or are not needed
        paired, unpaired = {name: [name.rpartition(".")[0]] for name in unpaired}, []
    found, options = _chosen_texts(paired, read, where, chooser), chooser.options
    if not found or options.image_key:  # no image key applies: a file's name gives its picture
        documents = [name for name in paired if name.lower().endswith(".json") and not found]
        sample = [json.loads(read(name)) for name in documents[:SAMPLE]]
        missing = (options.image_key if found else options.caption_key) or ""
        if paired and (sample or missing):
            key = missing or "such as caption"
            fault = f"{where}{next(iter(paired))} and the files like it have no key {key}"
            raise chooser.error(sample, fault, missing, image_is_known=True)
        return []
    files = defaultdict(list)  # all of each picture's text files, whether or not they were chosen
    for text, (picture, *_) in paired.items():
        files[picture].append(text)
    found = {picture: found[picture] for picture in files if picture in found}
    texts = {where + name: text for name, text in found.values() if isinstance(text, str)}
    by_line, rows = lines_are_captions(texts, chooser), []
    for picture, part in zip(found, _parts_by_folder(list(found)), strict=True):
        name, content = found[picture]
        captions = caption_lines(content) if by_line and isinstance(content, str) else content
        source = [*files[picture], picture] if pictures else files[picture]
        rows.append(captioned_row(where + name, picture, captions, source, part))
    others = (name for name in (*pictures, *filter(is_other_format, names)) if name not in found)
    rows += (uncaptioned_row(where + name, name, name) for name in others)
    return rows + [uncaptioned_row(where + name, name, None) for name in unpaired]


def open_folder(folder: Folder, chooser: KeyChooser) -> OpenedFile:
    root = folder.root
    rows = text_file_rows(folder.files(), lambda name: read_text(root / name), f"{root}/", chooser)
    if not rows:
        raise NotCaptions(f"no picture under {root} has a text file with the same name")
    return OpenedFile(TEXT_FILES, rows, chooser)
