"""`find_relations`: the subject-predicate-object relations that a caption affirms."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from captioning.benchmark.prose import relation_words, word_classes
from captioning.benchmark.prose.attachment import phrase_relations
from captioning.benchmark.prose.clauses import Sentence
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
        sentence = finder.read(parse)
        for relation in phrase_relations(sentence, _ending(parse)):
            subjects = _names(finder, relation.subject)
            objects = _object_names(finder, relation.object)
            if relation.pos == "VERB" and objects and objects[0] in subjects:
                objects = _other_antecedent(finder, sentence, relation.object) or objects
            is_mutual = relation.subject is relation.object  # "two dogs chase each other"
            found.update(
                WordRelation(first, relation.predicate, relation.pos, second)
                for subject, thing in product(subjects, objects)
                if is_mutual or thing not in subjects
                for first, second in product(subject.spellings(), thing.spellings())
            )
    return found


def _ending(parse: Parse) -> str:
    words = [token.text for token in parse if token.word >= 0]
    return "nearby" if words[-2:] == ["near", "by"] else "".join(words[-1:])


def _other_antecedent(finder: PairFinder, sentence: Sentence, pronoun: Phrase) -> Names:
    """A verb's object is not its subject: in "a dog finds a ball and bites it", "it" is the ball."""
    if pronoun.head.text not in ("her", "him", "it", "them"):
        return []
    earlier = sentence.items[: sentence.items.index(pronoun)]
    fitting = (
        phrase
        for phrase in reversed(earlier)
        if isinstance(phrase, Phrase) and phrase.head.tag == "NOUN" and phrase.role != "subject"
        if phrase.plural == (pronoun.head.text == "them")
        and (phrase.plural or word_classes.is_person(phrase.noun) == (pronoun.head.text != "it"))
        and phrase.noun not in word_classes.WORN | relation_words.GROUNDS | relation_words.BODY
    )
    return next((_names(finder, phrase) for phrase in fitting), [])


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
