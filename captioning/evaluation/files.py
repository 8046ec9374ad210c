"""Results and references as users have them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from captioning.base.errors import require, some
from captioning.base.names import image_id, is_picture
from captioning.datasets.caption_files import EMPTY, REJECTED, CaptionFile, Entry, collect_rows
from captioning.datasets.discovery import caption_files_at, joined
from captioning.datasets.documents import document_rows
from captioning.datasets.keys import MissingKey, UnknownLayout, steps
from captioning.datasets.oddities import check_metrics
from captioning.datasets.rows import AS_USUAL, Reading, ReadOptions, TextFiles
from captioning.evaluation.alignment import check_alignment
from captioning.evaluation.answers import (
    UNNAMED,
    Answer,
    Answers,
    Source,
    by_image,
    name_by_questions,
    read_answers,
    without_cut,
)
from captioning.evaluation.ids import ReferenceIds

log = logging.getLogger(__name__)

type ByImage = dict[str, list[str]]
type Details = dict[str, Any]  # `protocol`, `cut`, `cleaned` and `references_cleaned`, where any


@dataclass(frozen=True)
class FileOptions:
    """How to read several files. Each takes the first of the given keys that it has."""

    image_key: Sequence[str] = ()
    caption_key: Sequence[str] = ()
    raw: bool = False
    text_files: TextFiles | None = None
    questions: Source | None = None  # says which image each numbered answer is for
    trust_ids: bool = False
    keep_cut: bool = False

    def __post_init__(self) -> None:
        choice = self.text_files
        require(choice in (None, "lines", "whole"), f"text_files is {choice!r}, not lines or whole")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "FileOptions":
        """From a command's or a call's options, or a section of params.yaml. A key may come alone."""
        own = {f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None}
        for name in own.keys() & {"image_key", "caption_key"}:
            keys = [own[name]] if isinstance(own[name], str) else own[name]
            own[name] = [key for key in keys if steps(key)]
        return cls(**own)


DEFAULTS = FileOptions()


class Matched(NamedTuple):
    systems: dict[str, ByImage]  # under the references' ids
    references: ByImage
    files: dict[str, str]  # of the references' images
    details: dict[str, Details]  # for each system


class ByRow(NamedTuple):
    captions: dict[int, list[str]]
    details: Details
    cut: set[int]  # the rows whose caption the token limit cut off


@dataclass
class _Files:
    """Hands the keys out, and remembers those that no file has."""

    options: FileOptions
    used: set[str | None] = field(default_factory=set)
    lacking: dict[str, MissingKey] = field(default_factory=dict)

    def read[T](self, read: Callable[[ReadOptions], T], captions: Sequence[str] | None = None) -> T:
        given = self.options
        left = [list(given.image_key), list(given.caption_key if captions is None else captions)]
        missed = None
        while True:
            image, caption = (next(iter(keys), None) for keys in left)
            try:
                found = read(ReadOptions(image, caption, given.raw, given.text_files))
            except MissingKey as error:
                # The error has the path within a record, and a key may begin at the document.
                inner = steps(error.wrong)
                keys = next(k for k in left[::-1] if k and steps(k[0])[-len(inner) :] == inner)
                self.lacking.setdefault(keys[0], error)
                missed = error if keys.pop(0) not in self.used else missed
            except UnknownLayout as error:
                if missed:
                    error = UnknownLayout(
                        f"{missed.fault.partition('. These')[0]}.\n{error.fault}",
                        error.flags,
                        error.advice,
                    )
                raise error from None
            else:
                self.used |= {image, caption}
                return found

    def results(self, source: Source, name: str) -> Answers:
        answers = self.read(partial(read_answers, source))
        answers.cleaned.warn(name)
        if self.options.questions is not None and answers.only_numbered():
            name_by_questions(answers, self.options.questions)
        return answers

    def references(self, source: Source, is_results: bool) -> CaptionFile:
        """A harness's file may be given as both. The system's key is then not the references'."""
        others = [key for key in self.options.caption_key if key not in self.used]
        return self.read(partial(_references, source), others if is_results else None)

    def require_used(self) -> None:
        for key, error in self.lacking.items():
            if key not in self.used:
                raise error


def _as_named(answers: Answers, by_file: bool) -> list[str]:
    keys = answers.entries[0].names
    key = next((k for k in keys if by_file and is_picture(keys[k])), next(iter(keys)))
    return [image_id(a.names.get(key) or next(iter(a.names.values()))) for a in answers.entries]


def read_results(source: Source, options: ReadOptions = AS_USUAL) -> ByImage:
    """One caption, or a ranked list of them, for each image, under the file's own ids."""
    answers = read_answers(source, options)
    found = by_image(answers.entries, _as_named(answers, by_file=False))
    return {image: answer.captions for image, answer in found.items()}


