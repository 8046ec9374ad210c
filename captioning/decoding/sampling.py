"""Sample captions from a model, for self-critical training."""

import torch
from torch import Tensor

from captioning.batches.packing import Layout
from captioning.batches.vocabulary import END, START
from captioning.decoding.beam import ban
from captioning.models.base import Captioner, State
from captioning.models.recurrence import draw


@torch.no_grad()
def sample[MemoryT, TablesT](
    model: Captioner[MemoryT, TablesT],
    memory: MemoryT,
    layout: Layout,
    greedy: Tensor,
    max_words: int,
    shares: Tensor | None = None,
) -> list[list[int]]:
    """Return a caption for each row, including its end token if it reached one.

    Rows where `greedy` is true take the likeliest word at each step, and the others sample.
    `shares` is the output of the model's word predictor for each image, if the model has one.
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
        if words.is_cpu:  # on a GPU, dropping finished rows would force a synchronization
            going = (words != END).nonzero()[:, 0]
            if not len(going):
                break
            live, words, state = live[going], words[going], tuple(part[going] for part in new)
    return [row[: row.index(END) + 1] if END in row else row for row in said.tolist()]
