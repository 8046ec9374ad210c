"""`find_pairs`: which adjective or verb belongs to which noun in a caption.

Recall, pair precision, proposed pairs and the composers' training labels all come from this
function. The other modules of this package analyse single sentences. This module resolves pronouns
across sentences and collects the pairs.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from captioning.benchmark.prose import word_classes
from captioning.benchmark.prose.clauses import ASPECTS, TOPIC, Sentence, read_clauses
from captioning.benchmark.prose.phrases import Phrase, Verb, items_of
from captioning.benchmark.prose.tagging import tagged
from captioning.benchmark.prose.words import Word
from captioning.language.lexicon import SIZES
from captioning.language.tree import Parse

MEMORY = 3  # how many sentences back a pronoun may refer
UNNAMED = word_classes.FRAMES | ASPECTS

type Names = list[Word]  # the nouns for one referent; "a man and a woman" has two


class WordPair(NamedTuple):
    noun: str
    modifier: str  # an adjective or a verb
    pos: str  # the modifier's part of speech: ADJ or VERB


class Modifier(NamedTuple):
    """An adjective that describes a noun, or a verb whose subject is the noun."""

    lemma: str
    pos: str  # ADJ or VERB
    text: str  # the inflected form in the caption
    precedes_subject: bool  # true for the verbs in "a running dog" and "bitten by a dog"


@dataclass(slots=True)
class NounMention:
    """One occurrence of a noun, with its modifiers, including those given through a pronoun."""

    lemma: str
    text: str  # the inflected form in the caption
    determiners: list[str]
    is_subject: bool  # true only for the caption's first subject
    modifiers: list[Modifier] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class CaptionPairs:
    """The pairs that a caption affirms, in three forms. Negated words are left out."""

    # Each pair once, as lemmas. Use these to count a caption's pairs.
    lemmas: set[WordPair] = field(default_factory=set)
    # Each pair in every spelling that a concept may list: "a red t-shirt" gives both "shirt" and
    # "t shirt". Nouns and participles that describe a noun ("a wood table") count as ADJ here.
    spellings: set[WordPair] = field(default_factory=set)
    # The pairs grouped by the occurrence of their noun, in the caption's order.
    nouns: list[NounMention] = field(default_factory=list)
    # Every spelling of every word, whether or not it is in a pair, with its part of speech.
    words: set[tuple[str, str]] = field(default_factory=set)


def find_pairs(sentences: Iterable[Parse]) -> CaptionPairs:
    """Find a caption's adjective-noun and subject-verb pairs, given the parses of its sentences.

    Get the parses from `matching.parse_sentences` for a text, or from `sentences.split_parse` for a
    caption that the `parse` stage has stored. The parses are not modified.
    """
    finder = PairFinder()
    for parse in sentences:
        finder.read(parse)
    return finder.found


@dataclass(slots=True)
class Antecedent:
    """A noun phrase that a later pronoun may refer to."""

    names: Names
    plural: bool
    rank: tuple[int, bool]  # a pronoun prefers the lowest rank: subjects first, then living things
    mixed: bool = False  # true for joined phrases, such as "a man and a woman"


def _fits(kind: str, mention: Antecedent) -> bool:
    lemmas = {name.noun for name in mention.names}
    if kind == "topic":
        return True
    if kind == "another":
        return not mention.mixed
    if mention.plural or kind == "they":
        return mention.plural and kind == "they"
    if kind in word_classes.KINDS:
        return bool(lemmas & word_classes.KINDS[kind])
    if kind == "it":
        return not any(map(word_classes.is_person, lemmas))
    other = word_classes.FEMALE if kind == "he" else word_classes.MALE
    return any(map(word_classes.is_alive, lemmas)) and not lemmas & other


def _own_names(phrase: Phrase) -> Names:
    """Return the phrase's nouns: "a female surfer" has two, but "a baby elephant" is not a baby."""
    if phrase.head.tag != "NOUN":
        return []
    if word_classes.is_person(phrase.noun):
        also = [w for w in phrase.modifiers if w.noun in word_classes.MALE | word_classes.FEMALE]
    else:
        breed = phrase.noun in word_classes.ANIMALS or phrase.noun in ("breed", "mix")
        also = [w for w in phrase.modifiers if breed and w.noun in word_classes.ANIMALS]
    return [phrase.head, *also]


