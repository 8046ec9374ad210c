"""The parts that `parse.backend` and `--parser` can name."""

from captioning.base.parts import Registry
from captioning.language.backends.base import ParserBackend

PARSERS = Registry[ParserBackend](
    {
        "spacy": "captioning.language.backends.with_spacy:SpacyParser",
        "stanza": "captioning.language.backends.with_stanza:StanzaParser",
    }
)
DEFAULT_PARSER = next(iter(PARSERS))
