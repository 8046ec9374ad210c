"""The one beam search. B images, W the beam's width, R live hypotheses, V words, T steps.

Each step keeps an image's W best extensions. Those that end the caption leave the beam, and
captions rank by their summed log-probability, with no length penalty. With G guides for
each image, each has a beam of its own, and "image" below stands for an image under one guide.
"""

from typing import NamedTuple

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


class Beams(NamedTuple):
    """Each image's kept captions, best first."""

    scores: Tensor  # [B, keep]; NEVER where there are too few
    words: Tensor  # [B, keep, T], filled up with END


class Extensions(NamedTuple):
    scores: Tensor  # [B, W]
    rows: Tensor  # [B, W]: the hypothesis that each one extends
    words: Tensor  # [B, W]


class WeightedPrior(NamedTuple):
    """A caption scores log p(c | x) - λ log p(c): RAC's equation 16."""

    model: Captioner  # p(c)
    weight: float  # λ


def ban(logits: Tensor, first: int) -> Tensor:
    """Rule out, in place, what no caption says. The `first` rows begin one, so they cannot end it."""
    for word in (START, UNKNOWN):
        logits[:, word].fill_(NEVER)
    logits[:first, END].fill_(NEVER)
    return logits


def best_extensions(logits: Tensor, scores: Tensor, layout: Layout, width: int) -> Extensions:
    """Each image's W best, where a word scores logit + `scores`.

    The W best words lie within the W chunks of words whose maxima are best, so only those are
    sorted: a maximum is far cheaper than `topk`.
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
    """Holds tables made from the model's weights: make a new one when those change."""

    groups = 1

    def __init__(
        self,
        model: Captioner,
        prune: bool | None = None,
        prior: WeightedPrior | None = None,
        rules: Rules = NO_RULES,
    ) -> None:
        """`prune` drops rows that cannot matter and shares work between siblings.

        It changes no caption. It needs the scores on the host, so it is off on a GPU.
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
        """Each image's `keep` best captions, best first; all of the beam by default.

        `allowed` is [B, G, L, V]: under each guide, the words that may stand at the first L places.
        The model chooses among those, and pays nothing for the others being ruled out.
        `penalty` is [B, T, V], and is taken from each word's log-probability at each place.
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
        """As a call, but the result stays on the device."""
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
        unseen: State | None = None  # the prior's state
        parents = None
        done_scores = scores.new_full((count, keep), NEVER)
        done = image.new_full((count, keep, max_words), END)
        for step in range(max_words):
            reading = layout.merged(guides)
            with mixed_precision(device):
                logits, state = self.model.step(self.tables, memory, reading, words, state, parents)
            if predictor and shares is not None:
                logits = logits + predictor.bias(shares[reading.image], said)
            if allowed is not None and step < allowed.shape[2]:
                logits = logits.masked_fill_(~allowed.flatten(0, 1)[layout.image, step], NEVER)
            logits = logits.float().log_softmax(1)
            if self.prior:
                (prior, weight), tables = self.prior, self.prior_tables
                with mixed_precision(device):
                    usual, unseen = prior.step(tables, None, reading, words, unseen, parents)
                logits.sub_(usual.float().log_softmax(1), alpha=weight)
            if penalty is not None:
                logits.sub_(penalty[reading.image, step])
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

            # With no prior, scores only fall: a row no better than the last kept caption is lost.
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
            unseen = unseen and tuple(part.index_select(0, rows) for part in unseen)
        return Beams(done_scores, done)
