"""What is asked of the server: the body of a chat completion for one picture."""

import base64
import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, at_least, require
from captioning.base.images import load_image
from captioning.base.protocol import MAX_SIDE, MAX_TOKENS, PROMPTS, Protocol

JPEG_QUALITY = 95
RESERVED = ("model", "messages", "n", "stream", "prompt", "endpoint", "max_side", "jpeg_quality")


def parse_extra_body(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
        json.dumps(fields, allow_nan=False)  # Python reads NaN, which is not JSON
    except ValueError as error:
        raise CaptioningError(f"--extra-body is not JSON: {error}") from None
    require(isinstance(fields, dict), '--extra-body takes a JSON object, such as {"seed": 1}')
    return dict(fields)


def _data_url(path: Path) -> str:
    image, file = load_image(path), io.BytesIO()
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    image.info.clear()  # only the pixels leave this machine
    image.save(file, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


@dataclass(frozen=True)
class ChatRequest:
    """Everything in a request that can change the answer, apart from the picture."""

    model: str
    prompt: str = next(iter(PROMPTS))  # any text, or the name of a stated prompt
    max_tokens: int = MAX_TOKENS
    extra_body: dict[str, Any] = field(default_factory=dict)  # a value of None removes its field

    def __post_init__(self) -> None:
        at_least(1, self, "max_tokens")
        require(self.model.strip(), "--model is empty")
        require(self.prompt.strip(), "--prompt is empty")
        reserved = [name for name in RESERVED if name in self.extra_body]
        require(not reserved, f"--extra-body cannot set {', '.join(reserved)}")

    @property
    def text(self) -> str:
        return PROMPTS.get(self.prompt, self.prompt)

    @property
    def settings(self) -> dict[str, Any]:
        """The body's fields, other than the model and the messages."""
        fields = {"temperature": 0, "max_tokens": self.max_tokens} | self.extra_body
        return {name: value for name, value in fields.items() if value is not None}

    def messages(self, picture: Path) -> list[Any]:
        image = {"type": "image_url", "image_url": {"url": _data_url(picture)}}
        return [{"role": "user", "content": [image, {"type": "text", "text": self.text}]}]

    def protocol(self, url: str) -> Protocol:
        flat = {
            name: json.dumps(value) if isinstance(value, dict | list) else value
            for name, value in self.settings.items()
        }
        picture = {"max_side": MAX_SIDE, "jpeg_quality": JPEG_QUALITY}
        return {"model": self.model, "endpoint": url, "prompt": self.text, **flat, **picture}
