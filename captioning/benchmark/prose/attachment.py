"""Within one sentence, find each verb's objects and the nouns that each preposition relates.

A prepositional phrase may describe several nouns: in "a man riding a horse on a beach", the horse
and the man are both on the beach. So each phrase inherits the subjects of the phrase before it,
apart from those that `locations.py` rules out.
"""

from itertools import permutations
from typing import NamedTuple

from captioning.benchmark.prose import relation_words, word_classes
from captioning.benchmark.prose.clauses import Sentence
from captioning.benchmark.prose.locations import Attachment, describes, is_large, is_worn, reaches
from captioning.benchmark.prose.phrases import Phrase, Verb
from captioning.benchmark.prose.tagging import JOINERS
from captioning.benchmark.prose.words import END, Word

MOST = 8  # the most subjects of one phrase; a model that repeats itself can chain a thousand
UNATTACHED = Attachment([])
RECIPROCALS = (("each", "other"), ("one", "another"))


class PhraseRelation(NamedTuple):
    subject: Phrase
    predicate: str  # as the caption has it: "on top of", "rides" or "sitting on"
    pos: str  # ADP or VERB
    object: Phrase


def phrase_relations(sentence: Sentence, ending: str) -> list[PhraseRelation]:
    """List the relations of a sentence, including those of negated phrases.

    `ending` is the sentence's last word, which is in no phrase if it is a preposition.
    """
    return _Attacher(sentence).run(ending)


def _has_object(verb: Verb, after: Phrase | Verb | None) -> bool:
    if not isinstance(after, Phrase) or after.link is not END:
        return False
    # In "watches a woman cut a cake", the object has become the next verb's subject.
    return after.role == "object" or (bool(verb.subjects) and verb.lemma in word_classes.WATCHING)


def _preposition(phrase: Phrase) -> Word:
    """Return the phrase's preposition, or END. "Out of" and "inside of" are each one preposition."""
    words = [word for word in phrase.lead if word.tag == "PREP"]
    if phrase.link.tag != "PREP":
        return END
    if len(words) > 1 and words[-1].text == "of":
        return Word(words[-2].text, "PREP", written=(*words[-2].parts, "of"))
    return words[-1]


def _spellings(preposition: Word) -> set[str]:
    written = " ".join(preposition.parts)
    # The tagger reads "in front of" as "near", which is too loose for a relation.
    return {written} if preposition.text == "near" else {written, preposition.text}


