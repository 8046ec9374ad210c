"""Reads a system's results file, before its ids are matched with the references' images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import image_id, names_picture
from captioning.base.protocol import CUT, PROTOCOL, REFUSED, Protocol, describe
from captioning.datasets.caption_files import read_records
from captioning.datasets.formats import open_file
from captioning.datasets.formats.json_files import open_document
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.names import COUNTERS, QUESTIONS, RESULTS, last_name
from captioning.datasets.records import CaptionRecord
from captioning.datasets.records.cleaning import Cleaner
from captioning.datasets.rows import ReadOptions

type CaptionSource = str | PathLike[str] | list[Any] | dict[Any, Any]  # a file, or its parsed JSON
type Names = dict[str, str]  # each key that may name the image and its value, the likeliest first

UNNAMED = ""  # stands for the image key in a mapping, or in a table with no header
MOST_CUT = 0.1  # the fraction of captions that may be cut off by the token limit
ENCODED = ("/9j/", "iVBOR", "data:")  # how a base64 picture begins, which is no use as a name


@dataclass(slots=True)
class ResultEntry:
    place: str
    names: Names
    captions: list[str]  # ranked, best first
    cut: bool  # whether the token limit stopped the caption
    refused: bool = False  # if so, its only caption is empty


@dataclass
class ResultsFile:
    entries: list[ResultEntry] = field(default_factory=list)
    cleaned: Cleaner = field(default_factory=Cleaner)
    protocol: Protocol | None = None

    def only_numbered(self) -> bool:
        """Whether nothing but a counter, such as `question_id`, says which image is meant."""
        return not naming_keys(self.entries[0].names)

    def details(self) -> dict[str, Any]:
        """The protocol and the summary of cleaning, which are shown beside the scores."""
        return {
            **({PROTOCOL: dict(self.protocol)} if self.protocol else {}),
            **({"cleaned": self.cleaned.to_dict()} if self.cleaned.changed else {}),
        }


def naming_keys(names: Names) -> list[str]:
    """The keys that surely name an image, and do not just number the rows."""
    return [
        key
        for key, value in names.items()
        if names_picture(value) or (key != UNNAMED and last_name(key) not in COUNTERS)
    ]


def _records(source: CaptionSource, name: str, chooser: KeyChooser) -> Iterator[CaptionRecord]:
    if isinstance(source, str | PathLike):
        opened = open_file(Path(source), chooser)
    else:
        opened = open_document(source, name, chooser)
    # In a folder, a text file may have no picture, and a picture may have no text file.
    return (r for r in read_records(opened) if r.file is not None and r.row.source != [])


def _names(record: CaptionRecord) -> Names:
    others = {key: value for key, value in record.aliases if key != record.id_key}
    names = {record.id_key: record.id} | others
    return {key: value for key, value in names.items() if not value.startswith(ENCODED)} or names


def read_answers(source: CaptionSource, options: ReadOptions) -> ResultsFile:
    found, first = ResultsFile(cleaned=Cleaner(options.raw)), ""
    for record in _records(source, "the results", KeyChooser(RESULTS, options)):
        place, protocol = record.row.place, record.protocol
        if not found.entries:
            found.protocol, first = protocol, place
        if protocol != found.protocol:
            raise CaptioningError(
                f"{place} was made in another way than {first}, so the file joins two runs:"
                + "".join(
                    f"\n  {describe(p or {}) or 'no protocol'}" for p in (found.protocol, protocol)
                )
            )
        prompt = record.prompt or str((protocol or {}).get("prompt") or "")
        texts = [] if record.refused else record.texts
        captions = [found.cleaned(text, place, prompt) for text in texts] or [""]
        cut = record.cut and not record.refused
        found.entries.append(ResultEntry(place, _names(record), captions, cut, record.refused))
    require(found.entries, f"{source!s:.200} has no caption")
    return found


def name_by_questions(answers: ResultsFile, questions: CaptionSource) -> None:
    """Replace each answer's question number with the image that the question file gives it."""
    rows = list(map(_names, _records(questions, "the questions", KeyChooser(QUESTIONS))))
    name = questions if isinstance(questions, str | PathLike) else "the questions"
    ours = list(answers.entries[0].names)
    theirs = [key for key in (rows[0] if rows else ()) if key not in naming_keys(rows[0])]
    require(
        rows and theirs and naming_keys(rows[0]),
        f"{name}: each question needs an id, such as question_id, and a key that names its image",
    )
    same = ((a, b) for a in ours for b in theirs if last_name(a) == last_name(b))
    our_key, their_key = next(same, (ours[0], theirs[0]))
    images: dict[str, Names] = {}
    for names in rows:
        require(their_key in names, f"{name}: a question has no {their_key}")
        image = {key: names[key] for key in naming_keys(names)}
        if images.setdefault(image_id(names[their_key]), image) != image:
            raise CaptioningError(f"{name}: {their_key} {names[their_key]} is given to two images")
    for answer in answers.entries:
        number = answer.names.get(our_key)
        if not (number and images.get(image_id(number))):
            raise CaptioningError(f"{answer.place}: {name} has no image for {their_key} {number}")
        answer.names = images[image_id(number)]


def by_image(entries: Sequence[ResultEntry], images: Sequence[str]) -> dict[str, ResultEntry]:
    """Index the entries by image. Exact repeats are allowed: distributed samplers pad with them."""
    found: dict[str, ResultEntry] = {}
    for image, answer in zip(images, entries, strict=True):
        if (first := found.setdefault(image, answer)).captions != answer.captions:
            raise CaptioningError(
                f"{answer.place}: image {image} has an earlier entry with another caption "
                f"({first.captions[0]!r:.60}); give ranked captions as one list, `captions`"
            )
    return found


def without_cut(
    answers: dict[str, ResultEntry], name: str, keep: bool
) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Replace captions that the token limit cut off with empty ones. Count them, and the refusals."""
    cut = sum(answer.cut for answer in answers.values())
    require(
        keep or cut <= MOST_CUT * len(answers),
        f"{name}: {cut:,} of {len(answers):,} captions were cut off at the token limit. Raise "
        "--max-tokens or ask for a shorter caption; or give --keep-cut to score them as they are",
    )
    captions = {
        image: ["", *answer.captions[1:]] if answer.cut and not keep else answer.captions
        for image, answer in answers.items()
    }
    kept = any(answer.cut and captions[image][0] for image, answer in answers.items())
    counts = {CUT: cut, "cut_kept": kept, REFUSED: sum(each.refused for each in answers.values())}
    return captions, {name: count for name, count in counts.items() if count}
