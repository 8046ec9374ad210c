"""Finds captions that make a metric meaningless: other scripts, or identical references."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from captioning.base.errors import CaptioningError, NeedsOptions, require
from captioning.base.parts import Need

log = logging.getLogger(__name__)

UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
LONGEST_WORD = 6  # characters, on average over a caption, in those scripts
_WORD = re.compile(r"[^\W_]+")


def _script(text: str) -> str | None:
    """The script of most of the text's letters, or None if that script is Latin."""
    if text.isascii():
        return None
    scripts = [unicodedata.name(c, "").partition(" ")[0] for c in text if c.isalpha()]
    others = [script for script in scripts if script != "LATIN"]
    return max(others, key=others.count) if 2 * len(others) > len(scripts) else None


def _is_unspaced(text: str, script: str) -> bool:
    """Whether the text has no spaces between its words. Segmented Chinese has spaces."""
    return script in UNSPACED and (" " not in text or len(text) > LONGEST_WORD * len(text.split()))


@dataclass(frozen=True)
class Oddity:
    cause: str
    spoils: set[Need]  # the needs of metrics that the affected captions do not meet
    for_most: bool  # whether most captions are affected


def _oddities(images: Collection[Sequence[str]], references: bool) -> Iterator[Oddity]:
    texts = [text for captions in images for text in captions]
    foreign = [(text, script) for text in texts if (script := _script(text))]
    unspaced = [text for text, script in foreign if _is_unspaced(text, script)]
    if unspaced:
        yield Oddity(
            f"{len(unspaced):,} of {len(texts):,} captions are in Chinese or another script without "
            f"spaces, such as {unspaced[0][:20]!r}. Words are cut at spaces, so segment them first",
            {"english", "words"},
            2 * len(unspaced) > len(texts),
        )
    if len(foreign) > len(unspaced):
        yield Oddity(
            f"{len(foreign):,} of {len(texts):,} captions are not in English, such as "
            f"{foreign[0][0][:20]!r}. Parsing and METEOR are for English",
            {"english"},
            2 * len(foreign) > len(texts),
        )
    if references and len(images) > 1:
        sets = (
            frozenset(" ".join(_WORD.findall(t.lower())) for t in captions) for captions in images
        )
        first = next(sets)
        if all(each == first for each in sets):
            yield Oddity(
                f"all {len(images):,} images have the same captions. CIDEr is then 0, since it "
                "weighs n-grams by how few images have them",
                {"several images"},
                True,
            )


def warn_of_oddities(name: object, images: Collection[Sequence[str]]) -> None:
    for oddity in _oddities(images, references=True):
        log.warning("%s: %s", name, oddity.cause)


def require_trainable(images: Collection[Sequence[str]]) -> None:
    for oddity in _oddities(images, references=True):
        require(
            not (oddity.for_most and oddity.spoils & {"words", "several images"}),
            f"{oddity.cause}. Training chooses its best epoch by CIDEr, so it cannot use this data",
        )


def check_metrics(
    name: object,
    images: Collection[Sequence[str]],
    metrics: Mapping[str, Collection[Need]],
    references: bool,
    setting: str | None = None,
) -> None:
    """Raise an error if one of the `metrics` would be meaningless. A few odd captions only warn.

    `metrics` has the needs of each metric. In a workspace, `setting`
    is the key of params.yaml that lists the metrics.
    """
    for oddity in _oddities(images, references):
        if oddity.for_most and (spoiled := [m for m in metrics if oddity.spoils & {*metrics[m]}]):
            rest = ",".join(each for each in metrics if each not in spoiled)
            fault = f"{name}: {oddity.cause}. So {', '.join(spoiled)} would mean nothing"
            if setting:
                raise CaptioningError(f"{fault}: set {setting} to [{rest}] to score the rest")
            raise NeedsOptions(fault, ["--metrics", rest] if rest else [], "The rest can be scored")
        if not oddity.for_most:
            log.warning("%s: %s", name, oddity.cause)
