"""Group tagged words into noun phrases and verbs, each with the function words before it."""

from dataclasses import dataclass, field

from captioning.benchmark.prose import word_classes
from captioning.benchmark.prose.tagging import JOINERS, NOMINAL
from captioning.benchmark.prose.words import END, LONGEST, VERBS, Word
from captioning.language.lexicon import COLOURS, NUMBERS, SIZES

LINKS = ("PREP", "AND", "COMMA", "SUB", "REL")
HAVE_MEMBERS = word_classes.GROUPS | word_classes.PICTURES


@dataclass(slots=True, eq=False)
class Constituent:
    """A noun phrase or a verb."""

    lead: list[Word]  # the function words since the previous constituent
    denied: bool = False

    @property
    def link(self) -> Word:
        """The last preposition, conjunction, comma or relative pronoun before this constituent."""
        return next((word for word in reversed(self.lead) if word.tag in LINKS), END)

    def follows(self, *tags: str) -> bool:
        return any(word.tag in tags for word in self.lead)


@dataclass(slots=True, eq=False)
class Phrase(Constituent):
    """A noun phrase. Phrases such as "black and white" and "the other" have no head noun."""

    determiners: list[str] = field(default_factory=list)
    modifiers: list[Word] = field(default_factory=list)
    head: Word = END
    whole: "Phrase | None" = None  # the group in "a group of women"
    owner: "Phrase | None" = None  # the dog in "the dog's fur" and "a dog with fur"
    # The rest is filled in as the clause is read.
    role: str = ""  # "subject", "object", or its preposition
    joined: list["Phrase"] = field(default_factory=list)  # both phrases of "a man and a woman"
    same: list["Phrase"] = field(default_factory=list)  # the dog in "the dog is a black one"
    described: bool = False  # a prepositional phrase or clothing describes this phrase
    busy: bool = False  # this phrase is already the subject of a verb

    @property
    def noun(self) -> str:
        return self.head.noun

    @property
    def stands_in(self) -> bool:
        return self.head is END and not word_classes.STAND_INS.isdisjoint(self.determiners)

    @property
    def only_adjectives(self) -> bool:
        return self.head is END and not self.stands_in and bool(self.modifiers)

    @property
    def alive(self) -> bool:
        return self.head.alive or self.stands_in or self.head.text in ("he", "she", "they")

    @property
    def plural(self) -> bool:
        in_group = self.whole is not None and self.whole.noun in word_classes.GROUPS
        return self.head.plural or in_group or not set(NUMBERS[1:]).isdisjoint(self.determiners)

    def describers(self) -> list[tuple[Word, bool]]:
        """Return the modifiers of the head noun, each with a flag for a colour of hair or fur only."""
        found: list[tuple[Word, bool]] = []
        for word, after in zip(self.modifiers, [*self.modifiers[1:], self.head], strict=False):
            if word.text in word_classes.SHADES and after.text in COLOURS:
                continue
            if word.tag == "NOUN" and after.text == "burning":
                continue  # "a wood burning stove"
            if word.text in word_classes.PARTS and found and found[-1][0].text in SIZES:
                found.pop()
            elif word.text in word_classes.PARTED | word_classes.COATED and found:
                if word.text in ("haired", "furred", "coated") and found[-1][0].text not in SIZES:
                    found[-1] = found[-1][0], True
                elif word.text in word_classes.PARTED or word.text in (
                    "haired",
                    "furred",
                    "coated",
                ):
                    found.pop()
            elif word.form != "PAST" or not found or found[-1][0].tag != "NOUN":
                found.append((word, False))
                continue
            # "Snow covered" and "black eyed" modify the noun only as a whole, as if hyphenated.
            if word.before:
                parts = (word.before[-1], *word.parts)
                found.append((Word("-".join(parts), "NOUN", written=parts), False))
        return found


@dataclass(slots=True, eq=False)
class Verb(Constituent):
    word: Word = END
    subjects: list[Phrase] = field(default_factory=list)  # filled in as the clause is read
    passive: bool = False
    intended: bool = False  # "about to jump", "will jump"

    @property
    def lemma(self) -> str:
        return "be" if self.word.tag == "BE" else self.word.verb


def items_of(words: list[Word]) -> list[Phrase | Verb]:
    items: list[Phrase | Verb] = []
    lead: list[Word] = []
    padded, index = [*words, END, END], 0
    while index < len(words):
        word, start = words[index], index
        index += 1
        if word.tag in VERBS or (word.tag == "BE" and not _helps(padded, index)):
            items.append(Verb(lead, word=word))
            _note_compounds(word, lead[-1] if lead else END, padded[index])
        elif word.tag == "PRON":
            _add(items, Phrase(lead, head=word))
        elif word.tag in (*NOMINAL, "DET"):
            while _goes_on(padded, start, index):
                index += 1
            _add(items, _phrase(lead, words[start:index]))
        else:
            lead.append(word)
            continue
        lead = []
    if lead and items and isinstance(items[-1], Verb):  # "is not here"
        items.append(Phrase(lead))
    return items


