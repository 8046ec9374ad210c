"""Generate captions a word at a time, without a beam."""

from collections.abc import Callable

import torch
from torch import Tensor

from captioning.batches.packing import Layout
from captioning.batches.vocabulary import END, START
from captioning.decoding.beam import ban
from captioning.models.base import Captioner, State
from captioning.models.recurrence import draw

# Chooses the next words [R], given the logits [R, V], the rows' indices [R], and their words so
# far [R, T].
type Pick = Callable[[Tensor, Tensor, Tensor], Tensor]


@torch.no_grad()
def generate[MemoryT, TablesT](
    model: Captioner[MemoryT, TablesT],
    tables: TablesT,
    memory: MemoryT,
    layout: Layout,
    pick: Pick,
    max_words: int,
    shares: Tensor | None,
) -> list[list[int]]:
    """Return a caption for each row, including its end token if it reached one.

    `shares` is the output of the model's word predictor for each image, if the model has one.
    """
    live, state = torch.arange(len(layout.image), device=layout.image.device), None
    words, said = torch.full_like(live, START), live.new_full((len(live), max_words), END)
    for step in range(max_words):
        new: State
        logits, new = model.step(tables, memory, layout[live], words, state, None)
        if model.word_predictor and shares is not None:
            logits = logits + model.word_predictor.bias(shares[layout.image[live]], said[live])
        words = pick(ban(logits, first=len(logits) * (step == 0)), live, said[live, :step])
        said[live, step], state = words, new
        if words.is_cpu:  # on a GPU, dropping finished rows would force a synchronization
            going = (words != END).nonzero()[:, 0]
            if not len(going):
                break
            live, words, state = live[going], words[going], tuple(part[going] for part in new)
    return [row[: row.index(END) + 1] if END in row else row for row in said.tolist()]


@torch.no_grad()
def sample[MemoryT, TablesT](
    model: Captioner[MemoryT, TablesT],
    memory: MemoryT,
    layout: Layout,
    greedy: Tensor,
    max_words: int,
    shares: Tensor | None = None,
) -> list[list[int]]:
    """Sample for self-critical training. Rows where `greedy` is true take the likeliest words."""

    def pick(logits: Tensor, rows: Tensor, _: Tensor) -> Tensor:
        return torch.where(greedy[rows], logits.argmax(1), draw(logits))

    return generate(model, model.tables(), memory, layout, pick, max_words, shares)
