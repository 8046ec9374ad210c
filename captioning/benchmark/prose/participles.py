"""Whose a participle is: in "a woman in a wet suit riding a wave", the suit does not ride."""

from captioning.benchmark.prose import wording
from captioning.benchmark.prose.phrases import Phrase, Verb


def doers_of(
    verb: Verb,
    acting: list[Phrase],
    between: list[Phrase],
    beside: bool,
    last_verb: Verb,
    following: list[Phrase | Verb],
) -> list[Phrase]:
    """Those who were acting, or one of the phrases between them and the verb.

    `beside` says that the verb comes right after the last of those phrases.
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
    """Both sit in "a man and a woman sitting", but not in "a man in a hat and a woman sitting"."""
    earlier = phrase.joined[: phrase.joined.index(phrase)] if phrase.joined else []
    thing = following[0] if following else None
    if verb.lemma in wording.DRESSING and isinstance(thing, Phrase):
        contrasted = phrase.described and any(other.described for other in earlier)
        if contrasted or not wording.SINGULAR.isdisjoint(thing.determiners):
            return [phrase]
    if phrase.stands_in:
        return [phrase]
    partners = [
        other
        for other in earlier
        if other.alive == phrase.alive
        and not other.busy
        and not (verb.lemma == "hang" and other.noun in wording.FURNITURE)
        and (phrase.described or not other.described)
        and (
            verb.lemma not in ("carry", "eat", "hold", "wear")
            or wording.is_person(other.noun) == wording.is_person(phrase.noun)
        )
    ]
    return [*partners, phrase]


def _is_worn(phrase: Phrase) -> bool:
    return phrase.noun in wording.WORN or phrase.only_adjectives


def _cannot_do(things: list[Phrase], verb: Verb, after: Phrase | Verb | None) -> bool:
    """A room does not hang on a wall, and a table does not sit on a plate."""
    nouns = {thing.noun for thing in things}
    if nouns <= wording.PLACES:
        return verb.lemma not in wording.SHOWING
    if verb.lemma not in wording.RESTS or not nouns <= wording.FURNITURE:
        return False
    if verb.lemma in ("hang", "lay", "lie", "stick"):
        return True
    if not isinstance(after, Phrase) or after.link.text not in ("atop", "in", "inside", "on"):
        return False
    on_top = after.noun == "top" and not after.determiners
    return on_top or after.noun in wording.DISHES | wording.FURNITURE


def _takes(
    nearest: Phrase,
    verb: Verb,
    acting: list[Phrase],
    last_verb: Verb,
    following: list[Phrase | Verb],
) -> bool:
    """Whether the verb is that of the phrase just before it."""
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
        if nearest.noun in wording.ANIMALS and wording.is_person(acting[-1].noun):
            ridden = nearest.role == "on" or last_verb.lemma == "ride"
            if lemma == "ride" or (ridden and lemma in wording.ONLY_PEOPLE):
                return False
            return busy or nearest.role != "with"
        return True
    if nearest.only_adjectives or nearest.head.tag == "PRON" or verb.link.text == "who":
        return False
    if verb.passive:
        return lemma not in wording.DRESSING and (alive or busy or lemma != "park")
    if lemma in wording.ONLY_THINGS:
        return True
    no_one = not alive and not any(other.alive for other in nearest.joined)
    if no_one and (nearest.role == "including" or _cannot_do(acting, verb, after)):
        return True
    if verb.link.tag == "REL":
        if lemma == "be" or not (alive and lemma in wording.ACTIONS):
            return busy or lemma not in wording.RESTS
        is_worn = _is_worn(nearest) and nearest.role in ("in", "object", "with")
        return not is_worn and busy and lemma in wording.RESTS | wording.MOVES
    if lemma not in wording.RESTS | wording.MOVES:
        return not alive and (points_back or (busy and nearest.role != "object"))
    if points_back:
        return True
    if busy and nearest.role == "with" and not _is_worn(nearest) and last_verb.lemma != "play":
        return not (alive and lemma in ("ride", "sit", "stand"))
    if nearest.noun in wording.VEHICLES and nearest.role not in ("in", "on"):
        moves = lemma in wording.MOVES and lemma != "ride"
        return (moves or not alive) and (busy or acting[-1].noun not in wording.VEHICLES)
    if alive:
        return (lemma in ("hang", "stick") and nearest.role == "with") or (
            last_verb.lemma in ("watch", "look") and lemma in wording.MOVES
        )
    return busy and nearest.role not in ("object", "of", "on", "in")