def _note_compounds(verb: Word, before: Word, after: Word) -> None:
    if before.text in word_classes.SPORT_KINDS:  # "rock climbing"
        verb.before = before.parts
    if after.text in word_classes.PARTICLES:
        verb.longer = tuple(f"{form} {after.text}" for form in {verb.text, verb.verb})


def _helps(words: list[Word], index: int) -> bool:
    while words[index].tag in ("ADV", "NOT"):
        index += 1
    return words[index].tag in ("ING", "PAST", "BE")


def _goes_on(words: list[Word], start: int, index: int) -> bool:
    """Whether the word at `index` is part of the noun phrase that began at `start`."""
    before, word = words[index - 1], words[index]
    ahead = index
    while words[ahead].tag in (*JOINERS, "ADV"):
        ahead += 1
    if word.tag == "DET":
        is_number = word.text in NUMBERS or word.text in ("ones", "other") or word.text.isdigit()
        return before.tag == "DET" or (before.tag == "ADJ" and is_number)
    if word.tag == "ADV":
        return (
            before.tag != "NOUN" and words[ahead].tag in NOMINAL and words[index + 1].tag != "AND"
        )
    if word.tag in JOINERS:
        counted = words[start].tag == "DET" and words[start].text not in word_classes.STAND_INS
        are_stuffs = ahead == index + 1 and _are_stuffs(before, words[ahead])
        if are_stuffs and words[start].tag == "DET" and words[ahead + 1].tag in NOMINAL:
            return True
        if before.tag not in ("ADJ", "PART", *JOINERS):
            return False
        if words[ahead].tag not in ("ADJ", "PART"):  # "a small, wooden, toy horse"
            return (
                counted and word.text == "," and words[ahead].tag == "NOUN" and ahead == index + 1
            )
        if not counted and any(other.text == "but" for other in words[index:ahead]):
            return False  # "not brown, but black"
        # "A man in red and young woman"
        bare = words[start].tag != "DET" and start > 0 and words[start - 1].text == "in"
        return not (bare and words[ahead].text not in COLOURS and words[ahead + 1].alive)
    if word.tag in ("ADJ", "PART") and before.tag == "NOUN":
        while words[ahead].tag in ("ADJ", "PART") or (
            words[ahead].tag in JOINERS and words[ahead + 1].text in COLOURS
        ):
            ahead += 1
        return words[ahead].tag == "NOUN" and not before.plural
    if word.tag == "NOUN" and before.tag == "NOUN":
        return not (before.plural and word.alive and before.text not in ("police", "sports"))
    return word.tag in NOMINAL


def _are_stuffs(*words: Word) -> bool:
    """Check for materials or foods that are joined like adjectives: "a wood and metal bench"."""
    texts = {word.text for word in words}
    return bool(texts & word_classes.STUFFS) and texts <= word_classes.STUFFS | COLOURS


def _phrase(lead: list[Word], words: list[Word]) -> Phrase:
    run: tuple[str, ...] = ()
    for word in words:
        word.before = run
        ends_run = word.tag == "COMMA" or (word.tag == "DET" and word.text not in NUMBERS)
        run = () if ends_run else (*run, *word.parts)[-LONGEST:]
    modifiers = [word for word in words if word.tag in NOMINAL]
    head = modifiers.pop() if words[-1].tag == "NOUN" else END
    return Phrase(lead, False, [w.text for w in words if w.tag == "DET"], modifiers, head)


def _add(items: list[Phrase | Verb], phrase: Phrase) -> None:
    """Append the phrase, nesting a preceding possessor or group word ("a group of") inside it."""
    last = items[-1] if items else None
    between = [word.text for word in phrase.lead]
    if isinstance(last, Phrase):
        has_members = last.noun in HAVE_MEMBERS or (last.head is END and not last.modifiers)
        if between == ["of"] and not phrase.determiners and END not in (last.head, phrase.head):
            whole = (*last.head.parts, "of", *phrase.head.before, *phrase.head.parts)
            last.head.longer = (" ".join(whole),)
        if between == ["'s"]:
            phrase.owner, phrase.lead = last, last.lead
            items.pop()
        elif between == ["of"] and has_members and not phrase.only_adjectives:
            phrase.whole, phrase.lead = last, last.lead
            if last.noun in word_classes.PORTIONS:
                shared = [w for w in last.modifiers if w.tag == "ADJ" and w.text not in SIZES]
                last.modifiers = [word for word in last.modifiers if word not in shared]
                phrase.modifiers[:0] = shared
            items.pop()
        elif between == ["and"] and last.only_adjectives and last.determiners in (["a"], ["an"]):
            phrase.modifiers[:0], phrase.lead = last.modifiers, last.lead  # "a black and a tan dog"
            items.pop()
    items.append(phrase)
