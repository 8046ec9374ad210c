"""Find a participle's subject: in "a woman in a wet suit riding a wave", the suit does not ride."""

from captioning.benchmark.prose import word_classes
from captioning.benchmark.prose.phrases import Phrase, Verb


def doers_of(
    verb: Verb,
    acting: list[Phrase],
    between: list[Phrase],
    beside: bool,
    last_verb: Verb,
    following: list[Phrase | Verb],
) -> list[Phrase]:
    """Choose a participle's subjects, as the man or the dog in "a man with a dog running".

    `acting` holds the subjects of the clause so far, and `between` the noun phrases from there to the
    verb. `beside` is true if the verb directly follows the last of those phrases.
    """
    if len(acting) == 1 and not acting[0].busy:
        acting = with_partners(acting[0], verb, following)
    if not between:
        return acting
    nearest = between[-1]
    if beside and _takes(nearest, verb, acting, last_verb, following):
        return with_partners(nearest, verb, following)
    for index in reversed(range(len(between))):
        other, rest = between[index], between[index + 1 :]
        if not other.alive or other.denied or not (rest or verb.link.tag == "REL"):
            continue
        # "...talks to a woman in a red dress holding a cup"
        dressed = all(_is_worn(phrase) for phrase in rest) and verb.link.tag != "COMMA"
        alone = not any(subject.alive for subject in acting)
        if alone or verb.link.text == "who" or (dressed and other.role != "on"):
            return with_partners(other, verb, following)
    return acting


def with_partners(
    phrase: Phrase, verb: Verb, following: list[Phrase | Verb] | None = None
) -> list[Phrase]:
    """Return the phrase with the phrases joined to it that share its verb.

    Both sit in "a man and a woman sitting", but not in "a man in a hat and a woman sitting".
    """
    earlier = phrase.joined[: phrase.joined.index(phrase)] if phrase.joined else []
    thing = following[0] if following else None
    if verb.lemma in word_classes.DRESSING and isinstance(thing, Phrase):
        contrasted = phrase.described and any(other.described for other in earlier)
        if contrasted or not word_classes.SINGULAR.isdisjoint(thing.determiners):
            return [phrase]
    if phrase.stands_in:
        return [phrase]
    partners = [
        other
        for other in earlier
        if other.alive == phrase.alive
        and not other.busy
        and not (verb.lemma == "hang" and other.noun in word_classes.FURNITURE)
        and (phrase.described or not other.described)
        and (
            verb.lemma not in ("carry", "eat", "hold", "wear")
            or word_classes.is_person(other.noun) == word_classes.is_person(phrase.noun)
        )
    ]
    return [*partners, phrase]


def _is_worn(phrase: Phrase) -> bool:
    return phrase.noun in word_classes.WORN or phrase.only_adjectives


def _cannot_do(things: list[Phrase], verb: Verb, after: Phrase | Verb | None) -> bool:
    """Rule out unlikely subjects: a room does not hang on a wall, nor does a table sit on a plate."""
    nouns = {thing.noun for thing in things}
    if nouns <= word_classes.PLACES:
        return verb.lemma not in word_classes.SHOWING
    if verb.lemma not in word_classes.RESTS or not nouns <= word_classes.FURNITURE:
        return False
    if verb.lemma in ("hang", "lay", "lie", "stick"):
        return True
    if not isinstance(after, Phrase) or after.link.text not in ("atop", "in", "inside", "on"):
        return False
    on_top = after.noun == "top" and not after.determiners
    return on_top or after.noun in word_classes.DISHES | word_classes.FURNITURE


def _takes(
    nearest: Phrase,
    verb: Verb,
    acting: list[Phrase],
    last_verb: Verb,
    following: list[Phrase | Verb],
) -> bool:
    """Check whether the phrase just before the verb is the verb's subject."""
    lemma = verb.lemma
    if not acting or (nearest.denied and not _is_worn(nearest)):
        return True
    alive, busy = any(s.alive for s in acting), any(s.busy for s in acting)
    after = following[0] if following else None
    # "A table with a vase sitting on it"
    points_back = (
        isinstance(after, Phrase)
        and after.link.tag == "PREP"
        and after.head.text in ("it", "them", "him", "her")
    )
    if nearest.alive:
        if not alive or verb.link.tag == "REL" or points_back:
            return True
        held = nearest.role == "object" and last_verb.lemma in ("carry", "hold")
        if held and lemma in ("ride", "sit", "stand", "walk") and not nearest.plural:
            return False
        if nearest.noun in word_classes.ANIMALS and word_classes.is_person(acting[-1].noun):
            ridden = nearest.role == "on" or last_verb.lemma == "ride"
            if lemma == "ride" or (ridden and lemma in word_classes.ONLY_PEOPLE):
                return False
            return busy or nearest.role != "with"
        return True
    if nearest.only_adjectives or nearest.head.tag == "PRON" or verb.link.text == "who":
        return False
    if verb.passive:
        return lemma not in word_classes.DRESSING and (alive or busy or lemma != "park")
    if lemma in word_classes.ONLY_THINGS:
        return True
    no_one = not alive and not any(other.alive for other in nearest.joined)
    if no_one and (nearest.role == "including" or _cannot_do(acting, verb, after)):
        return True
    if verb.link.tag == "REL":
        if lemma == "be" or not (alive and lemma in word_classes.ACTIONS):
            return busy or lemma not in word_classes.RESTS
        is_worn = _is_worn(nearest) and nearest.role in ("in", "object", "with")
        return not is_worn and busy and lemma in word_classes.RESTS | word_classes.MOVES
    if lemma not in word_classes.RESTS | word_classes.MOVES:
        return not alive and (points_back or (busy and nearest.role != "object"))
    if points_back:
        return True
    if busy and nearest.role == "with" and not _is_worn(nearest) and last_verb.lemma != "play":
        return not (alive and lemma in ("ride", "sit", "stand"))
    if nearest.noun in word_classes.VEHICLES and nearest.role not in ("in", "on"):
        moves = lemma in word_classes.MOVES and lemma != "ride"
        return (moves or not alive) and (busy or acting[-1].noun not in word_classes.VEHICLES)
    if alive:
        return (lemma in ("hang", "stick") and nearest.role == "with") or (
            last_verb.lemma in ("watch", "look") and lemma in word_classes.MOVES
        )
    return busy and nearest.role not in ("object", "of", "on", "in")
