"""Parse captions with the chosen parser, giving one Universal Dependencies tree for each caption."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import batched

from captioning.base.errors import at_least
from captioning.base.placement import DEVICE, DeviceName
from captioning.language import lexicon
from captioning.language.backends.base import ParserBackend, RawParse
from captioning.language.backends.registry import DEFAULT_PARSER, PARSERS
from captioning.language.tokens import pieces
from captioning.language.tree import Parse, Token


@dataclass(frozen=True)
class ParseConfig:
    backend: str = DEFAULT_PARSER
    model: str | None = None  # a package's name or a folder; None is the backend's default
    batch_size: int = 256

    def __post_init__(self) -> None:
        PARSERS.check(self.backend, "backend")
        at_least(1, self, "batch_size")

    @cached_property
    def part(self) -> ParserBackend:
        return PARSERS.find(self.backend, "parse.backend")(self.backend, self.model)


class Parser:
    def __init__(self, config: ParseConfig, device: DeviceName | None = None) -> None:
        """`device` defaults to the workspace's. A parser that cannot use a GPU ignores it."""
        self.config, self.device = config, device or DEVICE.get()
        self._backend = config.part.loaded(self.device)

    @property
    def made_by(self) -> dict[str, str]:
        part = self._backend
        return {"backend": part.name, "version": version(part.package), "model": part.weights}

    def __call__(self, texts: Iterable[str]) -> Iterator[Parse]:
        for chunk in batched(map(pieces, texts), self.config.batch_size):
            spoken = [[text for text, _ in caption] for caption in chunk if caption]
            found = self._backend(spoken) if spoken else iter(())
            for caption in chunk:
                yield self._tree(caption, next(found)) if caption else []

    def _tree(self, caption: list[tuple[str, int]], raw: RawParse) -> Parse:
        parse = [
            Token(text, lexicon.lemma(text, pos, lemma.lower()), pos, head, dep, word)
            for (text, word), (lemma, pos, head, dep) in zip(caption, raw, strict=True)
        ]
        self._backend.correct(parse)
        return parse
