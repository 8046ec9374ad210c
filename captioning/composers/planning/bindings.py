"""Which adjectives and verbs the training captions bind to which nouns, and how they word them."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.benchmark.prose.reading import Thing
from captioning.benchmark.prose.stored import things_in
from captioning.language import lexicon
from captioning.language.tree import Parse

KINDS = ("ADJ", "VERB")
COMMON_FORM = 0.1  # of a lemma's uses; "sat" and "rode" are rarer

type Word = tuple[str, str]  # a lemma and its kind; the lemma "" is the lack of such a word


@dataclass(frozen=True)
class Inventory:
    """What a plan can hold. Subjects come first among the nouns, and the two lacks among the modifiers."""

    subjects: list[list[str]]  # the forms of each
    nouns: int  # those, and the nouns that are learned from but never planned
    modifiers: list[list[str]]
    kinds: list[int]  # each modifier's place in KINDS
    classes: list[int]  # finer: lacks, verbs, colours, sizes and other adjectives apart
    openers: list[list[str]]  # for each subject, words such as "a" and "two"; perhaps none


def _class(lemma: str, kind: str) -> int:
    if not lemma:
        return KINDS.index(kind)
    fits = [kind == "VERB", lemma in lexicon.COLOURS, lemma in lexicon.SIZES, True]
    return len(KINDS) + fits.index(True)


def modifiers_of(thing: Thing) -> list[tuple[Word, str]]:
    """Each of its adjectives and verbs, with the form that the caption has."""
    # "A running dog" and "bitten by a dog" are not worded as a verb after its noun.
    return [((w.lemma(kind), kind), w.text) for w, kind in thing.bound if w.tag != "PART"]


def count_bindings(
    parses: Iterable[Parse], known: Container[str], min_count: int, most: int
) -> tuple[Inventory, NDArray[np.int64]]:
    """The inventory, and [bindings, 3]: each one's caption, noun and modifier."""
    forms: dict[Word, Counter[str]] = defaultdict(Counter)
    found: list[tuple[int, Word, Word]] = []
    for caption, parse in enumerate(parses):
        for thing in things_in(parse):
            noun, bound = (
                (thing.noun.noun, "subject" if thing.is_subject else "other"),
                modifiers_of(thing),
            )
            worded = [(noun, thing.noun.text), *bound]
            if thing.is_subject and len(thing.determiners) == 1:
                opener = thing.determiners[0]
                worded.append(((noun[0], "opener"), "a" if opener == "an" else opener))
            for word, form in worded:
                if form in known:
                    forms[word][form] += 1
            for kind in KINDS:
                own = [word for word, _ in bound if word[1] == kind] or [("", kind)]
                found += [(caption, noun, word) for word in own]

    def frequent(*kinds: str) -> list[Word]:
        words = (word for word in forms if word[1] in kinds and forms[word].total() >= min_count)
        return sorted(words, key=lambda word: (-forms[word].total(), word))[:most]

    def wordings(word: Word) -> list[str]:
        ranked = forms[word].most_common()
        return [
            form for form, n in ranked if n >= min(COMMON_FORM * forms[word].total(), ranked[0][1])
        ]

    subjects = frequent("subject")
    require(subjects, f"no caption's subject occurs {min_count} times: lower planner.min_count")
    nouns = {word: index for index, word in enumerate(subjects + frequent("other"))}
    modifiers = {w: index for index, w in enumerate([*(("", k) for k in KINDS), *frequent(*KINDS)])}
    inventory = Inventory(
        [wordings(word) for word in subjects],
        len(nouns),
        [wordings(word) for word in modifiers],
        [KINDS.index(kind) for _, kind in modifiers],
        [_class(*word) for word in modifiers],
        [wordings((lemma, "opener")) for lemma, _ in subjects],
    )
    rows = [(row, nouns[n], modifiers[m]) for row, n, m in found if n in nouns and m in modifiers]
    return inventory, np.array(rows, np.int64)
