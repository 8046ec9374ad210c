"""Captions that can be read, but whose scores would not mean what they seem to."""

import logging
import re
import unicodedata
from collections.abc import Collection, Sequence

log = logging.getLogger(__name__)

# Not <unk>, which stands for a word, and which published systems write.
_MARKER = re.compile(
    r"<[/|]?\s?(?:start|end|stop|begin|s|bos|eos|sos|pad|cls|sep|endoftext|startoftext|im_end|"
    r"im_start|eot_id|(?:start|end|begin)_of_\w+|startseq|endseq)\s?\|?>|"
    r"\[(?:cls|sep|pad|bos|eos|sos|start|end)\]|\b(?:start|end)_?seq\b|^(?:sos|bos)\b.*\beos$",
    re.IGNORECASE,
)
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def _script(text: str) -> str | None:
    """That of most of its letters, if it is not Latin."""
    if text.isascii():
        return None
    scripts = [unicodedata.name(c, "").partition(" ")[0] for c in text if c.isalpha()]
    others = [script for script in scripts if script != "LATIN"]
    return max(others, key=others.count) if 2 * len(others) > len(scripts) else None


def warn_of_oddities(
    name: object, images: Collection[Sequence[str]], references: bool = True
) -> None:
    texts = [text for captions in images for text in captions]
    share = f"of {len(texts):,} captions"
    if marked := [found[0] for found in map(_MARKER.search, texts) if found]:
        log.warning(
            "%s: %d %s have a tokenizer's start or end marker, such as %r. It counts as a word, "
            "which changes every score: remove the markers",
            *(name, len(marked), share, marked[0][:20]),
        )
    scripts = {text: script for text in texts if (script := _script(text))}
    if unspaced := [text for text in texts if scripts.get(text) in UNSPACED]:
        log.warning(
            "%s: %d %s are in Chinese or another script without spaces, such as %r. Words are cut "
            "at spaces, so segment them first, or scores are near 0. Parsing and METEOR are for English",
            *(name, len(unspaced), share, unspaced[0][:20]),
        )
    elif foreign := [text for text in texts if text in scripts]:
        log.warning(
            "%s: %d %s are not in English, such as %r. Parsing and METEOR are for English",
            *(name, len(foreign), share, foreign[0][:20]),
        )
    if references and len(images) > 1:
        sets = (frozenset(text.lower().strip(" .") for text in captions) for captions in images)
        first = next(sets)
        if all(each == first for each in sets):
            log.warning(
                "%s: all %d images have the same captions. CIDEr is then 0, since it weighs n-grams "
                "by how few images have them",
                *(name, len(images)),
            )
