"""Within one sentence, find each verb's subjects, each adjective's noun, and the negated words."""

from dataclasses import dataclass, field

from captioning.benchmark.prose import word_classes
from captioning.benchmark.prose.participles import doers_of, with_partners
from captioning.benchmark.prose.phrases import Constituent, Phrase, Verb
from captioning.benchmark.prose.tagging import JOINERS
from captioning.benchmark.prose.words import END

# Stands for the previous topic, which a fragment such as "black and white" describes.
TOPIC = Phrase([])
ASPECTS = word_classes.COATS | word_classes.BUILDS


@dataclass
class Sentence:
    items: list[Phrase | Verb]
    actions: list[tuple[Phrase, Verb]] = field(default_factory=list)
    predicates: list[tuple[Phrase, Phrase]] = field(default_factory=list)  # (noun, adjectives)


def read_clauses(items: list[Phrase | Verb]) -> Sentence:
    reader = _ClauseReader(items)
    for reader.index, item in enumerate(items):
        if item.follows("SUB"):
            reader.open_clause(item)
        item.denied = reader.is_denied(item)
        if isinstance(item, Phrase):
            reader.phrase(item)
        else:
            reader.verb(item)
    if not reader.subjects:  # "Running."
        reader.sentence.actions += [(TOPIC, verb) for verb in reader.waiting]
    return reader.sentence