class _Attacher:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence, self.items, self.index = sentence, sentence.items, 0
        self.found: list[PhraseRelation] = []
        self.attached: dict[Phrase, Attachment] = {}
        self.nearest: list[Phrase] = []  # the last noun phrase, with those listed just before it
        self.last = UNATTACHED  # the attachment of those phrases
        self.contents: dict[Phrase, list[Phrase]] = {}  # the food of "a plate of food"
        self.container: Phrase | None = None  # the plate, while its contents are being listed
        self.owners: list[Phrase] = []  # the bed in "a bed with a cat on it"

    def at(self, offset: int) -> Phrase | Verb | None:
        index = self.index + offset
        return self.items[index] if 0 <= index < len(self.items) else None

    def run(self, ending: str) -> list[PhraseRelation]:
        for index, item in enumerate(self.items):
            self.index = index
            if isinstance(item, Verb):
                self._verb(item)
            else:
                self._phrase(item)
        if self.owners and (ending in relation_words.DANGLING or ending == "nearby"):
            subjects = [s for s in self.nearest or self.last.subjects if s not in self.owners]
            self._add(subjects, {ending.removesuffix("by")}, "ADP", self.owners[-1])
        return [
            found._replace(subject=subject, object=thing)
            for found in self.found
            for subject in self._with_contents(found.subject)
            for thing in self._with_contents(found.object)
        ]

    def _with_contents(self, phrase: Phrase) -> list[Phrase]:
        found = [phrase]
        for outer in found:  # the list grows: "the top of a plate of food"
            found += self.contents.get(outer, [])[: MOST - len(found)]
        return found

    # Verbs

    def _subjects(self, verb: Verb) -> list[Phrase]:
        later = (subject for subject, own in self.sentence.actions if own is verb)
        # The subject may follow its participle: "Sitting on a bed, a cat..."
        return [] if verb.denied else (verb.subjects or list(later))[-MOST:]

    def _verb(self, verb: Verb) -> None:
        subjects, before, after = self._subjects(verb), self.at(-1), self.at(1)
        rests = verb.lemma in word_classes.RESTS | relation_words.STATIONED
        is_held = self.last.preposition.text in ("in", "on", "with") and (
            not verb.lead or verb.link.tag == "REL"
        )
        if rests and is_held and subjects and not any(s.alive for s in subjects):
            # Both are on the table in "a plate with a cake sitting on a table".
            small = (s for s in self.last.subjects if not s.alive and not is_large(s))
            subjects = [*dict.fromkeys([*self.nearest, *subjects, *small])][-MOST:]
        is_mounted = self.last.preposition.text in relation_words.ON and not verb.lead
        self.nearest, self.container = [], None
        self.last = Attachment(subjects, verb)
        if not isinstance(before, Phrase) or _has_object(verb, after):
            return
        if (
            before.link.tag == "REL"
            and before in subjects
            and isinstance(gap := self.at(-2), Phrase)
        ):
            # "The horse that he rides", "the horse on which he sits"
            preposition = next((word for word in before.lead if word.tag == "PREP"), END)
            self._relate(Attachment(subjects, verb, preposition, follows_verb=True), gap)
        elif is_mounted and verb.lemma == "ride" and before.noun not in relation_words.GROUNDS:
            self._relate(self.last, before)  # "a man on a horse riding down a street"

    def _verbs(self, verb: Verb) -> list[Verb]:
        """Return the verb, and a verb before it that shares its object: "holds and eats a cake"."""
        index = self.items.index(verb)
        before = self.items[index - 1] if index and verb.link.tag == "AND" else None
        shares = isinstance(before, Verb) and before.subjects == verb.subjects
        verbs = [before, verb] if isinstance(before, Verb) and shares else [verb]
        return [own for own in verbs if not own.denied and not own.intended]

    # Noun phrases

    def _phrase(self, phrase: Phrase) -> None:
        before, preposition = self.at(-1), _preposition(phrase)
        if phrase.only_adjectives and preposition is END:  # "a cat asleep on a bed"
            self.last = UNATTACHED if phrase.denied and not self.nearest else self.last
        elif preposition.text == "of":
            self._after_of(phrase)
        elif preposition is not END:
            self._after_preposition(phrase, preposition)
        elif self._goes_on_with_list(phrase):
            self.nearest = [*self.nearest, phrase][-MOST:]
            if self.container:
                self.contents[self.container].append(phrase)
            elif phrase.role != "of":
                self._relate(self.last, phrase)
        elif isinstance(before, Verb) and _has_object(before, phrase):
            self._begin(phrase, self.last)
            if before.lemma in relation_words.HAVING:
                self.owners = self.last.subjects
        else:
            self._begin(phrase, UNATTACHED)
        self.attached[phrase] = self.last

    def _begin(self, phrase: Phrase, attachment: Attachment) -> None:
        self.nearest, self.last, self.container = [phrase], attachment, None
        self._relate(attachment, phrase)

    def _goes_on_with_list(self, phrase: Phrase) -> bool:
        """Tell "on a bed and pillow" from "a cup on a desk and a plate on a table"."""
        before, after = self.at(-1), self.at(1)
        if phrase.link.tag not in JOINERS or before not in self.nearest:
            return False
        if phrase.role == "subject":
            return not self.last.subjects and len(phrase.joined) > 1
        if before not in phrase.joined:
            return False
        if isinstance(after, Verb) and phrase.alive and after.subjects == [phrase]:
            return False
        is_place = self.last.preposition.text in relation_words.ON | relation_words.IN
        return not (is_place and phrase.determiners and not is_worn(phrase))

    def _after_of(self, phrase: Phrase) -> None:
        head = self.nearest[-1] if self.nearest else None
        if head is None:  # "made of wood"
            self._begin(phrase, self.last._replace(preposition=phrase.link))
            return
        # "The side of the road" is beside the road.
        is_border = head.noun in ("edge", "side") and (
            phrase.noun in relation_words.GROUNDS | relation_words.WATERS
        )
        is_part = head.noun in relation_words.REGIONS | relation_words.AMOUNTS and not is_border
        self.container = head if is_part and phrase.head.tag != "PRON" else None
        if self.container:
            self.contents[head] = [phrase]
        self.nearest = [*self.nearest, phrase][-MOST:]

    def _after_preposition(self, phrase: Phrase, preposition: Word) -> None:
        verb, text = self.last.verb, preposition.text
        if not self.index:  # "On a bed, a cat sleeps"
            later = (p for p in self.items if isinstance(p, Phrase) and p.role == "subject")
            self._begin(phrase, Attachment(next(later, phrase).joined[-MOST:], None, preposition))
            return
        if verb and verb.passive and text == "by" and verb.lemma not in relation_words.STATIONED:
            self._begin(phrase, Attachment(self._subjects(verb), verb, preposition, is_agent=True))
            return
        # After "and" or "while", the phrase runs parallel to the last one, and does not describe it.
        if phrase.follows("SUB") and verb:
            self.last = Attachment(self._subjects(verb), verb)
        nearest = [] if phrase.follows("AND", "SUB") and self.last.subjects else self.nearest
        owner = self._owner(phrase, text)
        subjects = [
            *(one for one in nearest if describes(phrase, text, one, nearest)),
            *(s for s in self.last.subjects if reaches(phrase, text, s, self.last, nearest)),
        ]
        if owner:
            subjects = [subject for subject in subjects if subject not in self.owners]
        attachment = Attachment(subjects[-MOST:], verb, preposition, not self.nearest)
        if text == "with":
            self.owners = [*dict.fromkeys([*nearest, *self.last.subjects])]
        if owner:
            self._relate(attachment, owner)
            self.nearest, self.last, self.container = [owner], self.attached[owner], None
        else:
            self._begin(phrase, attachment)

    def _owner(self, phrase: Phrase, preposition: str) -> Phrase | None:
        """Find the bed in "a bed with a cat on it", "...on top" or "...on the end of it"."""
        after = self.at(1)
        if phrase.noun in relation_words.REGIONS - word_classes.FURNITURE - {"wall"}:
            if isinstance(after, Phrase) and after.link.text == "of":
                phrase = after
            elif phrase.noun in ("front", "side", "top"):
                phrase = Phrase([], head=Word("it", "PRON"))
        if phrase.head.text not in ("it", "them"):
            return None
        owners = [
            owner
            for owner in self.owners
            if owner in self.attached and not word_classes.is_person(owner.noun)
        ]
        on, inside = preposition in relation_words.ON, preposition in relation_words.IN

        def unlikeliness(owner: Phrase) -> tuple[bool, ...]:
            # In "a vase on a table with flowers in it", the table is a thing to be on.
            is_other_kind = owner.role in (relation_words.IN if on else relation_words.ON)
            return (
                owner.plural != (phrase.head.text == "them"),
                (is_other_kind or owner.alive) if on or inside else owner.role != "subject",
            )

        return min(owners, key=unlikeliness, default=None)

    # Results

    def _relate(self, attachment: Attachment, phrase: Phrase) -> None:
        subjects, verb, preposition = attachment.subjects, attachment.verb, attachment.preposition
        verbs = self._verbs(verb) if verb else []
        if attachment.is_agent:
            self.found += [
                PhraseRelation(phrase, own.word.text, "VERB", subject)
                for own in verbs
                for subject in subjects
            ]
            return
        spellings = set() if preposition is END else _spellings(preposition)
        if not (verb and attachment.follows_verb and _is_directed(verb, preposition.text)):
            self._add(subjects, spellings, "ADP", phrase)
        for own in verbs:
            doers = [subject for subject in subjects if subject in self._subjects(own)]
            predicates = {f"{own.word.text} {spelling}" for spelling in spellings}
            if not own.passive and _is_object(phrase, own, attachment):
                predicates.add(own.word.text)
            self._add(doers, predicates, "VERB", phrase)

    def _add(self, subjects: list[Phrase], predicates: set[str], pos: str, thing: Phrase) -> None:
        ends = [(subject, thing) for subject in subjects if subject is not thing]
        if thing.head.parts in RECIPROCALS and not thing.denied:
            ends = [*permutations(subjects, 2), *((one, one) for one in subjects if one.plural)]
        self.found += [PhraseRelation(a, own, pos, b) for a, b in ends for own in predicates]


def _is_directed(verb: Verb, preposition: str) -> bool:
    """The subject is not on the bed in "chews on a bed", nor in "is about to jump on a bed"."""
    if verb.lemma == "work":
        return preposition == "on"
    return verb.lemma in relation_words.DIRECTED or (
        verb.intended
        and verb.lemma in word_classes.RESTS | word_classes.MOVES | {"climb", "get", "jump"}
    )


def _is_object(phrase: Phrase, verb: Verb, attachment: Attachment) -> bool:
    if attachment.preposition is END:
        return True
    if attachment.preposition.text not in relation_words.OBJECT_PREPOSITIONS.get(verb.lemma, ()):
        return False
    if verb.lemma == "ride":  # "rides down a hill on a bike", but not "rides on a beach"
        return phrase.noun not in relation_words.GROUNDS and not is_worn(phrase)
    return attachment.follows_verb
