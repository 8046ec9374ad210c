"""Captions drawn from a model, for self-critical training."""

import torch
from torch import Tensor

from captioning.batches.packing import Layout
from captioning.batches.vocabulary import END, START
from captioning.decoding.beam import ban
from captioning.models.base import Captioner, State
from captioning.models.recurrence import draw


@torch.no_grad()
def sample[Memory, Tables](
    model: Captioner[Memory, Tables],
    memory: Memory,
    layout: Layout,
    greedy: Tensor,
    max_words: int,
    shares: Tensor | None = None,
) -> list[list[int]]:
    """A caption for each row, with its end token if it reached one. `greedy` rows take the best word.

    `shares` are what the model's word predictor expects of each image, if it has one.
    """
    tables, state = model.tables(), None
    live = torch.arange(len(greedy), device=greedy.device)
    words, said = torch.full_like(live, START), live.new_full((len(live), max_words), END)
    for step in range(max_words):
        new: State
        logits, new = model.step(tables, memory, layout[live], words, state, None)
        if model.word_predictor and shares is not None:
            logits = logits + model.word_predictor.bias(shares[layout.image[live]], said[live])
        ban(logits, first=len(logits) * (step == 0))
        words = torch.where(greedy[live], logits.argmax(1), draw(logits))
        said[live, step], state = words, new
        if words.is_cpu:  # a GPU would wait for the host to see which rows have ended
            going = (words != END).nonzero()[:, 0]
            if not len(going):
                break
            live, words, state = live[going], words[going], tuple(part[going] for part in new)
    return [row[: row.index(END) + 1] if END in row else row for row in said.tolist()]
