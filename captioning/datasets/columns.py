"""Which column of a table, or key of a record, names the image, and which hold its captions."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from captioning.base.errors import CaptioningError, require
from captioning.base.names import is_picture
from captioning.datasets.rows import Aliases, Reading, is_blank

log = logging.getLogger(__name__)

# The usual names of columns and keys, without case or punctuation. Earlier ones win.
FILES = (
    "filename imagefilename imagefile imagename imagepath imgname imgpath filepath image img file "
    "path photo picture imageurl url"
).split()
IDS = "cocoid imageid imgid photoid id name".split()
RARE = "fname imgfile imgfilename imagefilepath pic images key questionid qid sampleid uid".split()
IN_RESULTS = ["imageid", *FILES, "cocoid", "imgid", "photoid", "questionid", *IDS, *RARE, "index"]
VAGUE = ("id", "key", "uid", "index")  # which may as well number the rows
TEXTS = "caption text sentence raw description comment alttext".split()
RARE_TEXTS = "reference ref gt groundtruth txt sentencesraw annotationscaption answer".split()
TALKS = "conversations conversation messages dialog dialogue chat".split()
SPLITS = "split partition subset".split()
FLAGS = "isprecanned isrejected precanned rejected".split()  # VizWiz's
_SAID = re.compile(
    r"(?:model)?(?:pred|predicted|prediction|gen|generated|generation|hyp|hypothesis|hypotheses|"
    r"candidate|output|response|answer|result)s?(?:caption|text|answer)?s?\d*"
)
_TEXT = re.compile(rf"(?:image|img)?({'|'.join(TEXTS)})(?:s|text|\d+)?")
_RARE_TEXT = re.compile(rf"({'|'.join(RARE_TEXTS)})(?:caption)?(?:s|\d+)?")
_OF_IMAGE = re.compile(
    r"(?:image|img|photo|pic|picture|file|flickr|media|asset|frame)?"
    r"(?:name|id|key|no|num|number|stem|idx|index|hash|uuid)?"
)


@dataclass(frozen=True)
class Columns:
    id: int
    file: int
    texts: list[int]
    split: int | None = None
    number: int | None = None  # of the caption, as Flickr30k has it
    flags: list[int] = field(default_factory=list)
    ids: list[tuple[str, int]] = field(default_factory=list)  # all that a results file may go by

    def aliases(self, cells: Sequence[object]) -> Aliases:
        found = ((name, cells[column]) for name, column in self.ids)
        return tuple((name, str(v)) for name, v in found if isinstance(v, str | int) and v != "")

    def is_rejected(self, cells: Sequence[object]) -> bool:
        return any(is_true(cells[column]) for column in self.flags)


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0", "yes")


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _matching(names: Sequence[str], pattern: re.Pattern[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if match := pattern.fullmatch(name):
            found.setdefault(match[1] if match.groups() else name.rstrip("s0123456789"), []).append(
                column
            )
    return found


def caption_columns(names: Sequence[str], place: str, reading: Reading) -> list[int]:
    """`names` are `plain`."""
    texts = _matching(names, _TEXT)
    is_coco = {"imageid", "caption"} <= set(names) and ", entry " in place  # a JSON list's
    if reading is Reading.RESULTS and is_coco:  # whose other keys are not read
        texts = {"caption": [c for c, name in enumerate(names) if name in ("caption", "captions")]}
    if reading is Reading.RESULTS and (said := _matching(names, _SAID)):
        if is_coco:
            log.warning("%s: `caption` is scored, and not `%s`", place, next(iter(said)))
        else:  # beside a prediction, `caption` or `text` is as often the truth or the prompt
            both = [*texts, *said]
            require(
                len(both) == 1,
                f"{place}: both {' and '.join(both)} could hold the system's captions: keep one",
            )
            texts = said
    if not texts and reading is not Reading.FOUND:
        texts = {name: [column] for column, name in enumerate(names) if name in TALKS}
    if not texts and reading is Reading.NAMED:
        texts = _matching(names, _RARE_TEXT)
        if len(texts) > 1:  # beside references, an answer is a model's
            texts.pop("answer", None)
    require(
        "caption" in texts or len(texts) < 2,
        f"{place}: both {' and '.join(texts)} could hold the captions: call the right one caption",
    )
    columns = texts.get("caption") or next(iter(texts.values()), [])
    lists = [column for column in columns if names[column] == "captions"]
    return lists if lists and reading is Reading.RESULTS else columns  # which has the best one too


def find_columns(
    header: Iterable[object], place: str, reading: Reading = Reading.NAMED
) -> Columns | None:
    """None unless the header names both an image and a caption."""
    names = list(map(plain, header))

    def first(known: Sequence[str]) -> int | None:
        return next((names.index(name) for name in known if name in names), None)

    known = [*FILES, *IDS, *(RARE if reading is Reading.NAMED else ())]
    file = first(IN_RESULTS if reading is Reading.RESULTS else known)
    if file is None or not (texts := caption_columns(names, place, reading)):
        return None
    image = first(IDS[:2])  # beside a file's name, a plain `id` more often numbers the rows
    return Columns(
        file if image is None or reading is Reading.RESULTS else image,
        file,
        texts,
        first(SPLITS),
        first(["commentnumber", "captionnumber"]),
        [column for column, name in enumerate(names) if name in FLAGS],
        [(name, column) for column, name in enumerate(names) if name in (*IDS, *RARE)],
    )


def settle(
    columns: Columns, header: Sequence[object], rows: Sequence[Sequence[object]], place: str
) -> Columns:
    """An `id` may number the captions and not the images. What the other columns hold tells."""
    names = list(map(plain, header))

    def values(column: int) -> list[str]:
        return ["" if is_blank(row[column]) else str(row[column]).strip() for row in rows]

    chosen = values(columns.file)
    if not rows or any(map(is_picture, chosen)):
        return columns
    vague = names[columns.file] in VAGUE
    numbers_rows = vague and len(set(chosen)) == len(chosen)
    pictures, rivals = {}, []
    for column, name in enumerate(names):
        if column in (columns.file, columns.split, *columns.texts) or not isinstance(
            rows[0][column], str | int
        ):
            continue
        cells = values(column)
        repeats = numbers_rows and all(cells) and len(set(cells)) < len(cells)
        if all(map(is_picture, cells)) and (repeats or "://" not in cells[0]):
            pictures[column] = len(set(cells))
        elif repeats and name and _OF_IMAGE.fullmatch(name):
            rivals.append(column)
    if len(set(pictures.values())) == 1:
        file = next(iter(pictures))
        return replace(columns, file=file, id=columns.id if names[columns.id] in IDS[:2] else file)
    if pictures or rivals:
        both = list(pictures) or [columns.file, *rivals]
        raise CaptioningError(
            f"{place}: both {' and '.join(str(header[column]).strip() for column in both)} could name "
            "the image, and they give different numbers of images: call the right one image"
        )
    return columns
