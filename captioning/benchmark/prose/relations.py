"""`find_relations`: the subject-predicate-object relations that a caption affirms."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from captioning.benchmark.prose import relation_words, word_classes
from captioning.benchmark.prose.attachment import phrase_relations
from captioning.benchmark.prose.pairs import Names, PairFinder
from captioning.benchmark.prose.phrases import Phrase
from captioning.language.tree import Parse


class WordRelation(NamedTuple):
    subject: str
    predicate: str  # a preposition, a verb, or a verb and a preposition: "sitting on"
    pos: str  # the predicate's part of speech: ADP or VERB
    object: str


def find_relations(sentences: Iterable[Parse]) -> set[WordRelation]:
    """Return a caption's relations in every spelling that a concept may list.

    It takes the same parses as `find_pairs`, and resolves pronouns and negation in the same way.
    """
    finder, found = PairFinder(), set[WordRelation]()
    for parse in sentences:
        for relation in phrase_relations(finder.read(parse)):
            subjects = _names(finder, relation.subject)
            objects = _object_names(finder, relation.object)
            is_mutual = relation.subject is relation.object  # "two dogs chase each other"
            found.update(
                WordRelation(first, relation.predicate, relation.pos, second)
                for subject, thing in product(subjects, objects)
                if is_mutual or thing not in subjects
                for first, second in product(subject.spellings(), thing.spellings())
            )
    return found


def _names(finder: PairFinder, phrase: Phrase) -> Names:
    """Return the nouns that the phrase stands for: "a slice of pizza" is a slice, and is pizza."""
    names = finder.names_of(phrase)
    is_adverb = phrase.head.text in relation_words.TRAILING_ADVERBS
    if names and (is_adverb or phrase.noun in relation_words.COMPOUND_PARTS):
        names += [word for word in phrase.modifiers[-1:] if word.tag == "NOUN"]
    return names + (finder.names_of(phrase.whole) if phrase.whole and not phrase.denied else [])


def _object_names(finder: PairFinder, phrase: Phrase) -> Names:
    if phrase.whole and phrase.whole.noun in word_classes.PICTURES and phrase.role != "subject":
        return finder.names_of(phrase.whole)  # to hold a picture of a dog is not to hold a dog
    names = _names(finder, phrase)
    # A cat on a woman's lap is on the woman.
    is_part = phrase.noun in relation_words.BODY | relation_words.REGIONS
    if names and is_part and phrase.owner and phrase.role in relation_words.ON:
        names += finder.names_of(phrase.owner)
    return names
