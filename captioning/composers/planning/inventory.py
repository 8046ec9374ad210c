"""The nouns and modifiers that the planner can use, counted in the training captions.

A binding is one occurrence of a noun with one of its adjectives or verbs. A noun without an
adjective, or without a verb, is bound to an empty modifier of that kind, whose lemma is "".
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.composers.labels import COMMON_FORM, Lemma, modifiers_of, nouns_in
from captioning.language import lexicon
from captioning.language.tree import Parse

KINDS = ("ADJ", "VERB")


@dataclass(frozen=True)
class PlannerInventory:
    """The planner's words.

    Subjects come first among the nouns, and empty modifiers among the modifiers.
    """

    subjects: list[list[str]]  # the inflected forms of each noun that can be a plan's subject
    nouns: int  # the number of subjects, plus other nouns that are only trained on
    modifiers: list[list[str]]
    kinds: list[int]  # each modifier's index in KINDS
    classes: list[int]  # each modifier's class: empty, verb, colour, size or other adjective
    openers: list[list[str]]  # each subject's determiners, such as "a" and "two"


def _class(lemma: str, kind: str) -> int:
    if not lemma:
        return KINDS.index(kind)
    fits = [kind == "VERB", lemma in lexicon.COLOURS, lemma in lexicon.SIZES, True]
    return len(KINDS) + fits.index(True)


def count_bindings(
    parses: Iterable[Parse], known: Container[str], min_count: int, most: int
) -> tuple[PlannerInventory, NDArray[np.int64]]:
    """Return the inventory, and an array with a row (caption, noun, modifier) for each binding."""
    forms: dict[Lemma, Counter[str]] = defaultdict(Counter)
    found: list[tuple[int, Lemma, Lemma]] = []
    for caption, parse in enumerate(parses):
        for mention in nouns_in(parse):
            noun = mention.lemma, "subject" if mention.is_subject else "other"
            bound = modifiers_of(mention)
            worded = [(noun, mention.text), *bound]
            if mention.is_subject and len(mention.determiners) == 1:
                opener = mention.determiners[0]
                worded.append(((noun[0], "opener"), "a" if opener == "an" else opener))
            for word, form in worded:
                if form in known:
                    forms[word][form] += 1
            for kind in KINDS:
                own = [word for word, _ in bound if word[1] == kind] or [("", kind)]
                found += [(caption, noun, word) for word in own]

    def frequent(*kinds: str) -> list[Lemma]:
        words = (word for word in forms if word[1] in kinds and forms[word].total() >= min_count)
        return sorted(words, key=lambda word: (-forms[word].total(), word))[:most]

    def wordings(word: Lemma) -> list[str]:
        ranked = forms[word].most_common()
        return [
            form for form, n in ranked if n >= min(COMMON_FORM * forms[word].total(), ranked[0][1])
        ]

    subjects = frequent("subject")
    require(subjects, f"no caption's subject occurs {min_count} times: lower planner.min_count")
    nouns = {word: index for index, word in enumerate(subjects + frequent("other"))}
    modifiers = {w: index for index, w in enumerate([*(("", k) for k in KINDS), *frequent(*KINDS)])}
    inventory = PlannerInventory(
        [wordings(word) for word in subjects],
        len(nouns),
        [wordings(word) for word in modifiers],
        [KINDS.index(kind) for _, kind in modifiers],
        [_class(*word) for word in modifiers],
        [wordings((lemma, "opener")) for lemma, _ in subjects],
    )
    rows = [(row, nouns[n], modifiers[m]) for row, n, m in found if n in nouns and m in modifiers]
    return inventory, np.array(rows, np.int64)
