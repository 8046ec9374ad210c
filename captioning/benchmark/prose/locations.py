"""Choose the nouns that a prepositional phrase describes.

The man is on the bench in "a man eating a cake on a bench", but he is not on the plate in "a man
eating a cake on a plate". Grammar cannot tell these apart, so the rules use classes of nouns.
"""

from typing import NamedTuple

from captioning.benchmark.prose import word_classes
from captioning.benchmark.prose.phrases import Phrase, Verb
from captioning.benchmark.prose.relation_words import (
    APART,
    BOARDS,
    BODY,
    CARRYING,
    GAZING,
    GROUNDS,
    IN,
    LAUNCHING,
    NEAR,
    ON,
    PLACING,
    SKY,
    SURFACES,
    WATERS,
)
from captioning.benchmark.prose.words import END, Word


class Attachment(NamedTuple):
    """How a noun phrase is tied to the words before it."""

    subjects: list[Phrase]  # the phrases of which it is the object, the nearest first
    verb: Verb | None = None  # the last verb of its clause
    preposition: Word = END  # END for a verb's direct object
    follows_verb: bool = False  # no noun stands between the verb and the preposition
    is_agent: bool = False  # true for the man in "ridden by a man"


def is_worn(phrase: Phrase) -> bool:
    return phrase.noun in word_classes.WORN or phrase.only_adjectives


def is_large(phrase: Phrase) -> bool:
    return any(phrase.noun in nouns for nouns in (word_classes.FURNITURE, GROUNDS, WATERS))


def describes(phrase: Phrase, preposition: str, noun: Phrase, listed: list[Phrase]) -> bool:
    """Check whether the phrase describes a noun of the list that comes directly before it."""
    if preposition in ("in", "with") and is_worn(phrase) and phrase.noun not in BODY:
        # Only the woman has it in "a man and a woman in a hat".
        shared = phrase.plural or "a" not in phrase.determiners
        return (noun is listed[-1] or shared) and (noun.alive or noun.role == "subject")
    if preposition not in ON | IN:
        return True
    if is_worn(noun) and noun.role in ("in", "with"):
        return phrase.noun in BODY or phrase.head.tag == "PRON"
    return noun.noun not in GROUNDS | WATERS | SKY or phrase.noun in GROUNDS | WATERS


def reaches(
    phrase: Phrase, preposition: str, subject: Phrase, last: Attachment, between: list[Phrase]
) -> bool:
    """Check whether the phrase also describes a subject of the nouns `between`, which precede it."""
    if not between:
        return True
    noun, is_place = between[-1], preposition in ON | IN
    verb = last.verb.lemma if last.verb else ""
    link = last.preposition.text or verb
    if preposition in ("in", "with") and is_worn(phrase) and phrase.noun not in BODY:
        return subject.alive and not any(_can_dress(other, preposition) for other in between)
    if is_place and phrase.noun in BODY:
        return False
    if is_worn(noun) and noun.noun not in BODY:
        return True
    if link in PLACING or (phrase.noun in SKY and link in LAUNCHING):
        return False
    if is_place and phrase.noun in GROUNDS:
        return not (link in ("above", "over") and verb == "fly" and preposition in ON)
    if noun.alive and not _is_together(subject, noun, link, verb, preposition):
        return False
    if not is_place:  # not the cup "next to a plate next to a bowl"
        return not (link in NEAR and last.preposition.parts == phrase.link.parts)
    if link in APART or noun.noun in BODY:
        return subject.alive and phrase.noun not in SURFACES | WATERS and noun.noun not in BODY
    if phrase.noun in WATERS and preposition in IN:  # not the bird "on a boat in the water"
        return link not in ON | IN | NEAR or noun.noun in BOARDS | WATERS
    if not subject.alive:  # not the table "with a cake on a plate"
        return not is_large(subject)
    if phrase.noun not in SURFACES:
        return True
    # A cat "next to a laptop on a desk" is on the desk, and a man is not.
    is_animal = not word_classes.is_person(subject.noun)
    return link in ON | IN or (
        is_animal and link in NEAR | {"under", "with"} and verb not in GAZING
    )


def _can_dress(phrase: Phrase, preposition: str) -> bool:
    return word_classes.is_person(phrase.noun) or (phrase.alive and preposition == "with")


def _is_together(subject: Phrase, other: Phrase, link: str, verb: str, preposition: str) -> bool:
    """Check whether a phrase about the living thing `other` holds for the subject too."""
    if link in CARRYING | ON | {"with"}:
        return not (preposition == "with" and word_classes.is_person(other.noun) and link != "with")
    if (
        link in NEAR
    ):  # "sits next to a woman on a bench", but not "stands next to a woman on a horse"
        return preposition in ON | IN and verb in ("lay", "lie", "sit", "sleep")
    is_handled = word_classes.is_person(subject.noun) and not word_classes.is_person(other.noun)
    return is_handled and verb not in GAZING and link not in APART and preposition not in ON | IN
