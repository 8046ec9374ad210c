"""Make new pairs to train on, by replacing one colour, person or animal in all of an image's captions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices, chunks
from captioning.composers.labels import nouns_in
from captioning.composers.recombining.content_words import Caption
from captioning.language import lexicon
from captioning.language.stored_parses import Tag, Trees
from captioning.language.tree import NOUNS

CREATURES = 6  # how many of the commonest people, and of the commonest animals, replace each other
CROWDS = ("crowd", "family", "somebody", "someone")  # "a man" cannot become these
OTHER_SEX = {"his": "her", "her": "his", "he": "she", "she": "he"}
LEAST_COLOURED = 5  # a noun's colour is swapped only if the noun has a colour this many times
TRUSTED = 20  # the number of colour words at which a noun's own frequencies get half weight
# When weighting other nouns by similarity: the exponent of their cosine, and the least weight.
SIMILARITY_POWER, ANY_NOUN = 4, 1e-3

type Coloured = Iterable[tuple[str, str]]  # colours, each with the lemma of the noun it describes


class Replacements(NamedTuple):
    """The words that may replace a word, with their sampling weights."""

    words: list[str]
    weights: NDArray[np.float64]


def coloured_nouns(trees: Trees, corpus: Corpus, images: Indices) -> dict[int, Coloured]:
    """For each image, list the (colour, noun) pairs in its captions."""
    found: dict[int, list[tuple[str, str]]] = {image: [] for image in images.tolist()}
    for rows in chunks(corpus.captions_of(images).values, 10_000):
        for image, parse in zip(corpus.images[rows].tolist(), trees.parses(rows), strict=True):
            if any(token.text in lexicon.COLOURS for token in parse):
                found[image] += [
                    (word.text, mention.lemma)
                    for mention in nouns_in(parse)
                    for word in mention.modifiers
                    if word.text in lexicon.COLOURS
                ]
    return dict(found)


def _noun_kind(lemma: str) -> str:
    if lemma in lexicon.COMMON_ANIMALS:
        return "animal"
    return "person" if lemma in lexicon.ANIMATE else "thing"


def _creatures(tags: Mapping[str, Tag]) -> dict[str, Replacements]:
    """Map each common word for a person or an animal to the words that may replace it."""
    groups = defaultdict(list)
    for word, tag in sorted(tags.items(), key=lambda each: (-each[1].count, each[0])):
        if tag.pos in NOUNS and tag.lemma in lexicon.ANIMATE and tag.lemma not in CROWDS:
            groups[_noun_kind(tag.lemma), word != tag.lemma or word == "people"].append(word)
    found: dict[str, Replacements] = {}
    for words in (group[:CREATURES] for group in groups.values()):
        counts = np.array([tags[word].count for word in words], float)
        found |= dict.fromkeys(words, Replacements(words, np.sqrt(counts)))
    return found


def _colour_chances(counts: Mapping[str, Counter[str]]) -> dict[str, Replacements]:
    """Estimate each noun's probability of each colour from nouns whose other colours are similar.

    The noun's own count can only raise the estimate, so being held out gives a pair no advantage.
    """
    nouns = sorted(noun for noun in counts if counts[noun].total() >= LEAST_COLOURED)
    colours = sorted({colour for noun in nouns for colour in counts[noun]})
    if not nouns:
        return {}
    table = np.array([[counts[noun][colour] for colour in colours] for noun in nouns], float)
    totals, sorts = table.sum(1), np.array(list(map(_noun_kind, nouns)))
    kin = ((sorts[:, None] == sorts) + ANY_NOUN) * totals / (totals + TRUSTED)
    np.fill_diagonal(kin, 0)
    frequencies = table / (totals[:, None] + TRUSTED)
    for column, own in enumerate(table.T):
        rest = np.delete(table, column, 1)
        rest /= np.linalg.norm(rest, axis=1, keepdims=True).clip(1e-9)
        weights = ((rest @ rest.T) ** SIMILARITY_POWER + ANY_NOUN) * kin
        borrowed = weights @ (own / totals) / weights.sum(1).clip(1e-12)
        frequencies[:, column] = np.maximum(frequencies[:, column], borrowed)
    return {noun: Replacements(colours, row) for noun, row in zip(nouns, frequencies, strict=True)}


class Swaps:
    def __init__(
        self, tags: Mapping[str, Tag], captions: Iterable[Caption], coloured: Coloured
    ) -> None:
        """All arguments must come from the training captions."""
        self.tags, self.creatures = tags, _creatures(tags)
        colours = defaultdict[str, Counter[str]](Counter)
        pronouns = defaultdict[str, Counter[str]](Counter)
        for colour, noun in coloured:
            if colour in tags:
                colours[noun][colour] += 1
        for caption in captions:
            if first := next((word for word in caption if word in self.creatures), None):
                pronouns[first].update(word for word in caption if word in ("his", "her"))
        self.colour_chances = _colour_chances(colours)
        self.female = {word for word, own in pronouns.items() if own["her"] > own["his"]}

    def _draw(
        self, captions: Sequence[Caption], coloured: Coloured, rng: np.random.Generator
    ) -> tuple[str, str]:
        """Draw a word of the captions and its replacement. Equal words mean that nothing is swapped."""
        words = [word for caption in captions for word in caption]
        colours = [
            (colour, self.colour_chances[noun])
            for colour, noun in coloured
            if noun in self.colour_chances and colour in self.tags and colour in words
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
        """Apply one swap to the captions of one image. `coloured` holds that image's colour pairs."""
        old, new = self._draw(captions, coloured, rng)
        changes = {old: new} | (OTHER_SEX if (old in self.female) != (new in self.female) else {})

        def swapped(caption: Caption) -> Caption:
            words = [changes.get(word, word) for word in caption]
            for place, word in enumerate(words[1:]):
                if word == new and words[place] in ("a", "an"):
                    words[place] = lexicon.indefinite_article(new)
            return words

        return [swapped(each) if old != new and old in each else each for each in captions]
