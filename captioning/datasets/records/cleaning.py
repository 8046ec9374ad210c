"""Removes text that is not the caption, such as a model's reasoning, from results and references.

Each rule needs a sign that plain captions lack, so plain captions are never changed. The rules
are applied until nothing changes, so cleaning twice is the same as cleaning once.
"""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from captioning.base.errors import CaptioningError
from captioning.datasets.keys.names import holds_captions
from captioning.datasets.records.cells import literal
from captioning.datasets.rows import MAX_CHARACTERS

log = logging.getLogger(__name__)

MAX_UNCLEANED = 200_000  # characters before cleaning, which leaves room for a model's reasoning
MAX_LAYERS = 30  # a text that needs more removals only repeats its prompt, and has no caption
SHOWN = 120  # characters of an example


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# Terminal colour codes, control characters, and unpaired surrogates, which JSON can hold.
_NO_TEXT = re.compile(r"\x1b\[[\d;]*m|[\x00-\x09\x0b-\x1f\ud800-\udfff]")
_WORD = re.compile(r"[^\W_]")
# Every rule needs one of these signs or beginnings. Most captions have none, and skip the rules.
_SIGN = re.compile(r"[<\[{*_`#:◁\n]")
_ASKING = r"please|describe|caption|write|provide|generate|give|create|briefly|what|can you|in one"
_BEGINNING = _pattern(rf"[->•]|(?:{_ASKING}|system|user|sos|bos)\b|startseq|analysis\w")

_THINK = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reason|reasoning|analysis|scratchpad)"
_THINKING_ENDS = _pattern(
    rf"[<◁\[]/{_THINK} ?[>▷\]]|<\|(?:end_of_thought|/think|end_thinking)\|>|<channel\|>|"
    r"<\|channel\|>final<\|message\|>|assistantfinal"
)
_THINKING_BEGINS = _pattern(
    rf"[<◁]{_THINK} ?[>▷]|\[(?-i:THINK)\]|<\|(?:begin_of_thought|think|start_thinking)\|>|"
    r"<\|channel\|?>(?:analysis|thought)"
)
_ANSWER_TAG = _pattern(r"<(answer|final_answer|final|conclusion|output|response)>")

_USER = _pattern(
    r"\b(?:user|human|question|instruction|prompt)\s?:|^Q:|\[INST\]|<[|｜](?:user|human)[|｜]>|"
    r"(?:^|\n|<\|im_start\|>|<start_of_turn>)user\s*\n|(?:^|^system\s.{0,400}\s)(?-i:user)\s"
)
# These mark the start of the answer by themselves, so all text before them is the prompt.
_ASSISTANT = _pattern(
    r"\[/INST\]|<[|｜](?:assistant|bot|chatbot_token)[|｜]>:?|<(?:assistant|answer)>:|"
    r"(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>|<\|start_of_role\|>|<\|turn>)"
    r"\s?(?:assistant|model)\b|(?:^|\n|>)[ #*]{0,6}assistant\**(?: ?:\**|[ ]?\n)|"
    r"\b(?-i:ASSISTANT) ?:|(?<=[.?] )(?-i:Assistant):|### ?response ?:|^model\n"
)
# A caption may contain these words too, so they mark an answer only after a user's turn.
_REPLY = _pattern(
    r"\b(?:assistant|(?:short )?answer|response|gpt|ai|bot|model|output|caption) ?:|(?-i:\bA:)|\nmodel ?\n|"
    r"(?-i:assistant)\n|(?<=[.?] )(?-i:assistant|model) "
)
# Words that begin a caption but not a system prompt.
_DESCRIBES = _pattern(
    r"(?:an?|the|this|there|two|three|some|several)\s(?!chat|conversation|following)"
)
_REQUEST = _pattern(
    r"(?:(?:please|briefly|can you|in one \w+,?) ){0,2}"
    r"(?:describe|caption|write|provide|generate|give|create|what(?: is|'s| do| does))\b"
    r"[^.?:\n]{0,80}\b(?:th(?:is|e|at)|provided|given) (?:image|picture|photo|photograph)\b"
    r"[^.?:\n]{0,60}[.?:\n]\s*+(?=\S)|caption [a-z]{2}\n"  # `caption en` is PaliGemma's prompt
)

