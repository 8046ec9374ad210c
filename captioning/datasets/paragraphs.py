"""Whether the lines of a picture's text file are several captions, or one description.

People who write a caption a line are careless with capitals and full stops, so one file may mislead.
All the files of a folder are judged together.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from itertools import pairwise

from captioning.base.errors import NeedsOptions
from captioning.datasets.cleaning import unwrapped
from captioning.datasets.rows import Reading, ReadOptions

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
    APART = auto()  # each can stand alone
    UNSURE = auto()  # a weak sign of one description, which captions often show too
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


def _verdict(text: str, reading: Reading) -> Lines | None:
    """None for a single line."""
    if len(lines := caption_lines(text)) < 2:
        return None
    kinds: list[str] = []
    bare = unwrapped(text, kinds)
    if {"reasoning", "an echoed prompt", "JSON"} & set(kinds) or len(caption_lines(bare)) < 2:
        return Lines.RUN_ON  # one answer of a chat model
    found = _judge(bare)
    # Under a heading, or in a system's results, lines are seldom several captions.
    in_doubt = (
        len(caption_lines(bare)) < len(lines) or lines[0][0] == "#" or reading is Reading.RESULTS
    )
    return Lines.LINKED if in_doubt and found is not Lines.RUN_ON else found


def lines_are_captions(texts: Mapping[str, str], reading: Reading, options: ReadOptions) -> bool:
    """`texts` are by their files' names."""
    if options.text_files:
        return options.text_files == "lines"
    found = {name: kind for name, text in texts.items() if (kind := _verdict(text, reading))}
    count = {kind: list(found.values()).count(kind) for kind in Lines}
    if count[Lines.RUN_ON] > 4 * count[Lines.APART]:
        return False
    lengths = {len(caption_lines(text)) for text in texts.values()}
    tolerated = 1 / 3 if len(lengths) == 1 and max(lengths) > 2 else 1 / 20  # five in each, say
    joined = count[Lines.RUN_ON] + count[Lines.LINKED]
    if joined <= tolerated * len(found) and count[Lines.APART] >= count[Lines.UNSURE]:
        return True
    example = max(found, key=lambda name: found[name].value)
    raise NeedsOptions(
        f"{example} has several lines, which could be one description or a caption each",
        ["--text-files", "whole"],
        "Give --text-files lines for a caption a line; or, for a caption a file",
    )
