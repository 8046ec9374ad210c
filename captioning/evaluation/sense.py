"""Pair precision and unattested pairs: whether people also say the pairs in a system's captions.

Both cover all of a caption's pairs, held out or not.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from captioning.benchmark.concepts import Concept, spaced, word_set
from captioning.benchmark.matching import Captions, parse_sentences
from captioning.benchmark.prose.pairs import WordPair, find_pairs
from captioning.evaluation.measures import Measure, share
from captioning.language.cache import CachedParser
from captioning.language.lexicon import inflections

PRECISION, UNATTESTED = "pair_precision", "unattested_pairs"
SENSE = (
    "Pair precision is the share of a caption's adjective-noun and subject-verb pairs that a reference "
    "of its image says too. Unattested pairs is the share of captions with a pair that no reference of "
    "any image says."
)


def _synonyms(concepts: Iterable[Concept]) -> dict[tuple[str, str], frozenset[str]]:
    """Map each listed word and its part of speech to the words that count as its synonyms.

    These are the words of its narrowest concepts, and the words whose narrowest concept contains
    it. So "man" matches "guy" and "person", but not "woman", although `person` contains both.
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
    """Computes both scores, parsing only the references that contain both words of a pair."""

    def __init__(
        self, corpus: Iterable[str], concepts: Iterable[Concept], parser: CachedParser
    ) -> None:
        """`corpus` has the references of every image, scored or not."""
        self.corpus, self.parser = corpus, parser
        self._synonyms = _synonyms(concepts)
        self._pairs: dict[str, tuple[WordPair, ...]] = {}
        self._forms: dict[tuple[str, str], frozenset[str]] = {}
        self._attested: dict[tuple[WordPair, int], bool] = {}

    @cached_property
    def _index(self) -> tuple[list[str], dict[str, list[int]]]:
        """The shuffled corpus, and the rows that contain each word.

        Shuffling makes the first rows typical.
        """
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
        for text, parses in parse_sentences(new, self.parser):
            # "A puppy dog runs" counts as one pair, not two.
            distinct = {
                (
                    self._alike(pair.noun, "NOUN"),
                    self._alike(pair.modifier, pair.pos),
                    pair.pos,
                ): pair
                for pair in sorted(find_pairs(parses).lemmas)
            }
            self._pairs[text] = tuple(distinct.values())

    def _says(self, text: str, pair: WordPair) -> bool:
        noun, word, pos = pair
        nouns, words = self._alike(noun, "NOUN"), self._alike(word, pos)
        return any(n in nouns and w in words and p == pos for n, w, p in self._pairs[text])

    def _may_say(self, words: set[str], pair: WordPair) -> bool:
        noun, word, pos = pair
        return not (
            words.isdisjoint(self._spellings(noun, "NOUN"))
            or words.isdisjoint(self._spellings(word, pos))
        )

    def _candidates(self, pair: WordPair) -> list[int]:
        noun, word, pos = pair
        nouns, words = (
            [self._index[1].get(form, ()) for form in self._spellings(*key)]
            for key in ((noun, "NOUN"), (word, pos))
        )
        return sorted(set().union(*nouns) & set().union(*words))

    def _attest(self, pairs: Collection[WordPair], required: int) -> None:
        """Search the corpus in growing batches, until `required` references say each pair."""
        lacking = {pair: required for pair in pairs if (pair, required) not in self._attested}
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
                    self._attested[pair, required] = lacking[pair] <= 0
                    del waiting[pair]
            portion *= 4

    def __call__(
        self, captions: Sequence[str], references: Captions, in_corpus: bool = False
    ) -> dict[str, Measure]:
        """Set `in_corpus` if the captions are references, so that none attests its own pairs."""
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
        required = 2 if in_corpus else 1
        self._attest({pair for own in unconfirmed for pair in own}, required)
        odd = [not all(self._attested[pair, required] for pair in own) for own in unconfirmed]
        said, wrong = (np.array(list(map(len, each))) for each in (candidates, unconfirmed))
        return {
            PRECISION: share(said - wrong, said),
            UNATTESTED: share(odd, np.ones(len(odd)), lower_is_better=True),
        }