# <unk> and <person> are kept, because they stand for words in published captions.
_MARKER = _pattern(
    r"</?\s?(?:start|end|stop|begin|go|s|[bes]o[sc]|pad|cls|sep|null|(?:start|end)_?seq|"
    r"(?:start|end|begin)_?of_?\w{1,20}|im_(?:start|end)|image(?:_\w{1,12})?|img(?:_context)?|"
    r"global-img|fake_token_around_image|row_\d+_col_\d+|extra_id_\d+|(?:\w{1,16}_)?caption)\s?>|"
    r"<[|｜](?!unk)[\w▁/]{1,40}[|｜]>|<turn\|>|\[(?:cls|sep|pad|[bes]os)\]|"
    r"^\[start\]|\[end\]$|^startseq\b"
)
_ENDED = _pattern(r"^(?:start_?seq|sos|bos)\s(.*)\s(?:end_?seq|eos)$|^(.*)\sendseq$")

_ENTITY = re.compile(r"\[/EN#\d+(?:/\w+)*\s([^\[\]]*)\]")  # Flickr30k Entities
_NUMBER = r"\d{1,4}(?:\.\d{1,8})?"
_BOX = rf"{_NUMBER}(?:, ?{_NUMBER}){{3}}"
_PLACE = _pattern(  # the coordinates that a grounded model gives for a phrase
    r" ?(?:<(box|bbox|quad)>[^<>]*</\1>|<\|(?:box_start|det)\|>[^<>]*<\|(?:box_end|/det)\|>|"
    rf"<(?:loc|seg|patch_index)_?\d+>|\[\[{_BOX}(?:(?:;|\], ?\[) ?{_BOX})*\]\]|\[SEG\]|"
    rf"\[(?!\d(?:, ?\d){{3}}\]){_BOX}\])"
)
_TAG = _pattern(
    r"</?(?:phrase|object|ref|grounding|delimiter_of_multi_objects/|b|i|em|strong|"
    r"points?(?: x[^<>]*)?)>"
)
_BOXED = re.compile(r"\\boxed\{([^{}]*)\}")
_JSON_CAPTION = re.compile(r'"captions?"\s*:\s*\[?\s*("(?:[^"\\]|\\.)*+")')
_BREAK = _pattern(r"</?(?:p|br ?/?)>")

