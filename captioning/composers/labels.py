"""The composers' training labels: the nouns of a training caption, with their modifiers."""

from captioning.benchmark.prose.pairs import NounMention, find_pairs
from captioning.benchmark.prose.sentences import split_parse
from captioning.language.tree import Parse

COMMON_FORM = 0.1  # the relative frequency below which a form, such as "sat", is never generated

type Lemma = tuple[str, str]  # a lemma with its part of speech


def nouns_in(parse: Parse) -> list[NounMention]:
    """Find the nouns and their modifiers in a stored parse, without running the parser again."""
    return find_pairs(split_parse(parse)).nouns


def modifiers_of(noun: NounMention) -> list[tuple[Lemma, str]]:
    """Return the noun's adjectives and verbs, each with its inflected form.

    The composers write a verb after its subject, so the verb of "a running dog" is left out.
    """
    return [((m.lemma, m.pos), m.text) for m in noun.modifiers if not m.precedes_subject]
