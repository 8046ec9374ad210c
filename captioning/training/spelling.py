"""Convert a model's tokens into the corpus's word numbers, so that CIDEr works with any tokenizer."""

from collections.abc import Iterable

from captioning.batches.corpus import Ragged
from captioning.batches.loader import Loader
from captioning.batches.sentences import STOP
from captioning.batches.vocabulary import END


class Speller:
    def __init__(self, loader: Loader) -> None:
        self.tokenizer = loader.tokenizer
        self.numbers = {word: index for index, word in enumerate(loader.corpus.spellings)}
        # Words that are not in the corpus all get the number `other`, which matches no reference.
        self.other, self.end = len(self.numbers), len(self.numbers) + 1

    def _spell(self, tokens: list[int]) -> list[int]:
        if tokens[-1:] == [END]:
            return [*self._spell(tokens[:-1]), self.end]
        words = (word for word in self.tokenizer.decode(tokens) if word != STOP)
        return [self.numbers.get(word, self.other) for word in words]

    def __call__(self, captions: Iterable[list[int]]) -> Ragged:
        return Ragged.of(map(self._spell, captions))
