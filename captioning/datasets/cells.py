"""The captions in one cell or value: a text, a list, a list that Python printed, or a conversation."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.datasets.columns import FLAGS, caption_columns, is_true, plain
from captioning.datasets.rows import Reading

ANSWERING = ("gpt", "assistant", "model", "bot", "ai", "chatgpt")
_STRING = r"""[bu]?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ITEM = re.compile(
    rf"(?:(?:np|numpy)\.(?:str|bytes)_\()?({_STRING})\)?|(None|null|nan|NaN|<NA>|\.\.\.)", re.DOTALL
)
_PRINTED = re.compile(
    r"(?:(?:np\.)?(?:array|list)\(|<\w+Array>\s*)?\[(?P<list>.*)\]"
    r"(?:,\s*dtype=\S+?\)|\)|\s*Length: \d+, dtype: \S+)?|\((?P<tuple>.*,.*)\)|\{(?P<set>.*)\}",
    re.DOTALL,
)
_BROKEN = re.compile(r"""(?:<\w+Array>\s*)?\[\s*['"].*['"],?\s+['"]""", re.DOTALL)
_TAGGED = re.compile(r"<img>([^<>]+)</img>")


def literal(text: str) -> Any:
    """A value in JSON, or as Python prints it."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with warnings.catch_warnings(action="ignore"):  # of an unknown escape
        return ast.literal_eval(text.replace("\n", " "))


def _printed(cell: str, place: str) -> list[object] | None:
    """pandas writes a list as Python prints it, and a NumPy array so too, but with no commas."""
    if cell[:1] not in "[({<anl" or not (found := _PRINTED.fullmatch(cell)):
        return None
    inner = found["list"] or found["tuple"] or found["set"] or ""
    if found["list"] and re.match(r"\s*\[", inner) and not re.search(r"\]\s*,", inner):
        inner = re.sub(rf"({_STRING})|[\[\]]", r"\1", inner)  # an array of two dimensions
    items, rest = _ITEM.findall(inner), re.sub(r"[\s,]", "", _ITEM.sub("", inner))
    require(
        rest or len(items) < 2 or ("", "...") not in items,
        f"{place}: NumPy cut this list of captions short, with '...': save lists, not arrays",
    )
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if not rest:
            texts = (literal(text) if text else None for text, _ in items)
            return [text.decode() if isinstance(text, bytes) else text for text in texts]
        if found["list"] and re.match(r"\s*\{", inner):
            return list(literal(re.sub(r"\}\s*\n\s*\{", "}, {", cell)))
    return None


def _lowered(value: Mapping[Any, Any]) -> dict[str, Any]:
    return {plain(key): inner for key, inner in value.items()}


def _is_turn(value: object) -> bool:
    return isinstance(value, dict) and not {"from", "role", "assistant"}.isdisjoint(_lowered(value))


def is_caption(value: dict[Any, Any], place: str, reading: Reading) -> bool:
    """Whether `captions_in` finds a text in it."""
    return (
        _is_turn(value) or "raw" in _lowered(value) or bool(caption_columns(value, place, reading))
    )


def _answer(turns: list[dict[str, Any]], place: str) -> object:
    answers = [
        turn.get("assistant") or turn.get("value") or turn.get("content") or turn.get("text")
        for turn in turns
        if "assistant" in turn or plain(turn.get("from") or turn.get("role")) in ANSWERING
    ]
    require(answers, f"{place}: the conversation has no answer from gpt or assistant")
    require(
        len(answers) == 1,
        f"{place}: the conversation has several turns ({len(answers)} answers), so none of them is "
        "plainly the caption: keep one question and its answer",
    )
    if isinstance(parts := answers[0], list):
        return " ".join(str(p.get("text") or "") if isinstance(p, dict) else str(p) for p in parts)
    return parts


def picture_in_talk(turns: object) -> object:
    """Chat templates name the picture among the parts of a message; Qwen-VL, in its text."""
    if not isinstance(turns, list):
        return None
    contents = [t.get("content") or t.get("value") for t in turns if isinstance(t, dict)]
    tagged = (name for each in contents if isinstance(each, str) for name in _TAGGED.findall(each))
    parts = (p for each in contents if isinstance(each, list) for p in each if isinstance(p, dict))
    named = (p.get("image") or p.get("image_url") or p.get("path") or p.get("url") for p in parts)
    return [*filter(None, named), *tagged] or None


class Rejected(str):
    """A caption that its data set marks as not to be used."""


def captions_in(value: object, place: str, reading: Reading = Reading.NAMED) -> list[object]:
    """What is no text is passed on as it is, for the caller to leave out or to name."""
    if isinstance(value, str):
        if (value := value.strip("\0").strip()) and (listed := _printed(value, place)) is not None:
            value = listed
        else:
            if reading is not Reading.RESULTS and _BROKEN.match(value):  # a model may say anything
                raise CaptioningError(
                    f"{place}: {value!r:.60} begins as a list of captions, but its quotation marks "
                    "or brackets do not pair up"
                )
            return [value]
    if not isinstance(value, list | tuple):
        value = [value]
    if value and all(map(_is_turn, value)):
        return [_answer([_lowered(turn) for turn in value if isinstance(turn, Mapping)], place)]
    found: list[object] = []
    for item in value:
        if not isinstance(item, dict):
            found += item if isinstance(item, list) else [item]
            continue
        names, values = list(map(plain, item)), list(item.values())
        columns = [names.index("raw")] if "raw" in names else caption_columns(item, place, reading)
        if not columns:
            raise CaptioningError(f"{place}: a caption must be text, not {item!r:.60}")
        rejected = any(is_true(v) for name, v in zip(names, values, strict=True) if name in FLAGS)
        for inner in (values[column] for column in columns):
            texts = inner if isinstance(inner, list) else [inner]
            found += map(Rejected, texts) if rejected else texts
    return found
