"""Keeping transformers and the Hub's client from talking, to the user or to the Hub."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

SWITCHES = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # or transformers asks the Hub to convert a model
    "USE_HUB_KERNELS": "NO",  # or it downloads compiled layers from the Hub, and runs them
}


def _is_no_advert(record: logging.LogRecord) -> bool:
    """The Hub tells every client without a token to get one."""
    return "unauthenticated requests" not in record.getMessage()


def quiet_hub() -> None:
    for switch, value in SWITCHES.items():
        os.environ.setdefault(switch, value)
    logging.getLogger("huggingface_hub.utils._http").addFilter(_is_no_advert)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """It warns of harmless things in sound models, such as SigLIP's token ids or an unused head.

    That also hides its report of missing weights, so whoever loads a model must check for them.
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
