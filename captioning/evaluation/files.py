"""Reads results and references for scoring, and matches the results to the references' images."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from captioning.base.errors import require, some
from captioning.base.names import image_id, is_picture
from captioning.base.protocol import CUT, REFUSED
from captioning.datasets.caption_files import (
    EMPTY,
    REJECTED,
    CaptionedImage,
    CaptionFile,
    group_by_image,
)
from captioning.datasets.discovery import caption_files_at, joined
from captioning.datasets.formats.json_files import open_document
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.keys.errors import MissingKey, UnknownLayout
from captioning.datasets.keys.paths import steps
from captioning.datasets.oddities import check_metrics
from captioning.datasets.rows import AS_USUAL, ReadOptions, TextFiles
from captioning.evaluation.alignment import check_alignment
from captioning.evaluation.answers import (
    UNNAMED,
    CaptionSource,
    ResultEntry,
    ResultsFile,
    by_image,
    name_by_questions,
    read_answers,
    without_cut,
)
from captioning.evaluation.ids import ReferenceIds
from captioning.evaluation.registry import needs_of

log = logging.getLogger(__name__)

type ByImage = dict[str, list[str]]
type Details = dict[str, Any]  # such as `protocol`, `cut`, `refused` and `cleaned`, if set


@dataclass(frozen=True)
class FileOptions:
    """Options for reading results and references. Each file uses the first given key that it has."""

    image_key: Sequence[str] = ()
    caption_key: Sequence[str] = ()
    raw: bool = False
    text_files: TextFiles | None = None
    questions: CaptionSource | None = None  # says which image each numbered answer is for
    trust_ids: bool = False
    keep_cut: bool = False

    def __post_init__(self) -> None:
        choice = self.text_files
        require(choice in (None, "lines", "whole"), f"text_files is {choice!r}, not lines or whole")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "FileOptions":
        """Build from a command's or call's options, or from params.yaml. A key may be one string."""
        own = {f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None}
        for name in own.keys() & {"image_key", "caption_key"}:
            keys = [own[name]] if isinstance(own[name], str) else own[name]
            own[name] = [key for key in keys if steps(key)]
        return cls(**own)


DEFAULTS = FileOptions()


class Matched(NamedTuple):
    systems: dict[str, ByImage]  # under the references' ids
    references: ByImage
    files: dict[str, str]  # the file name of each reference image
    details: dict[str, Details]  # for each system


class ByRow(NamedTuple):
    captions: dict[int, list[str]]
    details: Details
    unscored: dict[int, str]  # CUT or REFUSED, for each row whose answer is no caption


@dataclass
class _KeyedFiles:
    """Tries the user's keys on each file, and remembers any key that no file has."""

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
                # The error's path starts at a record, but the user's key may start at the document.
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

    def results(self, source: CaptionSource, name: str) -> ResultsFile:
        answers = self.read(partial(read_answers, source))
        answers.cleaned.warn(name)
        if self.options.questions is not None and answers.only_numbered():
            name_by_questions(answers, self.options.questions)
        return answers

    def references(self, source: CaptionSource, is_results: bool) -> CaptionFile:
        """If one file is both results and references, the results' caption key is not reused."""
        others = [key for key in self.options.caption_key if key not in self.used]
        return self.read(partial(_references, source), others if is_results else None)

    def require_used(self) -> None:
        for key, error in self.lacking.items():
            if key not in self.used:
                raise error


def _as_named(answers: ResultsFile, by_file: bool) -> list[str]:
    keys = answers.entries[0].names
    key = next((k for k in keys if by_file and is_picture(keys[k])), next(iter(keys)))
    return [image_id(a.names.get(key) or next(iter(a.names.values()))) for a in answers.entries]


def read_results(source: CaptionSource, options: ReadOptions = AS_USUAL) -> ByImage:
    """Each image's ranked captions, under the ids that the results file uses."""
    answers = read_answers(source, options)
    found = by_image(answers.entries, _as_named(answers, by_file=False))
    return {image: answer.captions for image, answer in found.items()}


def read_unmatched(
    sources: Mapping[str, CaptionSource], options: FileOptions = DEFAULTS
) -> Matched:
    """Read results that have no references. An image is known by its file name, if that is given."""
    files, found = _KeyedFiles(options), Matched({}, {}, {}, {})
    for name, source in sources.items():
        answers = files.results(source, name)
        entries = by_image(answers.entries, _as_named(answers, by_file=True))
        found.systems[name], cut = without_cut(entries, name, options.keep_cut)
        found.details[name] = answers.details() | cut
    files.require_used()
    return found


def _scorable(name: str, answers: ResultsFile, ids: ReferenceIds) -> dict[str, ResultEntry]:
    """The results under the references' ids, without images that have no reference left."""
    entries = by_image(answers.entries, ids.images_of(answers.entries, name))
    kept = {image: answer for image, answer in entries.items() if ids.entries[image].captions}
    if lost := [image for image in entries if image not in kept]:
        message = f"{name}: no reference is left for {len(lost)} of its images: {some(lost)}"
        require(kept, message)
        log.warning("%s. They are not scored", message)
    return kept


def _checked(
    name: str,
    answers: ResultsFile,
    entries: dict[str, ResultEntry],
    ids: ReferenceIds,
    options: FileOptions,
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
    source: CaptionSource,
    images: Sequence[CaptionedImage],
    options: FileOptions = DEFAULTS,
    name: str = "",
) -> ByRow:
    """Read results, indexed by position in `images`. Captions of other images are ignored."""
    files, known, name = _KeyedFiles(options), ReferenceIds(images), name or f"{source!s:.200}"
    answers = files.results(source, name)
    files.require_used()
    answers.entries = list(filter(known.has_image_of, answers.entries))
    if not answers.entries:
        return ByRow({}, {}, {})
    entries = _scorable(name, answers, known)
    captions, details = _checked(name, answers, entries, known, options)
    rows = {image: row for row, image in enumerate(known.entries)}
    unscored = {
        rows[image]: CUT if answer.cut else REFUSED
        for image, answer in entries.items()
        if answer.cut or answer.refused
    }
    return ByRow({rows[image]: said for image, said in captions.items()}, details, unscored)


def _references(source: CaptionSource, options: ReadOptions) -> CaptionFile:
    if isinstance(source, str | PathLike):
        return joined(Path(source), caption_files_at(Path(source), True, options))
    name = "the references"
    opened = open_document(source, name, KeyChooser(options=options))
    return group_by_image(Path(name), opened, options, scoring=True)


def read_references(source: CaptionSource, options: ReadOptions = AS_USUAL) -> ByImage:
    """Each image's reference captions, from a caption file in any layout."""
    entries = ReferenceIds(_references(source, options).entries).entries
    return {image: entry.captions for image, entry in entries.items()}


def _is_same(a: CaptionSource, b: CaptionSource) -> bool:
    if isinstance(a, str | PathLike) and isinstance(b, str | PathLike):
        return Path(a).resolve() == Path(b).resolve()
    return a is b


def read_matched(
    sources: Mapping[str, CaptionSource],
    references: CaptionSource,
    options: FileOptions = DEFAULTS,
    metrics: Sequence[str] = (),
) -> Matched:
    """Read and match all files. Raises if the captions make one of the `metrics` meaningless."""
    files, needs = _KeyedFiles(options), needs_of(metrics)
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
        check_metrics(name, found.systems[name].values(), needs, references=False)
    scored = {image for results in found.systems.values() for image in results}
    check_metrics(file.path, [truths[i] for i in truths if i in scored], needs, references=True)
    return found
