"""The beam search that every model uses.

Shapes: B images, W beam width, R live hypotheses, V words, T steps.

Each step keeps an image's W best extensions. An extension that ends the caption leaves the beam.
Captions are ranked by their summed log-probability, with no length penalty.

A *guide* restricts the first words of a caption. With G guides per image, each guide has a beam of
its own, and "image" below means an image under one guide.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from captioning.base.devices import mixed_precision
from captioning.batches.packing import ImageBatch, Layout
from captioning.batches.vocabulary import END, START, UNKNOWN
from captioning.decoding.rules import NO_RULES, Rules
from captioning.models.base import Captioner, State

NEVER = -torch.inf
CHUNK = 64


class Hypothesis(NamedTuple):
    words: list[int]
    log_probability: float
    notes: tuple[str, ...] = ()  # sentences on how it was made and chosen, for `caption --explain`

    def noted(self, *notes: str) -> Self:
        return self._replace(notes=(*self.notes, *notes))


class Beams(NamedTuple):
    """Each image's finished captions, best first."""

    scores: Tensor  # [B, keep]; NEVER where an image has fewer captions
    words: Tensor  # [B, keep, T], padded with END


class Extensions(NamedTuple):
    scores: Tensor  # [B, W]
    rows: Tensor  # [B, W]: the hypothesis that each one extends
    words: Tensor  # [B, W]


class WeightedPrior(NamedTuple):
    """A prior to subtract, so that a caption scores log p(c | x) - λ log p(c) (RAC's equation 16)."""

    model: Captioner  # p(c)
    weight: float  # λ


def ban(logits: Tensor, first: int) -> Tensor:
    """Set the logits of START and UNKNOWN to -inf, in place.

    The `first` rows are at the start of a caption, so END is banned for them too.
    """
    for word in (START, UNKNOWN):
        logits[:, word].fill_(NEVER)
    logits[:first, END].fill_(NEVER)
    return logits


