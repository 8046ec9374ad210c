"""The base class of the dependency parsers."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from captioning.base.parts import ConfiguredPart
from captioning.language.tree import Parse

# For each token: its lemma, part of speech, head and dependency label.
type RawParse = list[tuple[str, str, int, str]]


class ParserBackend(ConfiguredPart[str | None]):
    """A parser's only setting is `parse.model`. Parsers do not count towards a system's openness."""

    package: ClassVar[str]  # its version is recorded with the parses
    default_model: ClassVar[str]

    def __init__(self, name: str, model: str | None) -> None:
        super().__init__(name, model)
        self.title = f"{name} ({model})" if model else name

    @property
    def weights(self) -> str:
        return self.options or self.default_model

    @abstractmethod
    def __call__(self, captions: list[list[str]]) -> Iterator[RawParse]:
        """Parse each tokenized caption as one sentence."""

    def correct(self, parse: Parse) -> None:
        """Rewrite the tree in place, if the parser does not follow Universal Dependencies."""
