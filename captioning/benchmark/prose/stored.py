"""Reads a training caption from its stored parse, so that nothing is parsed a second time."""

from collections import defaultdict
from collections.abc import Iterator

from captioning.benchmark.prose.reading import Reading, Thing
from captioning.benchmark.prose.sentences import sentences
from captioning.language.tokens import pieces
from captioning.language.tree import ROOT, Parse, Token

CLOSING_MARKS = frozenset(".,;:!?")
EMPHASIS_MARKS = frozenset("*_`")


def _text(parse: Parse) -> str:
    parts, last_word = [], -1
    for token in parse:
        if token.text not in EMPHASIS_MARKS:
            is_joined = token.text in CLOSING_MARKS or 0 <= token.word == last_word
            parts.append(token.text if is_joined else f" {token.text}")
        last_word = token.word
    return "".join(parts)


def _sentence_parses(parse: Parse) -> Iterator[Parse]:
    """The tags of each of the caption's `sentences`. The rule has no use for a tree's heads."""
    unread = defaultdict(list)
    for token in reversed(parse):
        unread[token.text].append(token)
    for sentence in sentences(_text(parse)):
        tokens = []
        for text, word in pieces(sentence):
            # A word that the parse lacks comes from a contraction, as "does" from "doesn't".
            stored = (
                unread[text].pop() if unread[text] else Token(text, text, "AUX", ROOT, "", word)
            )
            tokens.append(Token(text, stored.lemma, stored.pos, ROOT, stored.dep, word))
        yield tokens


def things_in(parse: Parse) -> list[Thing]:
    """The nouns of a whole caption, of any number of sentences, with the words bound to each."""
    return list(Reading.of(_sentence_parses(parse)).things.values())
