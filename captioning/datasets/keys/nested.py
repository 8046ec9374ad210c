"""Brings nested values to the top of a row: an API's reply, and names of the image."""

import re
from typing import Any

from captioning.base.errors import CaptioningError
from captioning.base.protocol import CUT, PROTOCOL, REFUSED
from captioning.datasets.keys.names import CONVERSATIONS, COUNTERS, OF_IMAGES, plain
from captioning.datasets.keys.paths import values_at

REPLY = "model_response"  # the key that the reply's text is given
# The paths of an API's reply in a row, of the text in a reply, and of the reason that it stopped.
REPLIES = ("response.body", "result.message", "response", "")
TEXTS = (
    "choices.message.content",  # OpenAI's chat completions, and servers that copy them
    "choices.text",
    "output.content.text",  # OpenAI's responses
    "content.text",  # Anthropic
    "candidates.0.content.parts.text",  # Gemini
    "message.content",  # Ollama
)
STOPS = (
    "choices.0.finish_reason",
    "incomplete_details.reason",
    "stop_reason",
    "candidates.0.finishReason",
    "done_reason",
)
REFUSAL = "choices.0.message.refusal"  # OpenAI's, which comes with an ordinary reason for stopping
REQUESTS = ("body.messages", "params.messages")  # in a batch's input file


def is_cut_off(reason: object) -> bool:
    """Whether an API's reason for stopping is the token limit."""
    return str(reason).lower() in ("length", "max_tokens", "max_output_tokens")


def is_refusal(reason: object) -> bool:
    """Whether an API's reason for stopping is that the model or a content filter refused."""
    return str(reason).lower() in ("content_filter", "refusal", "safety", "prohibited_content")


def _pictures_in(turns: object) -> list[object]:
    """Chat templates name a picture among the parts of a message. Qwen-VL names it in the text."""
    found: list[object] = []
    for turn in turns if isinstance(turns, list) else ():
        content = turn.get("content") or turn.get("value") if isinstance(turn, dict) else None
        if isinstance(content, str):
            found += re.findall(r"<img>([^<>]+)</img>", content)
        for part in content if isinstance(content, list) else ():
            if isinstance(part, dict):
                names = map(part.get, ("image", "image_url", "path", "url"))
                found += [*filter(None, names)][:1]
    return found


def with_conversations_picture(values: dict[Any, Any]) -> dict[Any, Any]:
    """Add the key `image` to a conversation, whose own `id` only numbers the conversation."""
    for key in () if "image" in values else values.keys() & CONVERSATIONS:
        if names := values.get("images") or _pictures_in(values[key]):
            return {**values, "image": names}
    return values


def _texts(reply: object, path: str) -> list[object]:
    """Several choices are ranked captions. A message's parts are joined, without its reasoning."""
    if path.startswith(("choices", "message")):
        return values_at(reply, path)
    parts = [
        part for part in values_at(reply, path.removesuffix(".text")) if isinstance(part, dict)
    ]
    said = (
        p.get("text") for p in parts if not p.get("thought") and p.get("type") != "reasoning_text"
    )
    return [" ".join(text for text in said if isinstance(text, str))] if parts else []


def _with_reply(values: dict[Any, Any], place: str) -> dict[Any, Any]:
    for home in REPLIES:
        for reply in values_at(values, home):
            stops = [stop for path in STOPS for stop in values_at(reply, path)]
            rest = {key: v for key, v in values.items() if not isinstance(v, dict | list)}
            if any(map(is_refusal, stops)) or any(values_at(reply, REFUSAL)):
                return rest | {REPLY: [""], REFUSED: True}
            if texts := next(filter(None, (_texts(reply, path) for path in TEXTS)), None):
                return rest | {REPLY: texts} | ({CUT: True} if any(map(is_cut_off, stops)) else {})
    replies = [values[key] for key in ("response", "result") if key in values]
    if "custom_id" in values and replies and not any(r and isinstance(r, str) for r in replies):
        cause = values.get("error") or values.get("response") or values.get("result")
        raise CaptioningError(f"{place}: the request failed ({cause!s:.200}): send it again")
    return values


def flattened(values: dict[Any, Any], place: str, find_text: bool) -> dict[Any, Any]:
    """Add the nested keys that name the image, such as `doc.file_name`, and an API's text."""
    nested = [key for key, v in values.items() if isinstance(v, dict) and key != PROTOCOL]
    if not nested and values.keys().isdisjoint(("choices", "candidates", "error")):
        return values
    names: dict[str, object] = {
        f"{key}.{inner}": value
        for key in nested
        for inner, value in values[key].items()
        # Except in lmms-eval's `doc`, a nested `id` belongs to a request or a message.
        if isinstance(value, str | int)
        and (plain(inner) in OF_IMAGES or (key == "doc" and plain(inner) in COUNTERS))
    }
    for path in REQUESTS:
        if pictures := _pictures_in(values_at(values, path)):
            names["request.image"] = pictures
    has_text = "caption" in values or "filtered_resps" in values
    return (_with_reply(values, place) if find_text and not has_text else values) | names
