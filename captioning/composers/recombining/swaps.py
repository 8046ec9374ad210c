"""New combinations to train on: one colour or creature is swapped in all of an image's captions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices, chunks
from captioning.benchmark.prose.stored import things_in
from captioning.composers.recombining.content import Caption
from captioning.language import lexicon
from captioning.language.stored_parses import Tag, Trees
from captioning.language.tree import NOUNS

CREATURES = 6  # the commonest people stand in for each other, and so do the commonest animals
CROWDS = ("crowd", "family", "somebody", "someone")  # "a man" cannot become these
OTHER_SEX = {"his": "her", "her": "his", "he": "she", "she": "he"}
LEAST_COLOURED = 5  # times, for a noun's colour to be swapped
TRUSTED = 20  # colour words, at which a noun's own taste counts half
LIKENESS, ANY_NOUN = 4, 1e-3  # a power of two nouns' cosine, and the weight of one that is unlike

type Coloured = Iterable[tuple[str, str]]  # colours, each with the lemma of the noun it describes


class Choice(NamedTuple):
    words: list[str]
    weights: NDArray[np.float64]


def coloured_nouns(trees: Trees, corpus: Corpus, images: Indices) -> dict[int, Coloured]:
    """For each of the images, the colours that its captions give to nouns."""
    found: dict[int, list[tuple[str, str]]] = {image: [] for image in images.tolist()}
    for rows in chunks(corpus.captions_of(images).values, 10_000):
        for image, parse in zip(corpus.images[rows].tolist(), trees.parses(rows), strict=True):
            if any(token.text in lexicon.COLOURS for token in parse):
                found[image] += [
                    (word.text, thing.noun.noun)
                    for thing in things_in(parse)
                    for word, _ in thing.bound
                    if word.text in lexicon.COLOURS
                ]
    return dict(found)


def _sort_of(lemma: str) -> str:
    if lemma in lexicon.ANIMALS:
        return "animal"
    return "person" if lemma in lexicon.ANIMATE else "thing"


def _creatures(tags: Mapping[str, Tag]) -> dict[str, Choice]:
    groups = defaultdict(list)
    for word, tag in sorted(tags.items(), key=lambda each: (-each[1].count, each[0])):
        if tag.pos in NOUNS and tag.lemma in lexicon.ANIMATE and tag.lemma not in CROWDS:
            groups[_sort_of(tag.lemma), word != tag.lemma or word == "people"].append(word)
    found: dict[str, Choice] = {}
    for words in (group[:CREATURES] for group in groups.values()):
        counts = np.array([tags[word].count for word in words], float)
        found |= dict.fromkeys(words, Choice(words, np.sqrt(counts)))
    return found


def _tastes(counts: Mapping[str, Counter[str]]) -> dict[str, Choice]:
    """A noun's chance of a colour is borrowed from nouns whose other colours are like its own.

    Its own count can only raise that, so a pair gains nothing by being absent.
    """
    nouns = sorted(noun for noun in counts if counts[noun].total() >= LEAST_COLOURED)
    colours = sorted({colour for noun in nouns for colour in counts[noun]})
    if not nouns:
        return {}
    table = np.array([[counts[noun][colour] for colour in colours] for noun in nouns], float)
    totals, sorts = table.sum(1), np.array(list(map(_sort_of, nouns)))
    kin = ((sorts[:, None] == sorts) + ANY_NOUN) * totals / (totals + TRUSTED)
    np.fill_diagonal(kin, 0)
    tastes = table / (totals[:, None] + TRUSTED)
    for column, own in enumerate(table.T):
        rest = np.delete(table, column, 1)
        rest /= np.linalg.norm(rest, axis=1, keepdims=True).clip(1e-9)
        weights = ((rest @ rest.T) ** LIKENESS + ANY_NOUN) * kin
        borrowed = weights @ (own / totals) / weights.sum(1).clip(1e-12)
        tastes[:, column] = np.maximum(tastes[:, column], borrowed)
    return {noun: Choice(colours, taste) for noun, taste in zip(nouns, tastes, strict=True)}


class Swaps:
    def __init__(
        self, tags: Mapping[str, Tag], captions: Iterable[Caption], coloured: Coloured
    ) -> None:
        """All three are of the training captions."""
        self.tags, self.creatures = tags, _creatures(tags)
        colours = defaultdict[str, Counter[str]](Counter)
        pronouns = defaultdict[str, Counter[str]](Counter)
        for colour, noun in coloured:
            if colour in tags:
                colours[noun][colour] += 1
        for caption in captions:
            if first := next((word for word in caption if word in self.creatures), None):
                pronouns[first].update(word for word in caption if word in ("his", "her"))
        self.tastes = _tastes(colours)
        self.female = {word for word, own in pronouns.items() if own["her"] > own["his"]}

    def _draw(
        self, captions: Sequence[Caption], coloured: Coloured, rng: np.random.Generator
    ) -> tuple[str, str]:
        """A word of the captions and another that they lack, or else the same word twice."""
        words = [word for caption in captions for word in caption]
        colours = [
            (colour, self.tastes[noun])
            for colour, noun in coloured
            if noun in self.tastes and colour in self.tags and colour in words
        ]
        creatures = [(word, self.creatures[word]) for word in words if word in self.creatures]
        kinds = [kind for kind in (colours, creatures) if kind]
        if not kinds:
            return "", ""
        kind = kinds[rng.integers(len(kinds))]
        old, choice = kind[rng.integers(len(kind))]
        weights = choice.weights * [word == old or word not in words for word in choice.words]
        return old, choice.words[rng.choice(len(weights), p=weights / weights.sum())]

    def __call__(
        self, captions: Sequence[Caption], coloured: Coloured, rng: np.random.Generator
    ) -> list[Caption]:
        """`captions` and `coloured` are of one image."""
        old, new = self._draw(captions, coloured, rng)
        changes = {old: new} | (OTHER_SEX if (old in self.female) != (new in self.female) else {})

        def swapped(caption: Caption) -> Caption:
            words = [changes.get(word, word) for word in caption]
            for place, word in enumerate(words[1:]):
                if word == new and words[place] in ("a", "an"):
                    words[place] = "an" if new[0] in "aeiou" else "a"
            return words

        return [swapped(each) if old != new and old in each else each for each in captions]
