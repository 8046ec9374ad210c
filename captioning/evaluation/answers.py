"""A system's results file, entry by entry, before it is known which images it means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.base.names import image_id, names_picture
from captioning.base.protocol import CUT, PROTOCOL, Protocol, describe
from captioning.datasets.caption_files import read_rows
from captioning.datasets.cleaning import Cleaner
from captioning.datasets.columns import COUNTERS, last_name
from captioning.datasets.documents import document_rows
from captioning.datasets.rows import CaptionRecord, Reading, ReadOptions

type Source = str | PathLike[str] | list[Any] | dict[Any, Any]  # a file, or its parsed JSON
type Names = dict[
    str, str
]  # under each key that may name the image, its value; the likeliest first

UNNAMED = ""  # the key of a mapping, or of a table with no header
MOST_CUT = 0.1
ENCODED = ("/9j/", "iVBOR", "data:")  # a picture itself, in base 64, where its name might be


@dataclass(slots=True)
class Answer:
    place: str
    names: Names
    captions: list[str]  # ranked
    cut: bool


@dataclass
class Answers:
    entries: list[Answer] = field(default_factory=list)
    cleaned: Cleaner = field(default_factory=Cleaner)
    protocol: Protocol | None = None

    def only_numbered(self) -> bool:
        """Whether nothing but a counter, such as `question_id`, says which image is meant."""
        return not naming_keys(self.entries[0].names)

    def details(self) -> dict[str, Any]:
        """What is shown beside the scores."""
        return {
            **({PROTOCOL: dict(self.protocol)} if self.protocol else {}),
            **({"cleaned": self.cleaned.to_dict()} if self.cleaned.changed else {}),
        }


def naming_keys(names: Names) -> list[str]:
    return [
        key
        for key, value in names.items()
        if names_picture(value) or (key != UNNAMED and last_name(key) not in COUNTERS)
    ]


def _rows(
    source: Source, name: str, reading: Reading, options: ReadOptions
) -> Iterator[CaptionRecord]:
    if isinstance(source, str | PathLike):
        _, rows = read_rows(Path(source), reading, options)
    else:
        _, rows = document_rows(source, name, reading, options)
    # In a folder, a text may have no picture, or a picture no text.
    return (row for row in rows if row.file is not None and row.source != [])


def _names(row: CaptionRecord) -> Names:
    names = {row.key: row.id} | {key: value for key, value in row.aliases if key != row.key}
    return {key: value for key, value in names.items() if not value.startswith(ENCODED)} or names


def read_answers(source: Source, options: ReadOptions) -> Answers:
    found, first = Answers(cleaned=Cleaner(options.raw)), ""
    for row in _rows(source, "the results", Reading.RESULTS, options):
        protocol = row.protocol if isinstance(row.protocol, dict) else None
        if not found.entries:
            found.protocol, first = protocol, row.place
        if protocol != found.protocol:
            raise CaptioningError(
                f"{row.place} was made in another way than {first}, so the file joins two runs:"
                + "".join(
                    f"\n  {describe(p or {}) or 'no protocol'}" for p in (found.protocol, protocol)
                )
            )
        prompt = row.prompt or str((protocol or {}).get("prompt") or "")
        captions = [found.cleaned(text, row.place, prompt) for text in row.texts] or [""]
        found.entries.append(Answer(row.place, _names(row), captions, row.cut))
    require(found.entries, f"{source!s:.200} has no caption")
    return found


def name_by_questions(answers: Answers, questions: Source) -> None:
    """Put each answer's image, as the question file has it, in place of its number."""
    rows = [
        _names(row) for row in _rows(questions, "the questions", Reading.QUESTIONS, ReadOptions())
    ]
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


def by_image(entries: Sequence[Answer], images: Sequence[str]) -> dict[str, Answer]:
    """An entry may be repeated as it is, as when a distributed sampler pads its last batch."""
    found: dict[str, Answer] = {}
    for image, answer in zip(images, entries, strict=True):
        if (first := found.setdefault(image, answer)).captions != answer.captions:
            raise CaptioningError(
                f"{answer.place}: image {image} has an earlier entry with another caption "
                f"({first.captions[0]!r:.60}); give ranked captions as one list, `captions`"
            )
    return found


def without_cut(
    answers: dict[str, Answer], name: str, keep: bool
) -> tuple[dict[str, list[str]], dict[str, int]]:
    """A caption that the token limit cut off is scored as an empty one. With their count, if any."""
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
    return captions, ({CUT: cut} if cut else {}) | ({"cut_kept": True} if kept else {})
