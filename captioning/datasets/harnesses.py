"""Records as evaluation harnesses and batch APIs write them, with the answer and the ids nested."""

from typing import Any

from captioning.base.errors import CaptioningError
from captioning.base.protocol import CUT, PROTOCOL
from captioning.datasets.cells import picture_in_talk
from captioning.datasets.columns import IN_RESULTS, OF_IMAGES, is_cut_off, plain
from captioning.datasets.keys import values_at

REPLY = "model_response"
# Where an API's reply lies in a record, where its text lies in the reply, and why it stopped.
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
REQUESTS = ("body.messages", "params.messages")  # in a batch's input file


def _texts(reply: object, path: str) -> list[object]:
    """Choices are ranked captions. The parts of one message are one, without the model's thoughts."""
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
            if texts := next(filter(None, (_texts(reply, path) for path in TEXTS)), None):
                stops = (stop for path in STOPS for stop in values_at(reply, path))
                rest = {key: v for key, v in values.items() if not isinstance(v, dict | list)}
                return {
                    **rest,
                    REPLY: texts,
                    **({CUT: True} if any(map(is_cut_off, stops)) else {}),
                }
    if "custom_id" in values and values.keys() & {"response", "result"}:
        cause = values.get("error") or values.get("response") or values.get("result")
        raise CaptioningError(f"{place}: the request failed ({cause!s:.200}): send it again")
    return values


def flattened(values: dict[Any, Any], place: str, find_text: bool) -> dict[Any, Any]:
    """With nested keys that name the image, such as `doc.file_name`, and an API's text."""
    nested = [key for key, v in values.items() if isinstance(v, dict) and key != PROTOCOL]
    if not nested and values.keys().isdisjoint(("choices", "candidates", "error")):
        return values
    names: dict[str, object] = {
        f"{key}.{inner}": value
        for key in nested
        for inner, value in values[key].items()
        # An `id` elsewhere than in lmms-eval's `doc` is a request's or a message's.
        if isinstance(value, str | int)
        and plain(inner) in (IN_RESULTS if key == "doc" else OF_IMAGES)
    }
    for path in REQUESTS:
        if pictures := picture_in_talk(values_at(values, path)):
            names["request.image"] = pictures
    has_text = "caption" in values or "filtered_resps" in values
    return (_with_reply(values, place) if find_text and not has_text else values) | names