def read_unmatched(sources: Mapping[str, Source], options: FileOptions = DEFAULTS) -> Matched:
    """Without references, an image goes by its file's name if the results have one."""
    files, found = _Files(options), Matched({}, {}, {}, {})
    for name, source in sources.items():
        answers = files.results(source, name)
        entries = by_image(answers.entries, _as_named(answers, by_file=True))
        found.systems[name], cut = without_cut(entries, name, options.keep_cut)
        found.details[name] = answers.details() | cut
    files.require_used()
    return found


def _scorable(name: str, answers: Answers, ids: ReferenceIds) -> dict[str, Answer]:
    """Under the references' ids."""
    entries = by_image(answers.entries, ids.images_of(answers.entries, name))
    kept = {image: answer for image, answer in entries.items() if ids.entries[image].captions}
    if lost := [image for image in entries if image not in kept]:
        message = f"{name}: no reference is left for {len(lost)} of its images: {some(lost)}"
        require(kept, message)
        log.warning("%s. They are not scored", message)
    return kept


def _checked(
    name: str, answers: Answers, entries: dict[str, Answer], ids: ReferenceIds, options: FileOptions
) -> tuple[ByImage, Details]:
    truths = {image: entry.captions for image, entry in ids.entries.items() if image in entries}
    captions, cut = without_cut(entries, name, options.keep_cut)
    copied = sum(said[0] in truths[image] for image, said in captions.items())
    if len(captions) > 2 and copied > 0.9 * len(captions):
        log.warning(
            "%s: %d of its %d captions are references, word for word. If another key holds the "
            "system's captions, give it as --caption-key",
            *(name, copied, len(captions)),
        )
    if not options.trust_ids:
        check_alignment(
            name,
            captions,
            truths,
            {image: answer.place for image, answer in entries.items()},
            answers.only_numbered() and UNNAMED not in answers.entries[0].names,
        )
    return captions, answers.details() | cut


def read_results_for(
    source: Source, images: Sequence[Entry], options: FileOptions = DEFAULTS, name: str = ""
) -> ByRow:
    """By the rows of a data set's images. Captions of other images are passed over."""
    files, known, name = _Files(options), ReferenceIds(images), name or f"{source!s:.200}"
    answers = files.results(source, name)
    files.require_used()
    answers.entries = list(filter(known.has_image_of, answers.entries))
    if not answers.entries:
        return ByRow({}, {}, set())
    entries = _scorable(name, answers, known)
    captions, details = _checked(name, answers, entries, known, options)
    rows = {image: row for row, image in enumerate(known.entries)}
    cut = {rows[image] for image, answer in entries.items() if answer.cut}
    return ByRow({rows[image]: said for image, said in captions.items()}, details, cut)


def _references(source: Source, options: ReadOptions) -> CaptionFile:
    if isinstance(source, str | PathLike):
        return joined(Path(source), caption_files_at(Path(source), True, options))
    name = "the references"
    layout, rows = document_rows(source, name, Reading.NAMED, options)
    return collect_rows(Path(name), layout, rows, True, options)


def read_references(source: Source, options: ReadOptions = AS_USUAL) -> ByImage:
    """Any caption file that the pipeline trains on."""
    entries = ReferenceIds(_references(source, options).entries).entries
    return {image: entry.captions for image, entry in entries.items()}


def _is_same(a: Source, b: Source) -> bool:
    if isinstance(a, str | PathLike) and isinstance(b, str | PathLike):
        return Path(a).resolve() == Path(b).resolve()
    return a is b


def read_matched(
    sources: Mapping[str, Source],
    references: Source,
    options: FileOptions = DEFAULTS,
    metrics: Sequence[str] = (),
) -> Matched:
    """It is an error if the captions would make one of the `metrics` meaningless."""
    files = _Files(options)
    given = {name: files.results(source, name) for name, source in sources.items()}
    file = files.references(references, any(_is_same(references, s) for s in sources.values()))
    files.require_used()
    file.cleaned.warn(file.path)
    for reason in (EMPTY, REJECTED):
        if places := file.left_out.get(reason):
            log.warning("left out %s (%d): %s", reason, len(places), some(places))
    ids = ReferenceIds([*file.entries, *file.emptied])
    truths = {image: entry.captions for image, entry in ids.entries.items() if entry.captions}
    found = Matched({}, truths, {image: ids.entries[image].file for image in truths}, {})
    cleaned = {"references_cleaned": file.cleaned.to_dict()} if file.cleaned.changed else {}
    for name, answers in given.items():
        found.systems[name], details = _checked(
            name, answers, _scorable(name, answers, ids), ids, options
        )
        found.details[name] = details | cleaned
        check_metrics(name, found.systems[name].values(), metrics, references=False)
    scored = {image for results in found.systems.values() for image in results}
    check_metrics(file.path, [truths[i] for i in truths if i in scored], metrics, references=True)
    return found
