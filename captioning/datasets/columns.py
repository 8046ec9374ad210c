"""Which column of a table, or key of a record, names the image, and which hold its captions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from captioning.base.errors import NeedsOptions
from captioning.base.names import is_picture, names_picture
from captioning.base.protocol import CUT
from captioning.datasets.rows import AS_USUAL, Aliases, Reading, ReadOptions, is_blank

# The usual names of columns and keys, without case or punctuation. Earlier ones win.
FILES = (
    "filename imagefilename imagefile imagename imagepath imgname imgpath filepath image img file "
    "path photo picture imageurl url"
).split()
IDS = "cocoid imageid imgid photoid id name".split()
RARE = (
    "fname imgfile imgfilename imagefilepath imagekey pic images key questionid qid sampleid uid"
).split()
# In results: those that name the image, and then those that may only number the answers.
OF_IMAGES = ["imageid", *FILES, "cocoid", "imgid", "photoid", *RARE[:7], "cocourl", "flickrurl"]
COUNTERS = "outerkey customid questionid id name key qid sampleid uid index idx docid".split()
IN_RESULTS = [*OF_IMAGES, *COUNTERS]
VAGUE = ("id", "key", "uid", "index")  # which may as well number the rows
TEXTS = "caption text sentence raw description comment alttext".split()
RARE_TEXTS = "reference ref gt groundtruth txt sentencesraw annotationscaption answer".split()
TALKS = "conversations conversation messages dialog dialogue chat".split()
SPLITS = "split partition subset setname".split()
FLAGS = "isprecanned isrejected precanned rejected".split()  # VizWiz's
PROMPTS = "prompt question instruction query input".split()
_WORDS = "(?:caption|cap|text|answer|sentence|description|output|response|str)"
_PREDICTED = re.compile(
    rf"(?:(?:model)?(?:pred|gen|hyp|hypo|hypothes[ie]s|candidate|decoded)|filteredresp|"
    rf"\w*(?:predict|predicted|prediction|generated|generation)|(?:model|system)(?={_WORDS}))"
    rf"s?{_WORDS}?s?\d*"
)
_SAID = re.compile(
    rf"{_PREDICTED.pattern}|(?!gt|ref|ground|true|gold|human|target|orig|raw|image|img)\w+caption|"
    rf"(?:\w*(?:output|response)|answer|result|completion)s?{_WORDS}?s?\d*"
)
_TEXT = re.compile(rf"(?:image|img)?({'|'.join(TEXTS)})(?:s|text|str|\d+)?")
_RARE_TEXT = re.compile(rf"({'|'.join(RARE_TEXTS)})(?:caption)?(?:s|\d+)?")
_NAMES_IMAGE = re.compile(r"\w*(?:(?:image|img|coco|photo)(?:id|name|file|path)|filename)")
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
    cut: int | None = None
    prompt: int | None = None

    def aliases(self, cells: Sequence[object]) -> Aliases:
        found = []
        for name, column in self.ids:
            value = cells[column]
            if type(value) is list and len(value) == 1:
                value = value[0].get("path") if isinstance(value[0], dict) else value[0]
            if type(value) is float and value.is_integer():
                value = int(value)
            if type(value) is int or (isinstance(value, str) and value.strip()):
                found.append((name, str(value).strip().removesuffix(".0")))
        return tuple(found)

    def is_cut(self, cells: Sequence[object]) -> bool:
        return self.cut is not None and (is_true(cells[self.cut]) or is_cut_off(cells[self.cut]))

    def asked(self, cells: Sequence[object]) -> str:
        return (
            text if self.prompt is not None and isinstance(text := cells[self.prompt], str) else ""
        )

    def is_rejected(self, cells: Sequence[object]) -> bool:
        return bool(self.flags) and any(is_true(cells[column]) for column in self.flags)


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0", "yes")


def is_cut_off(reason: object) -> bool:
    """The reasons that APIs give for stopping at the token limit."""
    return str(reason).lower() in ("length", "max_tokens", "max_output_tokens")


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def last_name(key: object) -> str:
    """Of `doc.file_name`, as a nested key or as a column of a flattened table."""
    return plain(str(key).rpartition(".")[2])


def holds_captions(key: str) -> bool:
    return any(pattern.fullmatch(plain(key)) for pattern in (_TEXT, _RARE_TEXT, _SAID))


def is_prediction(name: str) -> bool:
    return _PREDICTED.fullmatch(name) is not None


def rank_as_name(name: str) -> int:
    return IN_RESULTS.index(name) if name in IN_RESULTS else len(IN_RESULTS)


def _matching(names: Sequence[str], pattern: re.Pattern[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if match := pattern.fullmatch(name):
            found.setdefault(match[1] if match.groups() else name.rstrip("s0123456789"), []).append(
                column
            )
    return found


def caption_columns(header: Iterable[object], place: str, reading: Reading) -> list[int]:
    keys = [str(key).strip() for key in header]
    names = list(map(plain, keys))
    texts = _matching(names, _TEXT)

    def in_doubt(found: dict[str, list[int]], what: str) -> NeedsOptions:
        both = [keys[columns[0]] for columns in found.values()]
        fault = f"{place}: both {' and '.join(both)} could hold {what}"
        return NeedsOptions(fault, ["--caption-key", both[-1]], "Name the right one, as in")

    if reading is Reading.RESULTS and {"imageid", "caption"} <= set(names):  # COCO's layout
        texts = {"caption": [c for c, name in enumerate(names) if name in ("caption", "captions")]}
    if reading is Reading.RESULTS and (said := _matching(names, _SAID)):
        if any(map(is_prediction, said)):  # in a harness's file, the answer is the reference
            said.pop("answer", None)
        # Beside a prediction, `caption` or `text` is as often the truth or the prompt.
        if len(texts) + len(said) > 1:
            raise in_doubt(texts | said, "the system's captions")
        if "answer" in said and {"index", "question"} <= set(names):
            fault = f"{place}: there is no prediction, and in a harness's file the answer is the reference"
            raise NeedsOptions(
                fault, ["--caption-key", keys[said["answer"][0]]], "If it is the system's"
            )
        texts = said
    if not texts and reading is not Reading.FOUND:
        texts = {name: [column] for column, name in enumerate(names) if name in TALKS}
    if not texts and reading is Reading.NAMED:
        texts = _matching(names, _RARE_TEXT)
        if len(texts) > 1:  # beside references, an answer is a model's
            texts.pop("answer", None)
    if "caption" not in texts and len(texts) > 1:
        raise in_doubt(texts, "the captions")
    columns = texts.get("caption") or next(iter(texts.values()), [])
    lists = [column for column in columns if names[column] == "captions"]
    return lists if lists and reading is Reading.RESULTS else columns  # which has the best one too


def image_column(header: Iterable[object], reading: Reading) -> int | None:
    known = {Reading.FOUND: [*FILES, *IDS], Reading.NAMED: [*FILES, *IDS, *RARE]}.get(reading)
    names = list(map(plain if known else last_name, header))
    if known and {"answer", "prediction"} <= set(names):  # a harness's file, given as references
        known.append("index")
    return next((names.index(name) for name in known or IN_RESULTS if name in names), None)


def find_columns(
    keys: Iterable[object],
    place: str,
    reading: Reading = Reading.NAMED,
    options: ReadOptions = AS_USUAL,
) -> Columns | None:
    """None unless the keys name both an image and a caption. Those in `options` are among them."""
    header = list(keys)
    names = list(map(plain, header))

    def first(known: Sequence[str]) -> int | None:
        return next((names.index(name) for name in known if name in names), None)

    file = header.index(options.image_key) if options.image_key else image_column(header, reading)
    if file is None:
        return None
    if options.caption_key:
        texts = [header.index(options.caption_key)]
    elif reading is Reading.QUESTIONS:
        texts = []
    elif not (texts := caption_columns(header, place, reading)):
        return None
    answers = reading in (Reading.RESULTS, Reading.QUESTIONS)
    # Beside a file's name, a plain `id` more often numbers the rows.
    image = None if answers or options.image_key else first(IDS[:2])
    ids = [(name, column) for column, name in enumerate(names) if name in (*IDS, *RARE)]
    if answers:  # by their own spelling, for messages, and the likeliest first
        ranks = [rank_as_name(last_name(key)) for key in header]
        others = sorted(
            (c for c in range(len(ranks)) if ranks[c] < len(IN_RESULTS)), key=ranks.__getitem__
        )
        ids = [(str(header[c]).strip(), c) for c in ([file] if options.image_key else others)]
    return Columns(
        file if image is None else image,
        file,
        texts,
        first(SPLITS),
        first(["commentnumber", "captionnumber"]),
        [column for column, name in enumerate(names) if name in FLAGS],
        ids,
        first([CUT, "finishreason", "stopreason", "donereason"]) if answers else None,
        first(PROMPTS) if answers else None,
    )


def _with_picture_columns(
    columns: Columns, header: Sequence[object], cells: Sequence[object]
) -> Columns:
    """In results, a column of pictures' names says which image is meant, whatever it is called."""
    known = {*columns.texts, columns.prompt, *(column for _, column in columns.ids)}
    more = [
        (str(key).strip(), column)
        for column, (key, cell) in enumerate(zip(header, cells, strict=False))
        if column not in known
        if _NAMES_IMAGE.fullmatch(plain(key)) or (isinstance(cell, str) and names_picture(cell))
    ]
    return replace(columns, ids=[*columns.ids, *more])


def settle(
    columns: Columns,
    header: Sequence[object],
    rows: Sequence[Sequence[object]],
    place: str,
    reading: Reading,
) -> Columns:
    """An `id` may number the captions and not the images. What the other columns hold tells."""
    if rows and reading in (Reading.RESULTS, Reading.QUESTIONS):  # the references will tell
        return _with_picture_columns(columns, header, rows[0])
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
        keys = [str(header[column]).strip() for column in both]
        raise NeedsOptions(
            f"{place}: both {' and '.join(keys)} could name the image, and they give different "
            "numbers of images",
            ["--image-key", keys[-1]],
            "Name the right one, as in",
        )
    return columns
