"""The nouns and modifiers that the editor knows, and which captions bind which."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.benchmark.prose.stored import things_in
from captioning.composers.planning.bindings import COMMON_FORM, modifiers_of
from captioning.language import lexicon
from captioning.language.tree import NOUNS, Parse

CLASSES = ("verb", "size", "other", "colour")  # adjectives in the order in which they are said
VERB, SIZE, OTHER, COLOUR = range(len(CLASSES))
CLOTHING = ("wear", "dress")  # verbs that describe the subject, and leave room for what it does
FURTHER = 300  # nouns that are never edited, and only show which modifiers go together
ACTIVE = 0.3  # the share of a noun's mentions that have a verb, for it to be given one


@dataclass(frozen=True)
class Words:
    nouns: list[list[str]]  # the forms of each; the first is the lemma if that is known
    modifiers: list[list[str]]  # a verb's first is its -ing form
    classes: list[int]
    active: list[bool]  # for each noun
    leads: list[float]  # for each modifier, how often it stands before "and" rather than after
    tags: dict[str, str]  # each word's usual part of speech, for reading a draft

    def phrase(self, noun: int, modifier: int | None = None) -> str:
        """What a dual encoder is asked about."""
        said = self.nouns[noun][:1]
        if modifier is not None:
            said.insert(self.classes[modifier] == VERB, self.modifiers[modifier][0])
        return " ".join(["an" if said[0][0] in "aeiou" else "a", *said])


@dataclass(frozen=True)
class Said:
    """Counts over each image's captions. R is the nouns of all images, in the images' order."""

    image: NDArray[np.int64]  # [R]
    noun: NDArray[np.int64]  # [R]
    times: NDArray[np.int64]  # [R]: the captions that have the noun
    first: NDArray[np.int64]  # [R]: those whose subject it is
    bound: NDArray[np.uint8]  # [R, modifiers]: those that bind the modifier to it
    further: NDArray[np.float32]  # [FURTHER, modifiers]: the same, over all images


def _class(lemma: str, pos: str) -> int:
    fits = [pos == "VERB", lemma in lexicon.SIZES, lemma not in lexicon.COLOURS, True]
    return fits.index(True)


def read_words(
    parses: Iterable[tuple[int, Parse]], known: Container[str], most: tuple[int, int], least: int
) -> tuple[Words, Said]:
    """`parses` come with their image. `most` is of nouns and of modifiers, said `least` times."""
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    forms: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    before, after, described = Counter[str](), Counter[str](), Counter[str]()
    found: list[tuple[int, str, bool, set[tuple[str, str]]]] = []
    for image, parse in parses:
        for place, token in enumerate(parse):
            tags[token.text]["NOUN" if token.pos in NOUNS else token.pos] += 1
            if token.text == "and" and 0 < place < len(parse) - 1:
                before[parse[place - 1].text] += 1
                after[parse[place + 1].text] += 1
        own: dict[str, set[tuple[str, str]]] = defaultdict(set)
        things = things_in(parse)
        for thing in things:
            lemma = thing.noun.noun
            kept = [(word, form) for word, form in modifiers_of(thing) if word[0] not in CLOTHING]
            for word, form in (((lemma, "NOUN"), thing.noun.text), *kept):
                if form in known:
                    forms[word][form] += 1
            own[lemma].update(word for word, _ in kept)
            described[lemma] += bool(kept)
        subjects = [thing.noun.noun for thing in things if thing.is_subject]
        found += [(image, lemma, lemma in subjects, said) for lemma, said in own.items()]

    def wordings(word: tuple[str, str]) -> list[str]:
        ranked = forms[word].most_common()
        usual = [form for form, n in ranked if n >= COMMON_FORM * ranked[0][1]]
        fits = (lambda f: f.endswith("ing")) if word[1] == "VERB" else word[0].__eq__
        return sorted(usual, key=lambda form: not fits(form))

    common = sorted(word for word, counts in forms.items() if counts.total() >= least)
    ranked = sorted((w for w in common if w[1] == "NOUN"), key=lambda w: -described[w[0]])
    nouns, later = ranked[: most[0]], {w[0]: n for n, w in enumerate(ranked[most[0] :][:FURTHER])}
    others = [
        w for w in common if w[1] == "ADJ" or (w[1] == "VERB" and wordings(w)[0][-3:] == "ing")
    ]
    modifiers = sorted(others, key=lambda word: -forms[word].total())[: most[1]]
    require(
        nouns and modifiers,
        f"no noun and no adjective or verb occur {least} times: lower evidence.min_count",
    )
    number = {word[0]: n for n, word in enumerate(nouns)}
    column = {word: m for m, word in enumerate(modifiers)}
    kept_rows = [each for each in found if each[1] in number]
    keys, row = np.unique([(i, number[n]) for i, n, *_ in kept_rows], axis=0, return_inverse=True)
    counts = np.zeros((len(keys), len(modifiers)), np.uint8)
    for r, (*_, said) in zip(row, kept_rows, strict=True):
        counts[r, [column[word] for word in said if word in column]] += 1
    further = np.zeros((FURTHER, len(modifiers)), np.float32)
    for _, lemma, _, said in found:
        if lemma in later:
            further[later[lemma], [column[word] for word in said if word in column]] += 1
    firsts = np.bincount(row, [each[2] for each in kept_rows]).astype(np.int64)
    times, classes = np.bincount(row), [_class(*word) for word in modifiers]
    verbs = np.bincount(keys[:, 1], counts[:, np.equal(classes, VERB)].sum(1))
    words = Words(
        [wordings(word) for word in nouns],
        [wordings(word) for word in modifiers],
        classes,
        (verbs >= ACTIVE * np.bincount(keys[:, 1], times)).tolist(),
        [(before[w] + 1) / (before[w] + after[w] + 2) for w, _ in modifiers],
        {word: tags[word].most_common(1)[0][0] for word in sorted(tags) if word in known},
    )
    return words, Said(keys[:, 0], keys[:, 1], times, firsts, counts, further)
