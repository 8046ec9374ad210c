"""Cut a text into passages that a dual encoder reads whole. CLIP reads 77 tokens, SigLIP 64."""

import re
from functools import cached_property

from captioning.vision.embedders.base import TokenLimit
from captioning.vision.embedders.registry import EmbedConfig

_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)])\s+|(?<=[。！？])|\n")
ADDED_TOKENS = 3  # at most: a start, an end, and SentencePiece's mark of a first word


class Passages:
    """Splits texts into passages. This loads the encoder's tokenizer, but not its weights."""

    def __init__(self, config: EmbedConfig, prefix: str = "") -> None:
        """`prefix` is the prompt that the caller puts before each passage."""
        self.config, self.prefix = config, prefix

    @cached_property
    def _token_limit(self) -> TokenLimit:
        return self.config.text_part.token_limit()

    @property
    def limit(self) -> int:
        return self._token_limit[0]

    def fits(self, text: str) -> bool:
        (limit, fits), text = self._token_limit, self.prefix + text
        return (text.isascii() and len(text) + ADDED_TOKENS <= limit) or fits(text)

    def _halved(self, text: str) -> list[str]:
        if len(text) < 2 or self.fits(text):
            return [text]
        words = text.split()
        parts, between = (words, " ") if len(words) > 1 else (list(text), "")
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return [passage for half in halves for passage in self._halved(between.join(half))]

    def __call__(self, text: str) -> list[str]:
        """Return the text's sentences. A sentence that is too long is halved until it fits."""
        sentences = [*filter(None, map(str.strip, _BETWEEN_SENTENCES.split(text)))] or [""]
        return [passage for sentence in sentences for passage in self._halved(sentence)]