_FENCE = re.compile(r"```(?:json\b|[a-z]{1,12}(?=\n))?(.*?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_EMPHASIS = re.compile(
    r"(?<![\w*`])(\*{1,3}|_{1,3}|`)(?=[^\s*_`])((?:(?!\1)[^\n])+)(?<=[^\s*_`])\1(?![\w*`])"
)
_STRAY_BOLD = re.compile(r"(?:^|(?<=\s))\*\*(?=\w)|(?<=\w)\*\*(?=\.\*\*)|(?<=\.)\*\*(?!\S)")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\((?:https?://[^\s()]*|[^\s()]*\.\w{3,4})\)")
_LINE_MARK = re.compile(r"^ *(?:#{1,6} +(?=[^\W\d])|[-*•>] +|([-*_])\1{2,} *$)", re.MULTILINE)
_NAME = (
    r"(?:(?:image|photo|picture|short|brief|final|suggested|generated|detailed|one[- ]sentence) )"
    r"{0,2}(?:caption|description|answer|alt[- ]text|response|output)"
)
_LABEL = _pattern(
    rf"(?:the )?{_NAME}(?:(?: is)? ?:| [-–—] |[ ]*\n)\s*|"
    r"(?:(?:sure|certainly|of course|okay|ok|absolutely)[,.!]\s+)?here(?: is|['’]s) [^:\n.]{0,60}"
    r"\b(?:caption|description)\b[^:\n.]{0,80}:\s*"
)
_SIGN_OFF = _pattern(
    r"\n *(?:let me know|i hope th|hope this helps|would you like|feel free)[^\n]*\Z"
)
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=re.Match.end, default=None)


def _without_reasoning(text: str) -> str:
    """The opening tag may be missing. A block that is never closed leaves an empty caption."""
    if end := _last(_THINKING_ENDS, text):
        begin, after = _THINKING_BEGINS.search(text, 0, end.start()), text[end.end() :]
        text = (
            text[: begin.start()] if begin and not _WORD.search(_without_tokens(after)) else after
        )
    if begin := _THINKING_BEGINS.search(text):
        text = text[: begin.start()]
    if (tag := _last(_ANSWER_TAG, text)) and not text.startswith(":", tag.end()):
        text = re.split(f"(?i)</{tag[1]}>", text[tag.end() :])[0]
    return text


def _begins_turn(text: str, found: re.Match[str] | None) -> bool:
    """Whether a match starts a new chat turn, unlike a "Question:" quoted inside a sentence."""
    if found is None:
        return False
    before = _without_tokens(text[: found.start()]).rstrip(" #*")
    return not before or before[-1] == "\n" or found[0][0] in "<[>\n"


def _without_prompt(text: str) -> str:
    user, answer = _USER.search(text), _last(_ASSISTANT, text)
    is_turn = _begins_turn(text, user)
    if user and is_turn and not answer:
        answer = _last(_REPLY, text)
        answer = answer if answer and answer.start() >= user.end() else None
    if _DESCRIBES.match(_without_tokens(text[: user.start()] if user else text).lstrip()):
        if user and (is_turn or answer) and not (answer and answer.start() < user.start()):
            return text[: user.start()]  # the model answered, and went on to invent more turns
        answer = answer if _begins_turn(text, answer) else None
    if answer:
        after = text[answer.end() :]
        return after if _WORD.search(_without_tokens(after)) or user else text[: answer.start()]
    asked = _REQUEST.match(text)
    is_request = asked and ("?" in asked[0] or not asked[0].lower().startswith("what"))
    return text[asked.end() :] if asked and is_request else text


def _without_tokens(text: str) -> str:
    return _MARKER.sub(" ", text)


def _without_markers(text: str) -> str:
    if ended := _ENDED.match(text):
        text = ended[1] or ended[2] or ""
    return _without_tokens(text)


def _without_annotations(text: str) -> str:
    return _BREAK.sub(" ", _TAG.sub("", _PLACE.sub("", _ENTITY.sub(r"\1", text))))


def _parsed(text: str) -> object:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return literal(text)
    return None


def _without_json(text: str) -> str:
    """Take the caption from an answer in JSON, if exactly one of its texts can be the caption."""
    fenced = _FENCE.search(text)
    if not (inner := (fenced[1] if fenced else text).strip()).startswith(("{", "[")):
        return text
    named = _JSON_CAPTION.search(inner)  # also finds a nested caption, or one in truncated JSON
    value = _parsed(named[1] if named else inner)
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(value, dict):
        texts = {str(key): each for key, each in value.items() if isinstance(each, str)}
        found = [each for key, each in texts.items() if holds_captions(key)] or [*texts.values()]
        value = found[0] if len(found) == 1 else None
    return _NO_TEXT.sub(" ", value) if isinstance(value, str) else text


def _without_markdown(text: str) -> str:
    if (fenced := _FENCE.search(text)) and _WORD.search(fenced[1]):
        text = fenced[1]
    text = _EMPHASIS.sub(r"\2", _LINK.sub(r"\1", _BOXED.sub(r"\1", text.replace("```", " "))))
    return _LINE_MARK.sub("", _STRAY_BOLD.sub("", text))


def _without_label(text: str) -> str:
    text = _SIGN_OFF.sub("", text).rstrip()
    if not (label := _LABEL.match(text)) or not _WORD.search(rest := text[label.end() :]):
        return text
    return quoted[1] if (quoted := _QUOTED.fullmatch(rest)) else rest


# The order matters, because a later rule would remove the signs that an earlier rule needs.
RULES: dict[str, Callable[[str], str]] = {
    "reasoning": _without_reasoning,
    "an echoed prompt": _without_prompt,
    "JSON": _without_json,
    "annotations": _without_annotations,
    "markers": _without_markers,
    "Markdown": _without_markdown,
    "a label": _without_label,
}


def _may_be_wrapped(text: str) -> bool:
    return bool(_SIGN.search(text) or _BEGINNING.match(text)) or text.endswith("endseq")


def unwrapped(text: str, kinds: list[str]) -> str:
    """Apply the rules, keeping line breaks. The name of each rule used is added to `kinds`."""
    for _ in range(MAX_LAYERS):
        if not _may_be_wrapped(text := text.strip()):
            return text
        changes = ((kind, less) for kind, rule in RULES.items() if (less := rule(text)) != text)
        if (change := next(changes, None)) is None:
            return text
        kind, text = change
        kinds.append(kind)
    return ""


def one_line(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _without_known_prompt(text: str, prompt: str) -> str:
    """Remove the record's own prompt, unless it starts the caption, as "a photo of" does."""
    prompt = _without_tokens(prompt).strip()
    _, found, rest = text.partition(prompt) if prompt.endswith((".", "?", ":")) else ("", "", "")
    return rest if found and _without_tokens(text).lstrip().startswith(prompt) else text


@dataclass
class Cleaner:
    """Cleans the captions of one file, and counts the changes."""

    raw: bool = False  # if true, only spaces and control characters are changed
    changed: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    example: tuple[str, str] = ("", "")

    def __call__(self, value: object, place: str, prompt: str = "") -> str:
        if not isinstance(value, str):
            raise CaptioningError(f"{place}: a caption must be text, not {value!r:.60}")
        given = value if value.isprintable() else _NO_TEXT.sub(" ", value)
        text = one_line(given)
        wrapped = prompt or "\n" in given or _may_be_wrapped(text)
        if wrapped and not self.raw and len(given) <= MAX_UNCLEANED:
            text = self._cleaned(given, prompt)
        if len(text) > MAX_CHARACTERS:
            raise CaptioningError(
                f"{place}: a caption has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
            )
        return text

    def _cleaned(self, given: str, prompt: str) -> str:
        text = _without_known_prompt(given, prompt)
        kinds = [] if text == given else ["an echoed prompt"]
        while (less := one_line(unwrapped(text, kinds))) != text:
            text = less
        if kinds:
            self.example = self.example if self.changed else (one_line(given), text)
            self.changed += 1
            self.kinds.update(dict.fromkeys(kinds, 1))
        return text

    def add(self, other: "Cleaner") -> None:
        self.example = self.example if self.changed else other.example
        self.changed += other.changed
        self.kinds += other.kinds

    def to_dict(self) -> dict[str, Any]:
        before, after = (
            text if len(text) <= SHOWN else f"{text[: SHOWN // 2]} … {text[-SHOWN // 2 :]}"
            for text in self.example
        )
        example = {"before": before, "after": after}
        return {"captions": self.changed, "kinds": dict(self.kinds), "example": example}

    def warn(self, name: object) -> None:
        if self.changed:
            log.warning("%s: %s", name, describe_cleaning(self.to_dict()))


def describe_cleaning(cleaned: dict[str, Any]) -> str:
    kinds = ", ".join(f"{kind} ({count:,})" for kind, count in cleaned["kinds"].items())
    before, after = cleaned["example"].values()
    return (
        f"cleaned {cleaned['captions']:,} of its captions, taking off {kinds}. For example, {before!r} is "
        f"read as {after!r}. --raw keeps the text as it is"
    )
