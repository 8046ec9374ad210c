"""Parse captions with spaCy or stanza, giving one Universal Dependencies tree for each caption."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from captioning.base.downloads import cache_folder
from captioning.base.errors import CaptioningError, at_least
from captioning.base.placement import DEVICE, DeviceName
from captioning.language import lexicon
from captioning.language.repair import repair
from captioning.language.tokens import pieces
from captioning.language.tree import ROOT, Parse, Token
from captioning.language.universal import to_universal

type Raw = list[tuple[str, str, int, str]]  # for each piece: lemma, part of speech, head, label

DEFAULT_MODELS = {"spacy": "en_core_web_md", "stanza": "default"}


@dataclass(frozen=True)
class ParseConfig:
    backend: Literal["spacy", "stanza"] = "spacy"
    model: str | None = None  # a package's name or a folder; None is the backend's default
    batch_size: int = 256

    def __post_init__(self) -> None:
        at_least(1, self, "batch_size")

    @property
    def model_name(self) -> str:
        return self.model or DEFAULT_MODELS[self.backend]


class _Spacy:
    def __init__(self, model: str) -> None:
        try:
            import spacy

            self.nlp = spacy.load(model, exclude=["ner", "senter"])
        except (ImportError, OSError) as error:
            raise CaptioningError(
                f"cannot load spaCy's model {model}: install it with `python -m spacy download "
                f"{model}`, or choose another ({error})"
            ) from None

    def __call__(self, captions: list[list[str]]) -> Iterator[Raw]:
        from spacy.tokens import Doc

        docs = (
            Doc(self.nlp.vocab, words, sent_starts=[i == 0 for i in range(len(words))])
            for words in captions
        )
        for doc in self.nlp.pipe(docs, batch_size=len(captions)):
            yield [(t.lemma_, t.pos_, ROOT if t.head.i == t.i else t.head.i, t.dep_) for t in doc]


class _Stanza:
    def __init__(self, model: str, device: DeviceName) -> None:
        source: dict[str, Any] = {"package": model, "download_method": "reuse_resources"}
        if Path(model).is_dir():
            source = {"dir": model, "download_method": None}
        try:
            import stanza

            from captioning.base.devices import pick_device

            with FileLock(cache_folder() / "stanza.lock"):  # stanza's own downloads can race
                self.nlp = stanza.Pipeline(
                    "en",
                    processors="tokenize,pos,lemma,depparse",
                    tokenize_pretokenized=True,
                    logging_level="WARN",
                    device=str(pick_device(device)),  # by default stanza takes any GPU
                    **source,
                )
        except CaptioningError:
            raise
        except (ImportError, OSError, ValueError) as error:
            raise CaptioningError(
                f"cannot load stanza's English model {model!r}: name a folder that "
                f"`stanza.download('en', model_dir=...)` filled, or use spacy ({error})"
            ) from None

    def __call__(self, captions: list[list[str]]) -> Iterator[Raw]:
        for sentence in self.nlp(captions).sentences:
            yield [(w.lemma or w.text, w.upos, w.head - 1, w.deprel) for w in sentence.words]


class Parser:
    def __init__(self, config: ParseConfig, device: DeviceName | None = None) -> None:
        """`device` applies to stanza, and defaults to the workspace's. spaCy always runs on the CPU."""
        self.config, self.device = config, device or DEVICE.get()
        model = config.model_name
        self._run = _Spacy(model) if config.backend == "spacy" else _Stanza(model, self.device)

    @property
    def made_by(self) -> dict[str, str]:
        backend = self.config.backend
        return {"backend": backend, "version": version(backend), "model": self.config.model_name}

    def __call__(self, texts: Iterable[str]) -> Iterator[Parse]:
        for chunk in batched(map(pieces, texts), self.config.batch_size):
            spoken = [[text for text, _ in caption] for caption in chunk if caption]
            found = self._run(spoken) if spoken else iter(())
            for caption in chunk:
                yield self._tree(caption, next(found)) if caption else []

    def _tree(self, caption: list[tuple[str, int]], raw: Raw) -> Parse:
        parse = [
            Token(text, lexicon.lemma(text, pos, lemma.lower()), pos, head, dep, word)
            for (text, word), (lemma, pos, head, dep) in zip(caption, raw, strict=True)
        ]
        if self.config.backend == "spacy":
            to_universal(parse)
            repair(parse)
        return parse
