"""spaCy's English parser, with its trees converted to Universal Dependencies. It runs on the CPU."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from captioning.base.errors import CaptioningError
from captioning.base.placement import DeviceName
from captioning.language.backends.base import ParserBackend, RawParse
from captioning.language.cache import installed_version
from captioning.language.repair import repair
from captioning.language.tree import ROOT, Parse
from captioning.language.universal import to_universal


class SpacyParser(ParserBackend):
    package, default_model = "spacy", "en_core_web_md"

    def missing(self) -> str | None:
        if installed_version(model := self.weights) or Path(model).exists():
            return None
        command = shlex.join([sys.executable, "-m", "spacy", "download", model])
        return f"spaCy's model {model}: {command}"

    def load(self, device: DeviceName) -> None:
        model = self.weights
        try:
            import spacy
            from thinc.api import use_ops

            # NumPy's matrix products are faster than those of BLIS, which spaCy uses by default.
            with use_ops("numpy", use_blis=False):
                self.nlp = spacy.load(model, exclude=["ner", "senter"])
        except (ImportError, OSError) as error:
            raise CaptioningError(
                f"cannot load spaCy's model {model}: install it with `python -m spacy download "
                f"{model}`, or choose another ({error})"
            ) from None

    def __call__(self, captions: list[list[str]]) -> Iterator[RawParse]:
        from spacy.tokens import Doc

        docs = (
            Doc(self.nlp.vocab, words, sent_starts=[i == 0 for i in range(len(words))])
            for words in captions
        )
        for doc in self.nlp.pipe(docs, batch_size=len(captions)):
            yield [(t.lemma_, t.pos_, ROOT if t.head.i == t.i else t.head.i, t.dep_) for t in doc]

    def correct(self, parse: Parse) -> None:
        to_universal(parse)
        repair(parse)