def best_extensions(logits: Tensor, scores: Tensor, layout: Layout, width: int) -> Extensions:
    """Return each image's W best extensions. A word scores its logit plus its hypothesis's score.

    The vocabulary is cut into chunks. The W best words lie in the W chunks with the highest maxima,
    so only those chunks are sorted: a maximum is far cheaper than `topk`.
    """
    rows, words = logits.shape
    whole = words // CHUNK * CHUNK
    peaks = logits[:, :whole].unflatten(1, (whole // CHUNK, CHUNK)).amax(2)
    if whole < words:
        peaks = torch.cat([peaks, logits[:, whole:].amax(1, keepdim=True)], 1)
    grid = layout.spread(peaks + scores[:, None], NEVER).flatten(1)
    peak, chunk = grid.topk(min(width, grid.shape[1]))
    row = layout.spread(torch.arange(rows, device=logits.device)).gather(1, chunk // peaks.shape[1])
    word = (chunk % peaks.shape[1] * CHUNK)[..., None] + torch.arange(CHUNK, device=logits.device)
    found = logits.take(row[..., None] * words + word.clamp(max=words - 1)) + scores[row][..., None]
    found = found.masked_fill_((word >= words) | (peak == NEVER)[..., None], NEVER).flatten(1)
    best, place = found.topk(min(width, found.shape[1]))
    return Extensions(
        best,
        row.gather(1, place // CHUNK),
        word.flatten(1).gather(1, place).clamp(max=words - 1),
    )


class BeamSearch:
    """A beam search over one model. It caches tables of the weights, so rebuild it when they change."""

    groups = 1

    def __init__(
        self,
        model: Captioner,
        prune: bool | None = None,
        prior: WeightedPrior | None = None,
        rules: Rules = NO_RULES,
    ) -> None:
        """With `prune`, hypotheses that cannot win are dropped, and siblings share their parent's work.

        Pruning changes no caption. It has to read the scores on the CPU, so by default it is off on
        a GPU.
        """
        self.model = model.eval()
        self.prune = model.device.type == "cpu" if prune is None else prune
        self.prior, self.rules = prior, rules
        with torch.no_grad(), mixed_precision(model.device):
            self.tables = model.tables()
            self.prior_tables = self.prior.model.eval().tables() if self.prior else None

    def __call__(
        self,
        images: ImageBatch,
        width: int,
        max_words: int,
        keep: int | None = None,
        allowed: Tensor | None = None,
        penalty: Tensor | None = None,
    ) -> list[list[Hypothesis]]:
        """Return each image's `keep` best captions, best first. By default, return the whole beam.

        `allowed` [B, G, L, V] says which words each guide permits at the first L positions. The
        probabilities are renormalized over those words, so a caption loses no score by following a
        guide.
        `penalty` [B, T, V] is subtracted from each word's log-probability at each position.
        """
        keep = min(keep or width, width)
        scores, captions = self.search(images, width, max_words, keep, allowed, penalty)
        return [
            [
                Hypothesis(words[: words.index(END)] if END in words else words, score)
                for score, words in zip(*image, strict=True)
                if score > NEVER
            ]
            for image in zip(scores.tolist(), captions.tolist(), strict=True)
        ]

    @torch.inference_mode()
    def search(
        self,
        images: ImageBatch,
        width: int,
        max_words: int,
        keep: int,
        allowed: Tensor | None = None,
        penalty: Tensor | None = None,
    ) -> Beams:
        """Run the search as `__call__` does, but return tensors that stay on the device."""
        guides = 1 if allowed is None else allowed.shape[1]
        count, device = len(images.regions) * guides, images.regions.device
        with mixed_precision(device):
            memory = self.model.encode(images)
        predictor = self.model.word_predictor
        shares = predictor(images) if predictor else None
        image = torch.arange(count, device=device)
        layout = Layout(image, image, count, 1)
        words, scores = torch.full_like(image, START), torch.zeros(count, device=device)
        said = image.new_empty(count, 0)
        state: State | None = None
        prior_state: State | None = None
        parents = None
        done_scores = scores.new_full((count, keep), NEVER)
        done = image.new_full((count, keep, max_words), END)
        for step in range(max_words):
            image_layout = layout.merged(guides)
            with mixed_precision(device):
                logits, state = self.model.step(
                    self.tables, memory, image_layout, words, state, parents
                )
            if predictor and shares is not None:
                logits = logits + predictor.bias(shares[image_layout.image], said)
            if allowed is not None and step < allowed.shape[2]:
                logits = logits.masked_fill_(~allowed.flatten(0, 1)[layout.image, step], NEVER)
            logits = logits.float().log_softmax(1)
            if self.prior:
                (prior, weight), tables = self.prior, self.prior_tables
                with mixed_precision(device):
                    prior_logits, prior_state = prior.step(
                        tables, None, image_layout, words, prior_state, parents
                    )
                logits.sub_(prior_logits.float().log_softmax(1), alpha=weight)
            if penalty is not None:
                logits.sub_(penalty[image_layout.image, step])
            self.rules.apply(logits, said)
            ban(logits, first=0 if step else count)
            scores, rows, words = best_extensions(logits, scores, layout, width)
            said = torch.cat([said[rows], words[..., None]], 2)

            ended = (words == END) | (step == max_words - 1)
            pool = torch.cat([done_scores, scores.masked_fill(~ended, NEVER)], 1)
            done_scores, order = pool.sort(dim=1, descending=True, stable=True)
            done_scores, order = done_scores[:, :keep], order[:, :keep, None]
            padded = F.pad(said, (0, max_words - step - 1), value=END)
            done = torch.cat([done, padded], 1).gather(1, order.expand_as(done))

            # Without a prior, scores only fall. So a hypothesis that is no better than the worst
            # kept caption can be dropped.
            lost = ended if self.prior else ended | (scores <= done_scores[:, -1:])
            scores = scores.masked_fill(lost, NEVER)
            slots = scores.shape[1]
            if self.prune:
                live = (scores.flatten() > NEVER).nonzero()[:, 0]
                if not len(live):
                    break
            else:
                live = torch.arange(count * slots, device=device)
            layout = Layout(live // slots, live, count, slots)
            scores, rows, words, said = map(layout.collect, (scores, rows, words, said))
            if self.prune:
                rows, parents = rows.unique(return_inverse=True)
            state = tuple(part.index_select(0, rows) for part in state)
            prior_state = prior_state and tuple(part.index_select(0, rows) for part in prior_state)
        return Beams(done_scores, done)
