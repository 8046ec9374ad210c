"""Across sentences: what pronouns stand for, and so which pairs a text says."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product

from captioning.benchmark.prose import wording
from captioning.benchmark.prose.clauses import ASPECTS, TOPIC, read_clauses
from captioning.benchmark.prose.phrases import Phrase, Verb, items_of
from captioning.benchmark.prose.tagging import tagged
from captioning.benchmark.prose.words import Word
from captioning.language.lexicon import SIZES
from captioning.language.tree import Parse

MEMORY = 3  # sentences that a pronoun may reach back over
UNNAMED = wording.FRAMES | ASPECTS

type Names = list[Word]  # the nouns that name a thing; several for "a man and a woman"


@dataclass(slots=True)
class Mention:
    names: Names
    plural: bool
    rank: tuple[int, bool]  # the lowest is what a reader thinks of first
    mixed: bool = False  # "a man and a woman"


@dataclass(slots=True)
class Thing:
    """One mention of a noun, with what the text says of it there or through a pronoun."""

    noun: Word
    determiners: list[str]
    is_subject: bool  # of the whole text: a text has at most one
    bound: list[tuple[Word, str]] = field(default_factory=list)  # each with ADJ or VERB


def _fits(kind: str, mention: Mention) -> bool:
    lemmas = {name.noun for name in mention.names}
    if kind == "topic":
        return True
    if kind == "another":
        return not mention.mixed
    if mention.plural or kind == "they":
        return mention.plural and kind == "they"
    if kind in wording.KINDS:
        return bool(lemmas & wording.KINDS[kind])
    if kind == "it":
        return not any(map(wording.is_person, lemmas))
    other = wording.FEMALE if kind == "he" else wording.MALE
    return any(map(wording.is_alive, lemmas)) and not lemmas & other


def _own_names(phrase: Phrase) -> Names:
    """A female surfer is a female and a surfer, but a baby elephant is no baby."""
    if phrase.head.tag != "NOUN":
        return []
    if wording.is_person(phrase.noun):
        also = [w for w in phrase.modifiers if w.noun in wording.MALE | wording.FEMALE]
    else:
        breed = phrase.noun in wording.ANIMALS or phrase.noun in ("breed", "mix")
        also = [w for w in phrase.modifiers if breed and w.noun in wording.ANIMALS]
    return [phrase.head, *also]


def _parts(phrase: Phrase) -> list[Phrase]:
    """The phrase, after the group and the possessor that are inside it."""
    found, waiting = [], [phrase]
    while waiting:  # no recursion: a model that repeats itself may nest a thousand
        found.append(outer := waiting.pop())
        for part in (outer.whole, outer.owner):
            if part and not part.joined and part is not TOPIC:
                part.denied |= outer.denied and part is outer.whole
                waiting.append(part)
    return found[::-1]


@dataclass
class Reading:
    """What a text affirms.

    `words` and `pairs` have every spelling that a concept may list: "a red t-shirt" gives both
    "shirt" and "t shirt". `lemma_pairs` has each pair once.
    """

    words: set[tuple[str, str]] = field(default_factory=set)  # each with NOUN, ADJ or VERB
    pairs: set[tuple[str, str, str]] = field(default_factory=set)  # noun, word, ADJ or VERB
    lemma_pairs: set[tuple[str, str, str]] = field(default_factory=set)  # the same, as lemmas
    things: dict[Word, Thing] = field(default_factory=dict)  # by their nouns, in the text's order
    _earlier: list[list[Mention]] = field(default_factory=list)
    _names: dict[Phrase, Names] = field(default_factory=dict)

    @classmethod
    def of(cls, parses: Iterable[Parse]) -> "Reading":
        """`parses` are those of the text's `sentences`, in order. They are not changed."""
        reading = cls()
        for parse in parses:
            reading._read(parse)
        return reading

    def _read(self, parse: Parse) -> None:
        sentence = read_clauses(items_of(tagged(parse)))
        phrases = [p for item in sentence.items if isinstance(item, Phrase) for p in _parts(item)]
        self._resolve(phrases)
        self._note_things(phrases)
        for item in sentence.items:
            if isinstance(item, Verb) and not item.denied:
                self._note(item.word, "VERB")
        for phrase in phrases:
            if not phrase.denied:
                self._note(phrase.head, "NOUN")
                for word in phrase.modifiers:
                    self._note(word, "ADJ")
                    self._note(word, "VERB" if word.tag == "PART" else word.tag)
                self._describe(phrase, phrase)
        for owner, adjectives in sentence.predicates:
            if not adjectives.denied:
                self._describe(owner, adjectives)
                for word in adjectives.modifiers:
                    self._note(word, "ADJ")
        for subject, verb in sentence.actions:
            # "The picture shows" tells of no action, but "a picture hangs" does.
            is_frame = subject.noun in wording.SETTINGS and verb.lemma not in wording.RESTS
            if not verb.denied and not is_frame:
                # In "ridden by a woman", the verb is a participle that stands before its doer.
                word = replace(verb.word, tag="PART") if verb.passive else verb.word
                self._add(self._names_of(subject), word, "VERB")

    def _note_things(self, phrases: list[Phrase]) -> None:
        has_subject = any(thing.is_subject for thing in self.things.values())
        groups = {phrase.whole for phrase in phrases}  # "a group of" names nothing
        for phrase in phrases:
            if phrase.head.tag == "NOUN" and not phrase.denied and phrase not in groups:
                leads = phrase.role == "subject" and phrase.noun not in wording.SETTINGS
                thing = Thing(phrase.head, phrase.determiners, leads and not has_subject)
                self.things[phrase.head] = thing
                has_subject |= leads

    def _note(self, word: Word, pos: str) -> None:
        self.words.update((spelling, pos) for spelling in word.spellings())

    def _antecedent(self, kind: str, own: list[Mention]) -> Mention | None:
        reach = None if kind in wording.KINDS else MEMORY
        prominent = [m for m in own if m.rank[0] < 2]  # not the grass of "in the grass, it runs"
        for mentions in [prominent, *self._earlier[::-1][:reach]]:
            if fitting := [mention for mention in mentions if _fits(kind, mention)]:
                return min(fitting, key=lambda mention: mention.rank)
        return None

    def _refers_to(self, phrase: Phrase, own: list[Mention]) -> Mention | None:
        if phrase.stands_in:
            before = phrase.joined[: phrase.joined.index(phrase)] if phrase.joined else []
            if before and phrase.modifiers and phrase.role != "subject":  # "and a blue one"
                return Mention(self._names.get(before[-1], []), False, (2, True))
            known = self._antecedent("another", own)
            # In "a girl dances as others watch", the others need not be girls.
            return None if known and "others" in phrase.determiners and not known.plural else known
        if kind := wording.PRONOUNS.get(phrase.head.text):
            person = self._antecedent("person", own) if kind == "they" else None
            known = self._antecedent(kind, own)
            is_alive = known is not None and known.names[0].alive
            return known if is_alive or person is None else person
        if phrase.noun in wording.KINDS and not phrase.plural and phrase.determiners == ["the"]:
            named = [m for ms in self._earlier for m in ms if not m.plural]
            same = [m for m in named if any(name.noun == phrase.noun for name in m.names)]
            return same[-1] if same else self._antecedent(phrase.noun, [])
        return None

    def _resolve(self, phrases: list[Phrase]) -> None:
        """Finds the names of each phrase, and notes the mentions for later pronouns."""
        topic = self._antecedent("topic", [])
        self._names = {TOPIC: topic.names if topic else []}
        own: list[Mention] = []
        for phrase in phrases:
            if phrase.denied:
                continue
            for kind in filter(None, map(wording.PRONOUNS.get, phrase.determiners)):
                if owner := self._antecedent(kind, own):
                    phrase.owner = Phrase([])
                    self._names[phrase.owner] = owner.names
                    if phrase.role == "subject":
                        own.append(Mention(owner.names, owner.plural, (0, False)))
            known = self._refers_to(phrase, own)
            names = self._names[phrase] = _own_names(phrase) + (known.names if known else [])
            for subject in phrase.same:  # after "the person is a woman", the person is one
                self._names.get(subject, []).extend(_own_names(phrase))
            if not names or phrase.noun in UNNAMED or phrase.noun in wording.GROUPS - {"couple"}:
                continue
            alive = names[0].alive
            is_owner = not phrase.joined
            level = 0 if phrase.role == "subject" else 1 if phrase.role == "object" or alive else 2
            rank = (0 if is_owner and alive else level, not alive)
            plural = known.plural if known and phrase.head.tag == "PRON" else phrase.plural
            own.append(Mention(names, plural, rank, bool(known and known.mixed)))
            if len(phrase.joined) > 1 and phrase is phrase.joined[-1]:
                together = [name for one in phrase.joined for name in self._names.get(one, [])]
                own.insert(0, Mention(together, True, rank, mixed=True))
        if own:
            self._earlier.append(own)

    def _names_of(self, phrase: Phrase) -> Names:
        if phrase.denied:
            return []
        return [name for one in (phrase, *phrase.same) for name in self._names.get(one, [])]

    def _describe(self, owner: Phrase, adjectives: Phrase) -> None:
        names = self._names_of(owner)
        # The owner of a coat or a size: "its fur", "a dog with fur", or the topic of "Colour:".
        bearer = owner.owner or (TOPIC if owner.role == "subject" else None)
        bearers = self._names_of(bearer) if bearer and owner.noun in ASPECTS else []
        for word, of_hair in adjectives.describers():
            if word.tag == "PART":  # "a smiling girl", but not "a dining table"
                moves = word.verb in wording.MOVES and owner.noun in wording.VEHICLES
                self._add(names if owner.alive or moves else [], word, "VERB")
            self._add(_not_people(names) if of_hair else names, word, "ADJ")
            if owner.noun in wording.COATS and word.text in wording.COAT_COLOURS:
                self._add(_not_people(bearers), word, "ADJ")
            elif owner.noun in wording.BUILDS and word.text in SIZES:
                self._add(bearers, word, "ADJ")

    def _add(self, names: Names, word: Word, pos: str) -> None:
        for name in names:
            self.pairs.update(product(name.spellings(without=word), word.spellings(), [pos]))
            # A concept may count "wood" or "sleeping" as an adjective, where we do not.
            if pos == "VERB" or word.tag == "ADJ":
                self.lemma_pairs.add((name.noun, word.lemma(pos), pos))
                if (thing := self.things.get(name)) and (word, pos) not in thing.bound:
                    thing.bound.append((word, pos))


def _not_people(names: Names) -> Names:
    return [name for name in names if not wording.is_person(name.noun)]
