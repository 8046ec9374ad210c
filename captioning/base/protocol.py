"""How a model was asked for its captions, as a results file records it.

A results file is COCO's list. An entry may also have `protocol`, a flat object that is the same
in every entry, so that any subset of the file keeps it; and `"cut": true` if the token limit
stopped its caption.
"""

import json
from collections.abc import Mapping

PROTOCOL, CUT = "protocol", "cut"

type Protocol = Mapping[str, str | int | float | bool | None]

# A chat model's prompt may be given by one of these names. The first is the default.
PROMPTS = {
    "sentence": "Write a one-sentence caption for this image.",
    "brief": "Describe this image in one short sentence.",
    "coco": "Provide a one-sentence caption for the provided image.",  # lmms-eval's, for COCO
}


def describe(protocol: Protocol) -> str:
    """One line of plain text, with every key of the record."""
    return ", ".join(
        f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in protocol.items()
    )
