"""Groups of pairs that a data set can afford to hold out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from captioning.base.errors import at_least, require, some
from captioning.benchmark.concepts import Concept, Pair
from captioning.benchmark.matching import parse_sentences, word_set
from captioning.benchmark.prose.reading import Reading
from captioning.benchmark.splitting import hold_out, without_leaks
from captioning.datasets.dataset import Example, picture_numbers
from captioning.language import lexicon
from captioning.language.cache import CachedParser
from captioning.language.tree import Parse, children

MOST_HELD_OUT = 0.3  # of the training images, by one group
LEAST_KEPT = 0.25  # of the training images of each concept
MOST_USES = 2  # of one concept in a group
# These say nothing that a picture shows.
EMPTY = frozenset(
    "be do get have make take appear seem other several many few same different various own more "
    "next front top side middle background foreground group couple lot one something someone".split()
)

type Parsed = Sequence[Sequence[Parse]]  # for each image, the sentences of its captions


@dataclass(frozen=True)
class Wanted:
    groups: int = 1
    size: int = 6
    min_test: int = 20
    min_apart: int = 50

    def __post_init__(self) -> None:
        at_least(1, self, "groups", "size", "min_apart")
        at_least(2, self, "min_test")


@dataclass(frozen=True)
class Proposed:
    pair: Pair
    val: int
    test: int
    apart: dict[str, int]  # for both concepts, the images left in training that have it


@dataclass(frozen=True)
class Group:
    pairs: list[Proposed]
    train: int
    val: int
    test: int


def new_concepts(images: Parsed, known: Iterable[Concept], least: int) -> list[Concept]:
    """A concept, with no synonym, for each word in `least` images that no known one covers."""
    concepts = list(known)
    covered = {(form, concept.pos) for concept in concepts for form in concept.forms}
    names = {concept.name for concept in concepts} | EMPTY
    counts: Counter[tuple[str, str]] = Counter()
    objects: Counter[str] = Counter()  # a verb's uses with an object, less those without
    for parses in images:
        counts.update({(token.lemma, token.pos) for parse in parses for token in parse})
        for parse in parses:
            for index, token in enumerate(parse):
                if token.pos == "VERB":
                    objects[token.lemma] += 1 if children(parse, index, "obj") else -1
    found = []
    for (word, pos), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        size = "size" if word in lexicon.SIZES else "quality"
        category = {
            "NOUN": "animate" if word in lexicon.ANIMATE else "inanimate",
            "ADJ": "colour" if word in lexicon.COLOURS else size,
            "VERB": "transitive" if objects[word] > 0 else "intransitive",
        }.get(pos)
        usable = word.isalpha() and word not in names and (word, pos) not in covered
        if category and usable and count >= least:
            names.add(word)  # a name has one category: its most frequent
            found.append(Concept(word, category, frozenset([word])))
    return found


class Occurrences:
    """The images of every concept and of every pair, from one pass over the captions."""

    def __init__(
        self,
        images: Sequence[Sequence[str]],
        parses: Mapping[str, Sequence[Parse]],
        concepts: Iterable[Concept],
    ) -> None:
        by_form = defaultdict(list)
        for concept in concepts:
            for form in concept.forms:
                by_form[form].append(concept)
        self.alone: dict[Concept, set[int]] = defaultdict(set)
        self._captions: dict[Concept, set[tuple[int, int]]] = defaultdict(set)
        together = defaultdict(set)
        for image, texts in enumerate(images):
            for place, text in enumerate(texts):
                for concept in (c for word in word_set(text) for c in by_form.get(word, ())):
                    self._captions[concept].add((image, place))
                reading = Reading.of(parses[text])
                for word, pos in reading.words:
                    for concept in by_form.get(word, ()):
                        if concept.pos in ("NOUN", pos):
                            self.alone[concept].add(image)
                for name, word, pos in reading.pairs:
                    for noun, other in product(by_form.get(name, ()), by_form.get(word, ())):
                        if (noun.pos, other.pos) == ("NOUN", pos):
                            together[noun, other].add(image)
        self.saying: dict[Pair, set[int]] = {}
        for (noun, other), found in together.items():
            first, second = (other, noun) if other.pos == "ADJ" else (noun, other)
            self.saying[Pair(f"{first.name}_{second.name}", noun, other)] = found

    def with_both_words(self, pair: Pair) -> set[int]:
        return {image for image, _ in self._captions[pair.noun] & self._captions[pair.other]}


@dataclass(frozen=True)
class _Chooser:
    alone: Mapping[Concept, Set[int]]
    together: Mapping[Pair, Set[int]]
    with_words: Mapping[Pair, Set[int]]
    pool: Set[int]
    pictures: NDArray[np.int64]
    source: NDArray[np.str_]
    wanted: Wanted

    def group(self, pairs: Sequence[Pair]) -> Group:
        def mask(images: Mapping[Pair, Set[int]]) -> NDArray[np.bool_]:
            found = np.zeros(len(self.source), bool)
            found[[image for pair in pairs for image in images[pair]]] = True
            return found

        parts = without_leaks(
            hold_out(mask(self.together), self.source),
            mask(self.with_words),
            self.pictures,
            np.flatnonzero(self.source != "train"),
        )
        train, val, test = (set(part.tolist()) for part in parts)
        proposed = [
            Proposed(
                pair,
                len(self.together[pair] & val),
                len(self.together[pair] & test),
                {part.name: len(self.alone[part] & train) for part in (pair.noun, pair.other)},
            )
            for pair in pairs
        ]
        return Group(proposed, len(train), len(val), len(test))

    def fits(self, pairs: Sequence[Pair]) -> bool:
        uses = Counter(part for pair in pairs for part in (pair.noun, pair.other))
        if max(uses.values()) > MOST_USES:
            return False
        group = self.group(pairs)
        apart = {name: count for found in group.pairs for name, count in found.apart.items()}
        return len(self.pool) - group.train <= MOST_HELD_OUT * len(self.pool) and all(
            apart[part.name]
            >= max(self.wanted.min_apart, LEAST_KEPT * len(self.alone[part] & self.pool))
            for part in uses
        )

    def choose(self, waiting: list[Pair]) -> list[Pair]:
        """Take pairs out of `waiting`, adjectives and verbs in turn for as long as both last."""
        chosen: list[Pair] = []
        while len(chosen) < self.wanted.size:
            turn = ("ADJ", "VERB")[len(chosen) % 2]
            # No pair takes so much of the allowance that the rest of the group cannot follow.
            share = 1.5 * MOST_HELD_OUT * len(self.pool) / self.wanted.size
            order = sorted(
                waiting,
                key=lambda p: (len(self.with_words[p] & self.pool) > share, p.other.pos != turn),
            )
            pair = next((pair for pair in order if self.fits([*chosen, pair])), None)
            if pair is None:
                break
            chosen.append(pair)
            waiting.remove(pair)
        return chosen


def propose(
    examples: Sequence[Example], parser: CachedParser, known: Sequence[Concept], wanted: Wanted
) -> list[Group]:
    """Known concepts go first, since they have synonyms."""
    images = [example.captions for example in examples]
    pool = {image for image, example in enumerate(examples) if example.source == "train"}
    parses = dict(parse_sentences(dict.fromkeys(t for texts in images for t in texts), parser))
    sentences = [[parse for text in texts for parse in parses[text]] for texts in images]
    found = Occurrences(images, parses, [*known, *new_concepts(sentences, known, wanted.min_apart)])
    together = found.saying
    tests = {pair: len(saying - pool) for pair, saying in together.items()}
    waiting = sorted(
        (p for p in together if tests[p] >= wanted.min_test and len(together[p]) - tests[p] >= 2),
        key=lambda p: (p.noun not in known or p.other not in known, -tests[p], p.name),
    )
    with_words = {pair: found.with_both_words(pair) for pair in waiting}
    pictures, source = picture_numbers(examples), np.array([e.source for e in examples])
    chooser = _Chooser(found.alone, together, with_words, pool, pictures, source, wanted)
    chosen = [chooser.choose(waiting) for _ in range(wanted.groups)]
    best = sorted(tests, key=lambda pair: (-tests[pair], pair.name))[:3]
    require(
        chosen[0],
        f"no pair has {wanted.min_test} test images and leaves both its concepts in "
        f"{wanted.min_apart} training images (and {LEAST_KEPT:.0%} of theirs, with at most "
        f"{MOST_HELD_OUT:.0%} of all held out): lower --min-test or --min-apart. Of the "
        f"{len(images) - len(pool):,} images outside training, the most frequent pairs have: "
        f"{some(f'{pair.name} {tests[pair]}' for pair in best) or 'none'}",
    )
    return [chooser.group(pairs) for pairs in chosen if pairs]
