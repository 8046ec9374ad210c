"""The captioning protocol in a results file: a record of how the model was prompted and decoded.

A results file is a list in COCO's format. Each entry may also have `protocol`, a flat object. It is
repeated in every entry, so that any subset of the file keeps it. An entry has `"cut": true` if the
token limit stopped its caption, and `"refused": true` if the model declined to write one.
"""

import json
from collections.abc import Mapping

PROTOCOL, CUT, REFUSED = "protocol", "cut", "refused"
MAX_TOKENS = 64  # of a caption, by default
MAX_SIDE = 1024  # pixels, without tiles. Qwen-VL would spend 16,000 tokens on a phone's photo

type Protocol = Mapping[str, str | int | float | bool | None]

# A chat model's prompt may be given by one of these names. The first is the default.
PROMPTS = {
    "sentence": "Write a one-sentence caption for this image.",
    "brief": "Describe this image in one short sentence.",
    "coco": "Provide a one-sentence caption for the provided image.",  # lmms-eval's, for COCO
}


def describe(protocol: Protocol) -> str:
    """Format the protocol's keys and values as one line of text."""
    return ", ".join(
        f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in protocol.items()
    )