class _ClauseReader:
    def __init__(self, items: list[Phrase | Verb]) -> None:
        self.sentence, self.items, self.index = Sentence(items), items, 0
        self.subjects: list[Phrase] = []  # of this clause
        self.has_finite = False  # this clause has its finite verb
        self.supposed = False  # this clause began with "if"
        self.acting: list[Phrase] = []  # the subjects of the last verb, or a newer subject
        self.last_finite: list[Phrase] = []  # the subjects of the last finite verb
        self.candidate: Phrase | None = None  # a phrase after "and": the subject if a verb follows
        self.phrases: list[Phrase] = []
        self.since_verb: list[Phrase] = []  # the phrases since the last verb or subject
        self.last_verb = Verb([])
        self.waiting: list[Verb] = []  # verbs before their subject: "Wearing a hat, a man..."
        self.about: list[Phrase] = []  # the phrases that the last adjectives described

    @property
    def previous(self) -> Phrase | Verb | None:
        return self.items[self.index - 1] if self.index else None

    @property
    def following(self) -> list[Phrase | Verb]:
        return self.items[self.index + 1 : self.index + 4]

    def open_clause(self, item: Constituent) -> None:
        self.supposed = any(word.text in word_classes.SUPPOSERS for word in item.lead)
        if isinstance(item, Phrase) and item.link.tag == "SUB":
            self.subjects, self.has_finite = [], False

    def is_denied(self, item: Phrase | Verb) -> bool:
        previous, link = self.previous, item.link.text
        if link == "," and self.has_finite:
            self.supposed = False
        if self.supposed or any(word.text in word_classes.DENIERS for word in item.lead):
            return True
        if isinstance(item, Verb):
            if item.follows("TO"):
                return self.last_verb.denied
            return link == "or" and self.last_verb.denied
        for part in (item, item.whole, item.owner):
            if part and not word_classes.DENIERS.isdisjoint([*part.determiners, part.head.text]):
                return True
        if previous is None or not previous.denied:
            return False
        if isinstance(previous, Phrase):
            listed = link == "," and not item.determiners and not item.only_adjectives
            return link in ("of", "or") or listed
        if previous.lemma in word_classes.LINKING or previous.lemma == "have":
            return not link
        return previous.lemma in word_classes.SHOWING and not link and "the" not in item.determiners

    # Noun phrases

    def phrase(self, phrase: Phrase) -> None:
        phrase.joined = [phrase]
        previous, link = self.previous, phrase.link
        if phrase.head is END and not phrase.stands_in:
            if phrase.modifiers or not phrase.determiners:
                self._adjectives(phrase)
                return
            if not self.subjects:  # "This is..."
                return
        if link.tag == "PREP":
            self._after_preposition(phrase)
        elif not self.subjects and not (self.waiting and not phrase.lead):
            self._start(phrase)
        elif link.tag in JOINERS:
            self._after_joiner(phrase)
        elif isinstance(previous, Verb):
            self._after_verb(phrase, previous)
        elif link.tag == "REL" or (phrase.alive and previous and not previous.alive):
            self._start(phrase)
        else:
            phrase.role, self.candidate = "object", phrase
        self.phrases.append(phrase)
        if phrase.role != "subject":
            self.since_verb.append(phrase)

    def _start(self, subject: Phrase) -> None:
        subject.role, self.subjects, self.has_finite = "subject", subject.joined, False
        self.acting, self.since_verb, self.candidate = [subject], [], None
        self.sentence.actions += [(subject, verb) for verb in self.waiting]
        self.waiting = []

    def _after_preposition(self, phrase: Phrase) -> None:
        previous, phrase.role = self.previous, phrase.link.text
        if not self.last_verb.subjects or self.acting != self.last_verb.subjects:
            for subject in self.acting:
                subject.described = True
        if isinstance(previous, Phrase):
            previous.described = True
            if phrase.role == "with":
                phrase.owner = phrase.owner or previous
            elif phrase.role == "of" and previous.noun in ASPECTS:
                previous.owner = phrase
        verb = self.last_verb
        if previous is verb and verb.lemma == "be" and phrase.noun in ("color", "colour"):
            phrase.owner = next(iter(verb.subjects), None)  # "is in black color"
        if previous is verb and verb.lemma == "make" and phrase.role in ("of", "from"):
            self._material(phrase, verb)
        is_near = verb in self.items[max(self.index - 2, 0) : self.index]
        if phrase.role == "by" and verb.passive and phrase.alive and is_near:
            self.sentence.actions.append((phrase, verb))

    def _after_joiner(self, phrase: Phrase) -> None:
        last = self.phrases[-1]
        adjacent = self.previous is last
        in_list = adjacent and last.role != "subject" and (last.alive or not phrase.alive)
        is_clause = phrase.follows("COMMA") and phrase.link.tag == "AND" and len(last.joined) == 1
        if is_clause and self.has_finite and phrase.determiners:  # ", and its ears flapping"
            self._start(phrase)
        elif in_list and not (phrase.stands_in and not phrase.modifiers):
            phrase.role, phrase.owner = last.role, phrase.owner or last.owner
            self._join(last, phrase)
            self.candidate = phrase
        elif not self.has_finite and (phrase.alive or adjacent):
            phrase.role = "subject"
            self._join(self.subjects[-1], phrase)
            self.acting, self.since_verb, self.candidate = [phrase], [], None
        elif phrase.alive or isinstance(self.previous, Verb):
            self._start(phrase)
        else:
            phrase.role, self.candidate = "object", phrase

    def _join(self, first: Phrase, second: Phrase) -> None:
        first.joined.append(second)
        second.joined = first.joined
        bare = not second.determiners and not second.modifiers and second.link.text == "and"
        people = word_classes.is_person(first.noun) and word_classes.is_person(second.noun)
        if bare and people and self.previous is first and first.plural == second.plural:
            second.modifiers = [
                w for w in first.modifiers if w.tag == "ADJ"
            ]  # "a young boy and girl"

    def _after_verb(self, phrase: Phrase, verb: Verb) -> None:
        phrase.role = "object"
        framed = all(subject.noun in word_classes.SETTINGS for subject in verb.subjects)
        if verb.lemma in ("have", "sport") or (verb.lemma == "be" and phrase.noun in ASPECTS):
            phrase.owner = phrase.owner or next(iter(verb.subjects), None)
        elif framed and (verb.lemma in word_classes.SHOWING or verb.lemma == "be"):
            self._start(phrase)
        elif verb.lemma == "be" and (
            phrase.alive or phrase.noun in word_classes.VEHICLES or phrase.noun in ("breed", "mix")
        ):
            phrase.same = verb.subjects
            for subject in verb.subjects:
                subject.same = [phrase]
        elif verb.lemma in word_classes.LINKING:
            self._material(phrase, verb)

    def _material(self, phrase: Phrase, verb: Verb) -> None:
        """A bare noun describes the subject in "the cat is ginger" and "a table made of wood"."""
        if phrase.head.tag == "NOUN" and not (phrase.determiners or phrase.plural or verb.denied):
            said = Phrase([], phrase.denied, modifiers=[phrase.head])
            self.sentence.predicates += [(subject, said) for subject in verb.subjects]

    def _adjectives(self, phrase: Phrase) -> None:
        previous, link, about = self.previous, phrase.link, []
        if previous is None:
            about = [] if link.tag == "PREP" else [TOPIC]
        elif isinstance(previous, Verb):
            if previous.lemma in word_classes.LINKING and link.tag != "PREP":
                about = previous.subjects
                said = {word.text for word in (*phrase.modifiers, *phrase.lead)}
                if (phrase.denied and said & word_classes.PRESENT) or "absent" in said:
                    self._deny(about)
        elif previous.only_adjectives:
            about = self.about if link.tag in JOINERS else []
        elif link.text == "of" and previous.noun in ("mix", "mixture", "combination", "shade"):
            about = self.last_verb.subjects if self.last_verb.lemma == "be" else []
        elif link.tag in ("COMMA", "END") and not phrase.determiners:
            about = [previous]
        self.about = about
        self.sentence.predicates += [(owner, phrase) for owner in about]
        if link.tag == "PREP" or not about:  # "in black" is what someone wears
            phrase.role = link.text
            self.since_verb.append(phrase)
            for subject in self.acting:
                subject.described = True

    @staticmethod
    def _deny(phrases: list[Phrase]) -> None:
        for phrase in phrases:
            phrase.denied = True

    # Verbs

    def verb(self, verb: Verb) -> None:
        verb.passive = self._is_passive(verb)
        is_finite = self._is_finite(verb)
        verb.intended = any(
            word.text in ("for", "from", "will", "would") for word in verb.lead
        ) or (verb.link.tag == "AND" and verb.word.tag == "BASE" and self.last_verb.intended)
        if verb.follows("TO"):
            before = self.previous
            verb.subjects = self.acting
            verb.intended = not (
                isinstance(before, Verb) and before.lemma in word_classes.UNDER_WAY
            )
        elif verb.link.tag == "REL":
            verb.subjects = self._described(verb)
            if not (self.last_finite and verb.follows("COMMA")):  # an aside ends at its comma
                self.last_finite = verb.subjects
        elif is_finite:
            verb.subjects = self.last_finite = self._subjects(verb)
            self.has_finite = bool(verb.subjects)
        elif not self.subjects and not self.since_verb:
            self.waiting += [] if verb.passive else [verb]
        else:
            verb.subjects = self._described(verb)
        if (
            verb.denied
            and verb.lemma in word_classes.PRESENT
            and (verb.passive or not self.following)
        ):
            self._deny(verb.subjects)
        if not verb.intended and self._is_action(verb):
            self.sentence.actions += [(subject, verb) for subject in verb.subjects]
        self._move_on(verb, is_finite)

    def _move_on(self, verb: Verb, is_finite: bool) -> None:
        for subject in verb.subjects:
            if verb.lemma in word_classes.DRESSING:
                subject.described = True
            elif not verb.passive:
                subject.busy = True
        # After "a man on a hill covered in snow", it is still the man who acts.
        if verb.subjects and (is_finite or any(subject.alive for subject in verb.subjects)):
            if verb.link.tag != "REL" or any(subject.alive for subject in verb.subjects):
                self.acting, self.since_verb = verb.subjects, []
        elif verb.subjects == self.acting:
            self.since_verb = []
        self.last_verb, self.candidate = verb, None

    def _is_passive(self, verb: Verb) -> bool:
        if verb.word.tag != "PAST" or verb.lemma in word_classes.POSTURES:
            return False
        if verb.follows("BE") or self.last_verb.lemma == "get":
            return True
        after = next(iter(self.following), None)
        if after and after.link.text == "by":
            return True
        has_object = isinstance(after, Phrase) and not after.lead and not after.only_adjectives
        return not (verb.follows("AUX") or has_object or verb.lemma in word_classes.INTRANSITIVE)

    def _is_finite(self, verb: Verb) -> bool:
        helpers = [w.text for w in (*verb.lead, verb.word) if w.tag in ("BE", "AUX")]
        if helpers:
            return helpers[0] != "being"
        if verb.word.tag == "PAST":
            return not verb.passive and verb.lemma not in word_classes.POSTURES
        return verb.word.tag != "ING"

    def _is_action(self, verb: Verb) -> bool:
        after = next(iter(self.following), None)
        if verb.passive or verb.lemma in word_classes.NOT_ACTIONS:
            return False
        if verb.lemma in ("get", "look") and isinstance(after, Phrase):  # "gets wet", "looks like"
            return not (after.link.text == "like" or (after.only_adjectives and not after.lead))
        if verb.lemma in ("get", "go") and isinstance(after, Verb):  # "gets pulled", "going to"
            return not (after.follows("TO") or after.word.tag == "PAST")
        return True

    def _subjects(self, verb: Verb) -> list[Phrase]:
        """Return the subjects of a finite verb."""
        previous, link = self.previous, verb.link.tag
        if any(word.text == "there" for word in verb.lead) and verb.lemma == "be":
            self.subjects = []
            return []
        if self.last_finite and (link in ("AND", "SUB") or (link == "COMMA" and self.has_finite)):
            return self.last_finite
        if isinstance(previous, Phrase) and previous.role != "subject" and not verb.lead:
            can_act = previous.alive or previous.noun in word_classes.VEHICLES
            watched = self.last_verb.lemma in word_classes.WATCHING and can_act
            if watched and verb.word.tag == "BASE":
                return previous.joined
        if (self.has_finite and self.since_verb) or self._candidate_takes(verb):
            alive = [phrase for phrase in self.since_verb if phrase.alive]
            subject = self.candidate or (alive or self.since_verb)[-1]
            if self.candidate:  # it was not part of a list after all
                subject.joined, subject.owner = [subject], None
            self._start(subject)
        if not self.subjects:
            return []
        last = self.subjects[-1]
        singular = verb.word.tag == "S" or any(
            word.text in ("is", "has") for word in (*verb.lead, verb.word)
        )
        if last.stands_in and singular:
            return [last]
        if singular:
            return with_partners(last, verb)
        return [
            subject
            for subject in self.subjects
            if subject is last
            or not (subject.described or subject.busy)
            or (subject.alive == last.alive and not (subject.busy and last.plural))
        ]

    def _candidate_takes(self, verb: Verb) -> bool:
        """Check whether the last phrase starts a clause: "a chair in a shower, the photo is black"."""
        phrase = self.candidate
        if phrase is None or phrase is not self.previous or verb.follows("COMMA"):
            return False
        if phrase.alive:
            return not any(subject.alive for subject in self.subjects)
        moves = phrase.noun in word_classes.VEHICLES and verb.lemma in word_classes.MOVES
        return moves or (phrase.link.text == "," and bool(phrase.determiners))

    def _described(self, verb: Verb) -> list[Phrase]:
        """Return the subjects of a participle or of a relative clause."""
        link, previous = verb.link, self.previous
        if link.tag == "SUB" or link.text in ("after", "before", "without"):
            return [s for s in self.last_finite if s.alive] or self.acting
        if link.tag == "AND" and self.last_verb.subjects and not self.last_verb.passive:
            same_form = self.last_verb.word.tag == verb.word.tag
            if same_form and any(subject.alive for subject in self.last_verb.subjects):
                return self.last_verb.subjects
        beside = isinstance(previous, Phrase) and link.tag in ("END", "REL")
        return doers_of(verb, self.acting, self.since_verb, beside, self.last_verb, self.following)
