"""Stanza's English parser, which the papers use. Its trees are in Universal Dependencies."""

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock

from captioning.base.downloads import cache_folder
from captioning.base.errors import CaptioningError
from captioning.base.placement import DeviceName
from captioning.language.backends.base import ParserBackend, RawParse


class StanzaParser(ParserBackend):
    package, default_model = "stanza", "default"
    needs = ("gpu",)

    def missing(self) -> str | None:
        command = shlex.join([sys.executable, "-m", "pip", "install", self.package])
        return None if find_spec(self.package) else f"{self.package}: {command}"

    def load(self, device: DeviceName) -> None:
        model = self.weights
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

    def __call__(self, captions: list[list[str]]) -> Iterator[RawParse]:
        for sentence in self.nlp(captions).sentences:
            yield [(w.lemma or w.text, w.upos, w.head - 1, w.deprel) for w in sentence.words]
