"""Two rules that keep a beam search from ending a description early, or repeating itself.

Every word lowers a caption's probability, so a plain beam search ends a long description after a
sentence or two. If it is forced to go on, it repeats its likeliest sentence (Melas-Kyriazi et al.
2018). This module does not import torch, since the plan reads these settings.
"""

from typing import TYPE_CHECKING, NamedTuple, Self

from captioning.batches.lengths import Lengths, description_length
from captioning.batches.vocabulary import END

if TYPE_CHECKING:
    from torch import Tensor

NO_REPEAT = 4
# Subtracted from the log-probability of a word that breaks a rule. It is finite, so that the search
# can go on when every word breaks one.
PENALTY = 1000.0


class Rules(NamedTuple):
    min_words: int = 0  # a caption cannot end before it has this many tokens
    no_repeat: int = 0  # no n-gram of this length may occur twice; 0 turns the rule off

    @classmethod
    def fitted(cls, lengths: Lengths, max_words: int) -> Self:
        """Return the rules that suit training captions of these lengths. Short captions get none."""
        aim = description_length(lengths, max_words)
        return cls(aim, NO_REPEAT) if aim else cls()

    def apply(self, logits: "Tensor", said: "Tensor") -> None:
        """Lower, in place, the `logits` [R, V] of words that would break a rule after `said` [R, T]."""
        count, run = said.shape[1], self.no_repeat
        if count < self.min_words:
            logits[:, END] -= PENALTY
        if 0 < run <= count:
            earlier = said.unfold(1, run, 1)
            same_start = (earlier[..., :-1] == said[:, None, count - run + 1 :]).all(2)
            logits.scatter_add_(1, earlier[..., -1], same_start.to(logits.dtype) * -PENALTY)


NO_RULES = Rules()
