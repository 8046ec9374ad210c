"""The captions in one cell: a text, a list, a list that Python printed, or a conversation."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from captioning.base.errors import CaptioningError, require
from captioning.datasets.keys.names import REJECTED, FileRole, caption_keys, is_turn, plain
from captioning.datasets.rows import is_true

ASSISTANTS = ("gpt", "assistant", "model", "bot", "ai", "chatgpt")
_STRING = r"""[bu]?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ITEM = re.compile(
    rf"(?:(?:np|numpy)\.(?:str|bytes)_\()?({_STRING})\)?|(None|null|nan|NaN|<NA>|\.\.\.)", re.DOTALL
)
_PRINTED = re.compile(
    r"(?:(?:np\.)?(?:array|list)\(|<\w+Array>\s*)?\[(?P<list>.*)\]"
    r"(?:,\s*dtype=\S+?\)|\)|\s*Length: \d+, dtype: \S+)?|\((?P<tuple>.*,.*)\)|\{(?P<set>.*)\}",
    re.DOTALL,
)
_LIST_BEGINNINGS = ("[", "(", "{", "<", "array(", "list(", "np.")
_BROKEN = re.compile(r"""(?:<\w+Array>\s*)?\[\s*['"].*['"],?\s+['"]""", re.DOTALL)


class RejectedCaption(str):
    """A caption that the authors of its data set marked as unusable."""


def literal(text: str) -> Any:
    """Parse a value that is written in JSON, or as Python prints it."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with warnings.catch_warnings(action="ignore"):  # Python warns of unknown escapes
        return ast.literal_eval(text.replace("\n", " "))


def _printed_list(cell: str, place: str) -> list[object] | None:
    """Parse a list or NumPy array as pandas writes it into a CSV file. None for any other text."""
    if not (found := _PRINTED.fullmatch(cell)):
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


def _answer(conversation: list[Any], place: str) -> object:
    turns = [{plain(key): value for key, value in turn.items()} for turn in conversation]
    answers = [
        turn.get("assistant") or turn.get("value") or turn.get("content") or turn.get("text")
        for turn in turns
        if "assistant" in turn or plain(str(turn.get("from") or turn.get("role"))) in ASSISTANTS
    ]
    require(answers, f"{place}: the conversation has no answer from gpt or assistant")
    require(
        len(answers) == 1,
        f"{place}: the conversation has several turns ({len(answers)} answers), so it is unclear "
        "which answer is the caption: keep one question and its answer",
    )
    if isinstance(parts := answers[0], list):
        return " ".join(str(p.get("text") or "") if isinstance(p, dict) else str(p) for p in parts)
    return parts


def _in_object(item: dict[Any, Any], place: str, role: FileRole) -> list[object]:
    """The captions of an object such as {"caption": "A dog"}, or one of Karpathy's sentences."""
    keys = [key for key in item if plain(key) == "raw"][:1] or caption_keys(item, place, role)
    if not keys:
        raise CaptioningError(f"{place}: a caption must be text, not {item!r:.60}")
    texts = [t for key in keys for t in (item[key] if isinstance(item[key], list) else [item[key]])]
    rejected = any(is_true(value) for key, value in item.items() if plain(key) in REJECTED)
    return list(map(RejectedCaption, texts)) if rejected else texts


def captions_in(value: object, place: str, role: FileRole) -> list[object]:
    """A value that is not text, such as None, is returned for the caller to skip or to report."""
    if isinstance(value, str):
        text = value.strip("\0").strip()
        if not text.startswith(_LIST_BEGINNINGS):
            return [text]
        if (value := _printed_list(text, place)) is None:
            if _BROKEN.match(text) and not role.of_model:  # a model may write anything
                raise CaptioningError(
                    f"{place}: {text!r:.60} begins as a list of captions, but its quotation marks "
                    "or brackets do not pair up"
                )
            return [text]
    items = list(value) if isinstance(value, list | tuple) else [value]
    if items and all(map(is_turn, items)):
        return [_answer(items, place)]
    found: list[object] = []
    for item in items:
        if isinstance(item, str):
            found += captions_in(item, place, role)
        elif isinstance(item, dict):
            found += _in_object(item, place, role)
        else:
            found += item if isinstance(item, list) else [item]
    return found
