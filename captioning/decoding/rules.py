"""Two rules that keep a beam search from ending a description early, or repeating itself.

Every word lowers a caption's probability, so a plain beam ends a description after a sentence or
two. Made to go on, it says its likeliest sentence again and again (Melas-Kyriazi et al. 2018).
It imports no torch, since the plan reads these settings.
"""

from typing import TYPE_CHECKING, NamedTuple, Self

from captioning.batches.lengths import Lengths, description_length
from captioning.batches.vocabulary import END

if TYPE_CHECKING:
    from torch import Tensor

NO_REPEAT = 4
# Taken from a word's log-probability. It is finite, so a search that has no other word goes on.
PENALTY = 1000.0


class Rules(NamedTuple):
    min_words: int = 0  # a caption cannot end before it has this many tokens
    no_repeat: int = 0  # no run of this many tokens occurs twice in a caption; 0 allows any

    @classmethod
    def fitted(cls, lengths: Lengths, max_words: int) -> Self:
        """For training captions of these lengths. Short captions need no rule."""
        aim = description_length(lengths, max_words)
        return cls(aim, NO_REPEAT) if aim else cls()

    def apply(self, logits: "Tensor", said: "Tensor") -> None:
        """Penalize, in place, each word [R, V] that would break a rule after the tokens [R, T]."""
        count, run = said.shape[1], self.no_repeat
        if count < self.min_words:
            logits[:, END] -= PENALTY
        if 0 < run <= count:
            earlier = said.unfold(1, run, 1)
            same_start = (earlier[..., :-1] == said[:, None, count - run + 1 :]).all(2)
            logits.scatter_add_(1, earlier[..., -1], same_start.to(logits.dtype) * -PENALTY)


NO_RULES = Rules()
