"""The nouns and modifiers that the rewriting composer can use, counted in the training captions."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import require
from captioning.composers.labels import COMMON_FORM, Lemma, modifiers_of, nouns_in
from captioning.language import lexicon
from captioning.language.tree import NOUNS, Parse

CLASSES = ("verb", "size", "other", "colour")  # adjectives in the order in which they are said
VERB, SIZE, OTHER, COLOUR = range(len(CLASSES))
CLOTHING = ("wear", "dress")  # these describe the subject, and must not compete with its action
FURTHER = 300  # the number of extra nouns that are counted only to estimate the modifiers' priors
ACTIVE = 0.3  # a noun is given verbs only if this share of its mentions have a verb


@dataclass(frozen=True)
class RewritingInventory:
    nouns: list[list[str]]  # each noun's inflected forms, starting with the lemma if it occurs
    modifiers: list[list[str]]  # each modifier's forms; a verb starts with its -ing form
    classes: list[int]
    active: list[bool]  # whether each noun may be given a verb
    leads: list[float]  # for each modifier, how often it stands before "and" rather than after
    tags: dict[str, str]  # each word's usual part of speech, for reading a draft

    def phrase(self, noun: int, modifier: int | None = None) -> str:
        """Return the text that a dual encoder compares with the picture, such as "a black dog"."""
        said = self.nouns[noun][:1]
        if modifier is not None:
            said.insert(self.classes[modifier] == VERB, self.modifiers[modifier][0])
        return " ".join([lexicon.indefinite_article(said[0]), *said])


@dataclass(frozen=True)
class TrainingCounts:
    """Counts of captions. There are R rows, one for each image and noun, sorted by image."""

    image: NDArray[np.int64]  # [R]
    noun: NDArray[np.int64]  # [R]
    times: NDArray[np.int64]  # [R]: the captions that have the noun
    first: NDArray[np.int64]  # the captions whose subject is the noun
    bound: NDArray[np.uint8]  # the captions that pair the noun with the modifier
    further: NDArray[np.float32]  # pair counts of further nouns, over all images


def _class(lemma: str, pos: str) -> int:
    fits = [pos == "VERB", lemma in lexicon.SIZES, lemma not in lexicon.COLOURS, True]
    return fits.index(True)


def count_words(
    parses: Iterable[tuple[int, Parse]], known: Container[str], most: tuple[int, int], least: int
) -> tuple[RewritingInventory, TrainingCounts]:
    """Build the inventory and its counts from (image, parse) for each training caption.

    `most` limits the number of nouns and of modifiers. A word must occur at least `least` times.
    """
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    forms: dict[Lemma, Counter[str]] = defaultdict(Counter)
    before, after, described = Counter[str](), Counter[str](), Counter[str]()
    found: list[tuple[int, str, bool, set[Lemma]]] = []
    for image, parse in parses:
        for place, token in enumerate(parse):
            tags[token.text]["NOUN" if token.pos in NOUNS else token.pos] += 1
            if token.text == "and" and 0 < place < len(parse) - 1:
                before[parse[place - 1].text] += 1
                after[parse[place + 1].text] += 1
        own: dict[str, set[Lemma]] = defaultdict(set)
        mentions = nouns_in(parse)
        for mention in mentions:
            lemma = mention.lemma
            kept = [(word, form) for word, form in modifiers_of(mention) if word[0] not in CLOTHING]
            for word, form in (((lemma, "NOUN"), mention.text), *kept):
                if form in known:
                    forms[word][form] += 1
            own[lemma].update(word for word, _ in kept)
            described[lemma] += bool(kept)
        subjects = [mention.lemma for mention in mentions if mention.is_subject]
        found += [(image, lemma, lemma in subjects, said) for lemma, said in own.items()]

    def wordings(word: Lemma) -> list[str]:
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
        f"a noun, and an adjective or a verb, must each occur {least} times: "
        "lower evidence.min_count",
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
    words = RewritingInventory(
        [wordings(word) for word in nouns],
        [wordings(word) for word in modifiers],
        classes,
        (verbs >= ACTIVE * np.bincount(keys[:, 1], times)).tolist(),
        [(before[w] + 1) / (before[w] + after[w] + 2) for w, _ in modifiers],
        {word: tags[word].most_common(1)[0][0] for word in sorted(tags) if word in known},
    )
    return words, TrainingCounts(keys[:, 0], keys[:, 1], times, firsts, counts, further)
