"""Pair precision and unattested pairs: do people say the pairs that a caption says, held out or not?"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from captioning.benchmark.concepts import Concept, spaced, word_set
from captioning.benchmark.matching import Captions, readings
from captioning.evaluation.estimates import Measure, share
from captioning.language.cache import CachedParser
from captioning.language.lexicon import inflections

PRECISION, UNATTESTED = "pair_precision", "unattested_pairs"
SENSE = (
    "Pair precision is the share of a caption's adjective-noun and subject-verb pairs that a reference "
    "of its image says too. Unattested pairs is the share of captions with one that no reference of any "
    "image says."
)

type Said = tuple[str, str, str]  # the lemmas of a noun and its modifier, and ADJ or VERB


def _synonyms(concepts: Iterable[Concept]) -> dict[tuple[str, str], frozenset[str]]:
    """For each listed word and its part of speech, the words that may stand for it.

    Those are the words of its narrowest concepts, and the words whose narrowest concept has it. So
    "man" goes with "guy" and with "person", but not with "woman", though `person` has both.
    """
    listed = [(frozenset(map(spaced, concept.synonyms)), concept.pos) for concept in concepts]
    found: dict[tuple[str, str], set[str]] = defaultdict(set)
    for words, pos in listed:
        narrower = (own for own, kind in listed if kind == pos and own < words)
        for word in words.difference(*narrower):
            found[word, pos] |= words
            for other in words:
                found[other, pos].add(word)
    return {key: frozenset(words) for key, words in found.items()}


class PairJudge:
    """Parses a reference only if it has both words of a pair in question, and stops at a witness."""

    def __init__(
        self, corpus: Iterable[str], concepts: Iterable[Concept], parser: CachedParser
    ) -> None:
        """`corpus` has the references of every image, scored or not."""
        self.corpus, self.parser = corpus, parser
        self._synonyms = _synonyms(concepts)
        self._pairs: dict[str, tuple[Said, ...]] = {}
        self._forms: dict[tuple[str, str], frozenset[str]] = {}
        self._attested: dict[tuple[Said, int], bool] = {}

    @cached_property
    def _index(self) -> tuple[list[str], dict[str, list[int]]]:
        """The corpus, and the rows that have each word. Shuffled, so that a few rows are typical."""
        texts, rows = list(self.corpus), defaultdict(list)
        random.Random(0).shuffle(texts)
        for row, text in enumerate(texts):
            for word in word_set(text):
                rows[word].append(row)
        return texts, rows

    def _alike(self, lemma: str, pos: str) -> frozenset[str]:
        return self._synonyms.get((lemma, pos)) or frozenset([lemma])

    def _spellings(self, lemma: str, pos: str) -> frozenset[str]:
        if (lemma, pos) not in self._forms:
            forms = (form for word in self._alike(lemma, pos) for form in inflections(word, pos))
            self._forms[lemma, pos] = frozenset().union(*map(word_set, forms))
        return self._forms[lemma, pos]

    def _read(self, texts: Iterable[str]) -> None:
        new = dict.fromkeys(text for text in texts if text not in self._pairs)
        for text, reading in readings(new, self.parser):
            # "A puppy dog runs" says one thing, and not two.
            distinct = {
                (self._alike(noun, "NOUN"), self._alike(word, pos), pos): (noun, word, pos)
                for noun, word, pos in sorted(reading.lemma_pairs)
            }
            self._pairs[text] = tuple(distinct.values())

    def _says(self, text: str, pair: Said) -> bool:
        noun, word, pos = pair
        nouns, words = self._alike(noun, "NOUN"), self._alike(word, pos)
        return any(n in nouns and w in words and p == pos for n, w, p in self._pairs[text])

    def _may_say(self, words: set[str], pair: Said) -> bool:
        noun, word, pos = pair
        return not (
            words.isdisjoint(self._spellings(noun, "NOUN"))
            or words.isdisjoint(self._spellings(word, pos))
        )

    def _candidates(self, pair: Said) -> list[int]:
        noun, word, pos = pair
        nouns, words = (
            [self._index[1].get(form, ()) for form in self._spellings(*key)]
            for key in ((noun, "NOUN"), (word, pos))
        )
        return sorted(set().union(*nouns) & set().union(*words))

    def _attest(self, pairs: Collection[Said], witnesses: int) -> None:
        """Read ever larger portions of each pair's candidates, until enough of them say it."""
        lacking = {pair: witnesses for pair in pairs if (pair, witnesses) not in self._attested}
        waiting, portion = {pair: iter(self._candidates(pair)) for pair in lacking}, 2
        while waiting:
            texts = {
                pair: [self._index[0][row] for row in islice(rows, portion)]
                for pair, rows in waiting.items()
            }
            self._read(text for own in texts.values() for text in own)
            for pair, own in texts.items():
                lacking[pair] -= sum(self._says(text, pair) for text in own)
                if lacking[pair] <= 0 or not own:
                    self._attested[pair, witnesses] = lacking[pair] <= 0
                    del waiting[pair]
            portion *= 4

    def __call__(
        self, captions: Sequence[str], references: Captions, in_corpus: bool = False
    ) -> dict[str, Measure]:
        """With `in_corpus` the captions are references themselves, and are no witness for their pairs."""
        self._read(captions)
        candidates = [
            {
                pair: [text for text in truths if self._may_say(words[text], pair)]
                for pair in self._pairs[caption]
            }
            for caption, truths in zip(captions, references, strict=True)
            for words in [{text: word_set(text) for text in truths}]
        ]
        self._read(text for own in candidates for texts in own.values() for text in texts)
        unconfirmed = [
            [pair for pair, texts in own.items() if not any(self._says(t, pair) for t in texts)]
            for own in candidates
        ]
        witnesses = 2 if in_corpus else 1
        self._attest({pair for own in unconfirmed for pair in own}, witnesses)
        odd = [not all(self._attested[pair, witnesses] for pair in own) for own in unconfirmed]
        said, wrong = (np.array(list(map(len, each))) for each in (candidates, unconfirmed))
        return {
            PRECISION: share(said - wrong, said),
            UNATTESTED: share(odd, np.ones(len(odd)), lower_is_better=True),
        }
