"""Silence the warnings of transformers and the Hub client, and stop their unrequested network calls."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

SWITCHES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # stops transformers asking the Hub to convert a model
    "USE_HUB_KERNELS": "NO",  # stops transformers downloading and running compiled kernels
}


def _is_no_advert(record: logging.LogRecord) -> bool:
    """Filter out the Hub's reminder to get a token, which every anonymous client receives."""
    return "unauthenticated requests" not in record.getMessage()


def quiet_hub() -> None:
    for switch, value in SWITCHES.items():
        os.environ.setdefault(switch, value)
    logging.getLogger("huggingface_hub.utils._http").addFilter(_is_no_advert)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide transformers' warnings, such as harmless ones about SigLIP's token ids or an unused head.

    This also hides the warning about missing weights, so the caller must check for those.
    """
    quiet_hub()
    from transformers.utils import logging as logs

    before = logs.get_verbosity()
    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        logs.set_verbosity_error()
    try:
        yield
    finally:
        logs.set_verbosity(before)
