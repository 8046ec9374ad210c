"""Load a pretrained language model from the Hub, and restrict its tokenizer to caption tokens."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from captioning.base.errors import CaptioningError, require, some
from captioning.base.hub_logs import quiet_transformers

# Captions are lower-case words without punctuation, so only tokens of such words are kept.
OF_A_WORD = re.compile(r" | ?[a-z0-9]+| ?'[a-z]*|-[a-z0-9]*")
CONTEXT = "a"  # put before each text, since some tokenizers treat a leading space specially


def from_hub(kind: str, name: str, revision: str | None, **options: Any) -> Any:
    """Load a transformers class without running remote code or unpickling anything."""
    import transformers

    try:
        with quiet_transformers():
            load = getattr(transformers, kind).from_pretrained
            return load(name, revision=revision, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise CaptioningError(
            f"cannot load the language model {name!r}: give the Hub name or the folder of a causal "
            f"language model with safetensors weights ({error})"
        ) from None


def commit_of(name: str, revision: str | None) -> str | None:
    """Return the Hub commit that the name now points to, or None for a local folder."""
    from huggingface_hub import try_to_load_from_cache

    from_hub("AutoConfig", name, revision)
    if Path(name).is_dir():
        return None
    return Path(str(try_to_load_from_cache(name, "config.json", revision=revision))).parent.name


def language_model(name: str, revision: str | None, pretrained: bool = True) -> Any:
    """Load the model in fp32, with pretrained or with random weights."""
    import torch
    from transformers import AutoModelForCausalLM

    if not pretrained:
        config = from_hub("AutoConfig", name, revision)
        return AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    options = {"dtype": torch.float32, "use_safetensors": True, "output_loading_info": True}
    model, report = from_hub("AutoModelForCausalLM", name, revision, **options)
    missing = sorted(report["missing_keys"])
    require(not missing, f"the weights of the language model {name!r} lack {some(missing, 3)}")
    return model


def save_language_model(name: str, revision: str | None, weights: bool, folder: Path) -> None:
    first = language_model(name, revision) if weights else from_hub("AutoConfig", name, revision)
    for part in (first, from_hub("AutoTokenizer", name, revision)):
        part.save_pretrained(folder)


class Subwords:
    """A `Tokenizer` over part of a language model's vocabulary. `kept` maps our ids to the model's.

    The start token is a colon and the end token is a full stop, which the model already knows how
    to use. The unknown token is the model's beginning-of-text token.
    """

    def __init__(self, name: str, revision: str | None) -> None:
        self._theirs = theirs = from_hub("AutoTokenizer", name, revision)
        self._context: list[int] = theirs.encode(CONTEXT, add_special_tokens=False)
        first = theirs.eos_token_id if theirs.bos_token_id is None else theirs.bos_token_id
        marks = [*self._after_context(":"), *self._after_context("."), first]
        require(
            len(marks) == 3 and first is not None,
            f"the tokenizer of {name!r} needs a token each for a colon, a full stop and a text's start",
        )
        every = [[*self._context, token] for token in range(len(theirs))]
        texts = theirs.batch_decode(every, clean_up_tokenization_spaces=False)
        pieces = {token: text.removeprefix(CONTEXT) for token, text in enumerate(texts)}
        usable = {token: text for token, text in pieces.items() if OF_A_WORD.fullmatch(text)}
        self.kept: list[int] = [*marks, *usable]
        self._pieces = [" ", " ", " ", *usable.values()]
        self._ids = {token: len(marks) + index for index, token in enumerate(usable)}
        self._unknown = len(marks) - 1

    def _after_context(self, text: str) -> list[int]:
        tokens: list[int] = self._theirs.encode(CONTEXT + text, add_special_tokens=False)
        return tokens[len(self._context) :]

    def __len__(self) -> int:
        return len(self.kept)

    def encode(self, words: Iterable[str]) -> list[int]:
        found = []
        for word in words:
            tokens = self._after_context(f" {word}")
            known = all(token in self._ids for token in tokens)
            found += [self._ids[token] for token in tokens] if known else [self._unknown]
        return found

    def decode(self, ids: Iterable[int]) -> list[str]:
        return "".join(self._pieces[index] for index in ids).split()


subwords = cache(Subwords)  # reading every token takes a second