def _parts(phrase: Phrase) -> list[Phrase]:
    """Return the group and possessor phrases nested in the phrase, followed by the phrase itself."""
    found, waiting = [], [phrase]
    while waiting:  # not recursive: a model that repeats itself can nest a thousand phrases
        found.append(outer := waiting.pop())
        for part in (outer.whole, outer.owner):
            if part and not part.joined and part is not TOPIC:
                part.denied |= outer.denied and part is outer.whole
                waiting.append(part)
    return found[::-1]


class PairFinder:
    """Reads a caption one sentence at a time, and keeps the pairs found so far."""

    def __init__(self) -> None:
        self.found = CaptionPairs()
        self._mentions: dict[Word, NounMention] = {}
        self._paired: set[tuple[Word, Word, str]] = set()
        self._earlier: list[list[Antecedent]] = []  # for each earlier sentence
        self._names: dict[Phrase, Names] = {}

    def read(self, parse: Parse) -> Sentence:
        sentence = read_clauses(items_of(tagged(parse)))
        phrases = [p for item in sentence.items if isinstance(item, Phrase) for p in _parts(item)]
        self._resolve(phrases)
        self._note_nouns(phrases)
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
            is_frame = (
                subject.noun in word_classes.SETTINGS and verb.lemma not in word_classes.RESTS
            )
            if not verb.denied and not is_frame:
                # In "ridden by a woman", the verb is a participle that precedes its subject.
                word = replace(verb.word, tag="PART") if verb.passive else verb.word
                self._add(self.names_of(subject), word, "VERB")
        return sentence

    def _note_nouns(self, phrases: list[Phrase]) -> None:
        has_subject = any(noun.is_subject for noun in self.found.nouns)
        groups = {phrase.whole for phrase in phrases}  # "group" in "a group of women" is skipped
        for phrase in phrases:
            if phrase.head.tag == "NOUN" and not phrase.denied and phrase not in groups:
                leads = phrase.role == "subject" and phrase.noun not in word_classes.SETTINGS
                mention = self._mentions[phrase.head] = NounMention(
                    phrase.noun, phrase.head.text, phrase.determiners, leads and not has_subject
                )
                self.found.nouns.append(mention)
                has_subject |= leads

    def _note(self, word: Word, pos: str) -> None:
        self.found.words.update((spelling, pos) for spelling in word.spellings())

    def _antecedent(self, kind: str, own: list[Antecedent]) -> Antecedent | None:
        reach = None if kind in word_classes.KINDS else MEMORY
        prominent = [m for m in own if m.rank[0] < 2]  # in "in the grass, it runs", skip "grass"
        for mentions in [prominent, *self._earlier[::-1][:reach]]:
            if fitting := [mention for mention in mentions if _fits(kind, mention)]:
                return min(fitting, key=lambda mention: mention.rank)
        return None

    def _refers_to(self, phrase: Phrase, own: list[Antecedent]) -> Antecedent | None:
        if phrase.stands_in:
            before = phrase.joined[: phrase.joined.index(phrase)] if phrase.joined else []
            if before and phrase.modifiers and phrase.role != "subject":  # "and a blue one"
                return Antecedent(self._names.get(before[-1], []), False, (2, True))
            known = self._antecedent("another", own)
            # In "a girl dances as others watch", the others need not be girls.
            return None if known and "others" in phrase.determiners and not known.plural else known
        if kind := word_classes.PRONOUNS.get(phrase.head.text):
            person = self._antecedent("person", own) if kind == "they" else None
            known = self._antecedent(kind, own)
            is_alive = known is not None and known.names[0].alive
            return known if is_alive or person is None else person
        if (
            phrase.noun in word_classes.KINDS
            and not phrase.plural
            and phrase.determiners == ["the"]
        ):
            named = [m for ms in self._earlier for m in ms if not m.plural]
            same = [m for m in named if any(name.noun == phrase.noun for name in m.names)]
            return same[-1] if same else self._antecedent(phrase.noun, [])
        return None

    def _resolve(self, phrases: list[Phrase]) -> None:
        """Find the nouns that each phrase refers to, and record antecedents for later pronouns."""
        topic = self._antecedent("topic", [])
        self._names = {TOPIC: topic.names if topic else []}
        own: list[Antecedent] = []
        for phrase in phrases:
            if phrase.denied:
                continue
            for kind in filter(None, map(word_classes.PRONOUNS.get, phrase.determiners)):
                if owner := self._antecedent(kind, own):
                    phrase.owner = Phrase([])
                    self._names[phrase.owner] = owner.names
                    if phrase.role == "subject":
                        own.append(Antecedent(owner.names, owner.plural, (0, False)))
            known = self._refers_to(phrase, own)
            names = self._names[phrase] = _own_names(phrase) + (known.names if known else [])
            # After "the person is a woman", "person" also means "woman".
            for subject in phrase.same:
                self._names.get(subject, []).extend(_own_names(phrase))
            if (
                not names
                or phrase.noun in UNNAMED
                or phrase.noun in word_classes.GROUPS - {"couple"}
            ):
                continue
            alive = names[0].alive
            is_owner = not phrase.joined
            level = 0 if phrase.role == "subject" else 1 if phrase.role == "object" or alive else 2
            rank = (0 if is_owner and alive else level, not alive)
            plural = known.plural if known and phrase.head.tag == "PRON" else phrase.plural
            own.append(Antecedent(names, plural, rank, bool(known and known.mixed)))
            if len(phrase.joined) > 1 and phrase is phrase.joined[-1]:
                together = [name for one in phrase.joined for name in self._names.get(one, [])]
                own.insert(0, Antecedent(together, True, rank, mixed=True))
        if own:
            self._earlier.append(own)

    def names_of(self, phrase: Phrase) -> Names:
        """Return the nouns that a phrase of the last sentence refers to. A negated one has none."""
        if phrase.denied:
            return []
        return [name for one in (phrase, *phrase.same) for name in self._names.get(one, [])]

    def _describe(self, owner: Phrase, adjectives: Phrase) -> None:
        names = self.names_of(owner)
        # The owner of a coat or a size: "its fur", "a dog with fur", or the topic of "Colour:".
        bearer = owner.owner or (TOPIC if owner.role == "subject" else None)
        bearers = self.names_of(bearer) if bearer and owner.noun in ASPECTS else []
        for word, of_hair in adjectives.describers():
            if word.tag == "PART":  # "a smiling girl", but not "a dining table"
                moves = word.verb in word_classes.MOVES and owner.noun in word_classes.VEHICLES
                self._add(names if owner.alive or moves else [], word, "VERB")
            self._add(_not_people(names) if of_hair else names, word, "ADJ")
            if owner.noun in word_classes.COATS and word.text in word_classes.COAT_COLOURS:
                self._add(_not_people(bearers), word, "ADJ")
            elif owner.noun in word_classes.BUILDS and word.text in SIZES:
                self._add(bearers, word, "ADJ")

    def _add(self, names: Names, word: Word, pos: str) -> None:
        for name in names:
            spellings = product(name.spellings(without=word), word.spellings(), [pos])
            self.found.spellings.update(map(WordPair._make, spellings))
            # "Wood" and "sleeping" count as adjectives only for a concept that lists them as such.
            if (pos == "VERB" or word.tag == "ADJ") and (name, word, pos) not in self._paired:
                self._paired.add((name, word, pos))
                modifier = Modifier(word.lemma(pos), pos, word.text, word.tag == "PART")
                self.found.lemmas.add(WordPair(name.noun, modifier.lemma, pos))
                if mention := self._mentions.get(name):
                    mention.modifiers.append(modifier)


def _not_people(names: Names) -> Names:
    return [name for name in names if not word_classes.is_person(name.noun)]
