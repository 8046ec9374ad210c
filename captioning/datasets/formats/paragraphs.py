"""Whether the lines of a picture's text file are several captions, or one description.

One file may mislead, because people often leave out capitals and full stops. So all the files of
a folder are judged together.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from itertools import pairwise

from captioning.base.errors import NeedsOptions
from captioning.datasets.keys.choice import KeyChooser
from captioning.datasets.records.cleaning import unwrapped

_ENDS = re.compile(r"""[.!?…]["'”’)\]]*$""")
_UNFINISHED = re.compile(
    r"(?:[,;]|\b(?:a|an|the|and|or|but|of|with|to|its|his|their|is|are|while|that|which|"
    r"across|into|onto|from|near|towards?|beside|at|for))$"
)
_CONTINUES = re.compile(r"(?:and|but|or|with|while|which|who|of|to)\b")
_OPENS = re.compile(r"(?:an?|the|this|there|two|three|four|some|several|many|people)\b")
_REFERS_BACK = re.compile(
    r"(?:It|Its|He|She|They|His|Her|Their|Also|Overall|Additionally|Meanwhile|Nearby|"
    r"(?:In|On|To) the (?:back|fore|dist|left|right)\w*|The (?:background|lighting|mood|overall)|"
    r"(?:Behind|Beside|Above|Below|Around|Next to) (?:it|him|her|them))\b"
)
_SENTENCES = re.compile(r"[a-z]{2}[.!?] [A-Z][a-z]* ")
_CONTENT = re.compile(r"[a-z]{3,}")
_FUNCTION_WORDS = {"the", "and", "with", "are", "has", "its", "for"}


class Lines(Enum):
    APART = auto()  # each line can stand alone
    UNSURE = auto()  # weak evidence of one description, which separate captions often show too
    LINKED = auto()  # paragraphs, or a line that refers to an earlier one
    RUN_ON = auto()  # a sentence goes on in the next line


def caption_lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _runs_on(lines: list[str]) -> bool:
    breaks = [(line, after) for line, after in pairwise(lines) if not _ENDS.search(line)]
    unfinished = [bool(_UNFINISHED.search(a) or _CONTINUES.match(b)) for a, b in breaks]
    goes_on = [after[0].islower() for _, after in breaks]
    if not breaks or 3 * sum(map(max, unfinished, goes_on)) < 2 * len(breaks):
        return False
    is_sentence = lines[0][0].isupper() and bool(_ENDS.search(lines[-1]))
    inside = any(after[0].islower() and not _OPENS.match(after) for _, after in breaks)
    return any(unfinished) or (is_sentence and (inside or len(breaks) == len(lines) - 1))


def _judge(text: str) -> Lines:
    lines = caption_lines(text)
    if _runs_on(lines):
        return Lines.RUN_ON
    if re.search(r"\n\s*\n", text.strip()) or any(map(_REFERS_BACK.match, lines[1:])):
        return Lines.LINKED
    first, second = (set(_CONTENT.findall(line.lower())) - _FUNCTION_WORDS for line in lines[:2])
    moves_on = lines[1].startswith("The ") and not first & second
    return Lines.UNSURE if moves_on or all(map(_SENTENCES.search, lines)) else Lines.APART


def _verdict(text: str, of_model: bool) -> Lines | None:
    """How the lines of one file relate. None if the file has a single line."""
    if len(lines := caption_lines(text)) < 2:
        return None
    kinds: list[str] = []
    bare = unwrapped(text, kinds)
    if {"reasoning", "an echoed prompt", "JSON"} & set(kinds) or len(caption_lines(bare)) < 2:
        return Lines.RUN_ON  # one answer of a chat model
    found = _judge(bare)
    # Under a heading, or in a system's results, lines are seldom several captions.
    in_doubt = of_model or len(caption_lines(bare)) < len(lines) or lines[0][0] == "#"
    return Lines.LINKED if in_doubt and found is not Lines.RUN_ON else found


def lines_are_captions(texts: Mapping[str, str], chooser: KeyChooser) -> bool:
    """Whether each line is a caption. `texts` maps each file's name to its text."""
    if chooser.options.text_files:
        return chooser.options.text_files == "lines"
    of_model = chooser.role.of_model
    found = {name: kind for name, text in texts.items() if (kind := _verdict(text, of_model))}
    count = {kind: list(found.values()).count(kind) for kind in Lines}
    if count[Lines.RUN_ON] > 4 * count[Lines.APART]:
        return False
    lengths = {len(caption_lines(text)) for text in texts.values()}
    # If every file has the same number of lines, such as five, they are probably captions.
    tolerated = 1 / 3 if len(lengths) == 1 and max(lengths) > 2 else 1 / 20
    joined = count[Lines.RUN_ON] + count[Lines.LINKED]
    if joined <= tolerated * len(found) and count[Lines.APART] >= count[Lines.UNSURE]:
        return True
    example = max(found, key=lambda name: found[name].value)
    raise NeedsOptions(
        f"{example} has several lines, which could be one description or separate captions",
        ["--text-files", "whole"],
        "If each line is a caption, give --text-files lines. If each file is one caption, run",
    )
