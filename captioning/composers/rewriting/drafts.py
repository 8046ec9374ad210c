"""Edit a draft caption: its subject, the subject's verb, and the adjectives of any noun.

An edit needs positions, including where a missing word would go, and runs without a parser. So this
module scans the words with their most frequent training tags, and does not call `find_pairs`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.composers.rewriting.inventory import COLOUR, VERB, RewritingInventory
from captioning.language import lexicon

GROUP_LEAD = 1.5  # a singular subject must be this many times likelier to replace a plural one
# These subjects are true of many pictures, so they say less.
GENERAL = ("person", "people", "child")
GENERAL_WORTH = 0.4  # the factor on the probability of a GENERAL subject
# Multiplies the threshold for objects after the first noun, which drafts often make up.
LATER_THING = 3.0
KEPT = 0.5  # an old adjective is kept if its probability exceeds this share of the threshold
OPENERS = ("DET", "NUM", "PRON")
DESCRIBING = ("in", "with", "of", "wearing", "dressed")  # these start a description of the subject
PLURAL = ("people", "children", "men", "women")


class Edit(NamedTuple):
    word: str
    noun: str  # the noun that `word` modifies; empty if `word` is a new subject
    chance: float
    replaced: tuple[tuple[str, float | None], ...]  # the removed words, with any probabilities

    def described(self) -> str:
        role = f"said of “{self.noun}”" if self.noun else "as the subject"
        old = " and ".join(_quoted(*each) for each in self.replaced)
        place = f", in place of {old}" if old else ""
        return f"The editor put in {_quoted(self.word, self.chance)}, {role}{place}."


def _quoted(word: str, chance: float | None) -> str:
    return f"“{word}”" if chance is None else f"“{word}” ({chance:.0%})"


class DraftNounPhrase(NamedTuple):
    """The position of a known noun and its adjectives in a draft."""

    noun: int  # the noun's index in the inventory
    start: int  # the position of the first adjective
    stop: int  # the position after the last adjective; a compound's other parts may follow
    place: int  # the position of the noun


class InventoryIndex:
    """Maps each inflected form to the index of its noun, adjective or verb in the inventory."""

    def __init__(self, words: RewritingInventory) -> None:
        self.words = words
        self.nouns = {form: n for n, forms in enumerate(words.nouns) for form in forms}
        self.classes = np.array(words.classes)
        general = np.array([forms[0] in GENERAL for forms in words.nouns])
        self.as_subject = np.where(general, GENERAL_WORTH, 1) * words.active
        self.adjectives, self.verbs = (
            {
                form: m
                for m, forms in enumerate(words.modifiers)
                for form in forms
                if (words.classes[m] == VERB) == verbs
            }
            for verbs in (False, True)
        )


@dataclass
class Draft:
    """A generated caption that is being edited, with the evidence model's probabilities for its image."""

    said: list[str]
    lookup: InventoryIndex
    chances: NDArray[np.float32]  # [nouns, modifiers]
    subjects: NDArray[np.float32]  # [nouns]
    threshold: float
    ended: bool = True  # false while the model still has to complete the caption
    edits: list[Edit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # each round of edits, with the caption after it

    def tag(self, place: int) -> str:
        if not 0 <= place < len(self.said):
            return ""
        word = self.said[place]
        return "ADJ" if word in lexicon.COLOURS else self.lookup.words.tags.get(word, "")

    def mentions(self) -> Iterator[DraftNounPhrase]:
        for place, word in enumerate(self.said):
            if word in self.lookup.nouns and self.tag(place + 1) != "NOUN":
                stop = place
                while self.tag(stop - 1) == "NOUN":
                    stop -= 1
                start = stop
                while self.tag(start - 1) == "ADJ" or (
                    start < stop and self.said[start - 1] == "and" and self.tag(start - 2) == "ADJ"
                ):
                    start -= 1
                yield DraftNounPhrase(self.lookup.nouns[word], start, stop, place)

    def subject(self) -> DraftNounPhrase | None:
        first = next(self.mentions(), None)
        named = first and all(  # only "a group of" may precede the subject
            self.tag(place) != "NOUN" or self.said[place + 1] == "of"
            for place in range(first.start)
        )
        return first if first and named and self.lookup.words.active[first.noun] else None

    def _is_single(self, mention: DraftNounPhrase) -> bool:
        return (
            self.said[mention.place] == self.lookup.words.nouns[mention.noun][0]
            and self.said[mention.start - 1 : mention.start] in (["a"], ["an"], ["the"])
            and mention.stop == mention.place
        )

    def _put(self, start: int, stop: int, words: Sequence[str]) -> None:
        self.said[start:stop] = words
        if start and self.said[start - 1] in ("a", "an") and "an" in self.lookup.words.tags:
            self.said[start - 1] = lexicon.indefinite_article(self.said[start])

    def edit_subject(self) -> None:
        """Replace the subject with a likelier singular noun. The model then rewrites the rest."""
        old, words = self.subject(), self.lookup.words
        worth = self.subjects * self.lookup.as_subject
        best = int(worth.argmax())
        new = words.nouns[best][0]
        if not old or new in PLURAL or any(form in self.said for form in words.nouns[best]):
            return
        lead = 1 if self._is_single(old) else GROUP_LEAD
        if worth[best] <= max(self.threshold, lead * worth[old.noun]):
            return
        replaced = self.said[old.place], float(self.subjects[old.noun])
        self.edits.append(Edit(new, "", float(self.subjects[best]), (replaced,)))
        self.said, self.ended = ["a"], False
        self._put(1, 1, [new])

    def _verb_place(self, subject: DraftNounPhrase) -> int:
        """Return the position of the subject's verb, or the position at which to insert a verb."""
        later = range(subject.place + 1, len(self.said))
        free = [place for place in later if self.said[place] not in DESCRIBING]
        verbs = (
            place
            for place in free
            if (self.tag(place) == "VERB" or self.said[place] in self.lookup.verbs)
            and self.tag(place - 1) not in OPENERS
        )
        others = chain(
            (place + 1 for place in later if self.said[place] in ("is", "are")),
            (place for place in free if self.tag(place) == "ADP"),
        )
        return next(verbs, next(others, len(self.said)))

    def edit_verb(self) -> None:
        """Give the subject its likeliest verb, and drop the rest for the model to rewrite."""
        if not (subject := self.subject()):
            return
        chances = self.chances[subject.noun] * (self.lookup.classes == VERB)
        best, place = int(chances.argmax()), self._verb_place(subject)
        forms = self.lookup.words.modifiers[best]
        if chances[best] <= self.threshold or any(form in self.said for form in forms):
            return
        old = self.said[place : place + 1] if self.tag(place) != "ADP" else []
        # An -ing form can stand for any other, and agrees with any subject.
        present = [form for form in forms if form.endswith("s")]
        new = present[0] if present and old and old[0].endswith("s") else forms[0]
        replaced = tuple(
            (word, self._chance(subject.noun, self.lookup.verbs, word)) for word in old
        )
        self.edits.append(Edit(new, self.said[subject.place], float(chances[best]), replaced))
        self.said, self.ended = [*self.said[:place], new], False

    def _chance(self, noun: int, known: dict[str, int], word: str) -> float | None:
        return float(self.chances[noun, known[word]]) if word in known else None

    def _choose(
        self, mention: DraftNounPhrase, old: list[str], colours: bool, room: int
    ) -> list[str]:
        """Choose a noun's colours, or its other adjectives: the likeliest, and any kept from `old`.

        The second likeliest is never added, since it often describes something else in the picture.
        """
        lookup = self.lookup
        fits = (lookup.classes != VERB) & ((lookup.classes == COLOUR) == colours)
        chances = self.chances[mention.noun] * fits
        new, chance = lookup.words.modifiers[chances.argmax()][0], float(chances.max())
        others = [each for each in self.mentions() if each.noun == mention.noun]
        chief = mention == next(self.mentions()) or lookup.words.active[mention.noun]
        least = self.threshold * (1 if chief else LATER_THING)
        if chance <= least or any(new in self.said[each.start : each.stop] for each in others):
            return old
        own = {word: self._chance(mention.noun, lookup.adjectives, word) for word in old}
        # Keep the adjectives for which the evidence model has no probability.
        staying = {word: 1 if known is None else known for word, known in own.items()}
        ranked = {new: chance} | {w: c for w, c in staying.items() if c > KEPT * self.threshold}
        chosen = sorted(ranked, key=lambda word: -ranked[word])[: room if len(others) == 1 else 1]
        if new not in chosen:
            return old
        replaced = tuple((word, own[word]) for word in old if word not in chosen)
        self.edits.append(Edit(new, self.said[mention.place], chance, replaced))
        leads = {w: lookup.words.leads[m] for w, m in lookup.adjectives.items() if w in chosen}
        return sorted(chosen, key=lambda word: -leads.get(word, 0.5))

    def edit_adjectives(self, max_words: int) -> None:
        """Edit each noun's adjectives. A noun may have two colours and one other adjective."""
        for index in reversed(range(len(list(self.mentions())))):
            mention, before = list(self.mentions())[index], len(self.edits)
            if self.tag(mention.start - 1) not in OPENERS:
                continue
            old = [word for word in self.said[mention.start : mention.stop] if word != "and"]
            other = self._choose(mention, [w for w in old if w not in lexicon.COLOURS], False, 1)
            room = 1 + ("and" in self.lookup.words.tags)
            colours = self._choose(mention, [w for w in old if w in lexicon.COLOURS], True, room)
            new = other + " and ".join(colours).split()
            if len(self.said) + len(new) - (mention.stop - mention.start) > max_words:
                del self.edits[before:]
            if len(self.edits) > before:
                self._put(mention.start, mention.stop, new)
