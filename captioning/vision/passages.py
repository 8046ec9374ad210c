"""Cutting a text into passages that a dual encoder reads whole. CLIP reads 77 tokens, SigLIP 64."""

import re
from collections.abc import Callable
from functools import cached_property

from captioning.vision.backbone import from_hub
from captioning.vision.dual import text_limit
from captioning.vision.embedders import EmbedConfig

_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'”’)])\s+|(?<=[。！？])|\n")
ADDED_TOKENS = 3  # at most: a start, an end, and SentencePiece's mark of a first word

type Reader = tuple[int, Callable[[str], bool]]  # the limit in tokens, and the test against it


def _open_clip(model: str) -> Reader:
    import open_clip

    tokenizer = open_clip.get_tokenizer(model)
    limit = tokenizer.context_length
    padding = int(tokenizer([""], limit + 1)[0, -1])

    def fits(text: str) -> bool:
        """Its tokenizers always cut, so see whether room for one more token changes anything."""
        cut, longer = (tokenizer([text], length)[0].tolist() for length in (limit, limit + 1))
        return bool([*cut, padding] == longer)

    return limit, fits


def _dual(model: str) -> Reader:
    config, tokenizer = (from_hub(model, kind)[0] for kind in ("AutoConfig", "AutoTokenizer"))
    limit, lower = text_limit(config, tokenizer), config.model_type.startswith("siglip")

    def fits(text: str) -> bool:
        given = tokenizer(text.lower() if lower else text, truncation=True, max_length=limit + 1)
        return len(given["input_ids"]) <= limit

    return limit, fits


class Passages:
    """It loads the encoder's tokenizer, and not its weights."""

    def __init__(self, config: EmbedConfig, prefix: str = "") -> None:
        """`prefix` is the prompt that the caller puts before each passage."""
        self.config, self.prefix = config, prefix

    @cached_property
    def _reader(self) -> Reader:
        if self.config.backend == "open_clip":
            return _open_clip(self.config.open_clip.model)
        return _dual(self.config.dual.model)

    @property
    def limit(self) -> int:
        return self._reader[0]

    def fits(self, text: str) -> bool:
        (limit, fits), text = self._reader, self.prefix + text
        return (text.isascii() and len(text) + ADDED_TOKENS <= limit) or fits(text)

    def _halved(self, text: str) -> list[str]:
        if len(text) < 2 or self.fits(text):
            return [text]
        words = text.split()
        parts, between = (words, " ") if len(words) > 1 else (list(text), "")
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return [passage for half in halves for passage in self._halved(between.join(half))]

    def __call__(self, text: str) -> list[str]:
        """The text's sentences, of which any that is too long is halved until its parts fit."""
        sentences = [*filter(None, map(str.strip, _BETWEEN_SENTENCES.split(text)))] or [""]
        return [passage for sentence in sentences for passage in self._halved(sentence)]
