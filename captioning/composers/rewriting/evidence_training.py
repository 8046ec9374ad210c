"""Train the evidence model on one split's training images. Shapes are as in `evidence.py`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from captioning.base.errors import at_least, require
from captioning.batches.loader import Indices, Loader, chunks
from captioning.batches.packing import ImageBatch, to_device
from captioning.composers.optimization import BIAS_RATE, mean_region, minimize
from captioning.composers.rewriting.evidence import FOLDS, Evidence, Probe
from captioning.composers.rewriting.inventory import TrainingCounts, count_words
from captioning.language.tree import Parse

CLASSIFIER_IMAGES = 4000  # the most images per fold that the classifiers are trained on
CLASSIFIER_STEPS, CLASSIFIER_ROWS, CLASSIFIER_RATE = 1200, 256, 0.02
MEAN_DECAY = 0.98  # the decay of a running mean at each step


@dataclass(frozen=True)
class EvidenceConfig:
    text: bool = False  # also use the `embed` stage's dual encoder, which makes the system open
    nouns: int = 40
    modifiers: int = 100
    min_count: int = 20
    epochs: int = 4
    batch_size: int = 64
    learning_rate: float = 2e-3
    dropout: float = 0.3

    def __post_init__(self) -> None:
        at_least(1, self, "nouns", "modifiers", "min_count", "epochs", "batch_size")
        require(self.learning_rate > 0, "learning_rate must be above 0")
        require(0 <= self.dropout < 1, f"dropout must be from 0 to below 1, not {self.dropout}")


class EvidenceBatch(NamedTuple):
    images: ImageBatch
    image: Tensor  # each row's index in `images`
    noun: Tensor
    times: Tensor  # [R, 1]: the number of the image's captions that have the noun
    bound: Tensor  # [R, A]: the number of those captions that give the noun each modifier
    subjects: Tensor  # [images, N + 1]: the share of its captions whose subject is each noun


class EvidenceLoader:
    def __init__(
        self, loader: Loader, said: TrainingCounts, nouns: int, device: torch.device
    ) -> None:
        self.loader, self.said, self.nouns, self.device = loader, said, nouns, device

    def __call__(self, images: Indices) -> EvidenceBatch:
        said = self.said
        starts, stops = (np.searchsorted(said.image, images, side) for side in ("left", "right"))
        rows = np.concatenate(list(map(np.arange, starts, stops)))
        place = np.repeat(np.arange(len(images)), stops - starts)
        subjects = np.zeros((len(images), self.nouns + 1), np.float32)
        subjects[place, said.noun[rows]] = said.first[rows]
        subjects /= self.loader.corpus.captions_of(images).lengths[:, None]
        subjects[:, -1] = (1 - subjects.sum(1)).clip(0)
        counts = (said.times[rows, None].astype(np.float32), said.bound[rows].astype(np.float32))
        parts = (
            torch.tensor(a, device=self.device) for a in (place, said.noun[rows], *counts, subjects)
        )
        return EvidenceBatch(to_device(self.loader.images(images), self.device), *parts)

    def counts(self, images: Indices) -> tuple[Tensor, Tensor]:
        """Count the pairs [N, A] and the nouns [N] in these images' captions."""
        rows, said = np.isin(self.said.image, images), self.said
        bound = np.zeros((self.nouns, said.bound.shape[1]), np.float32)
        np.add.at(bound, said.noun[rows], said.bound[rows])
        named = np.bincount(said.noun[rows], said.times[rows], self.nouns).astype(np.float32)
        return torch.tensor(bound, device=self.device), torch.tensor(named, device=self.device)


def _loss(logits: Tensor, bound: Tensor, times: Tensor, weights: Tensor) -> Tensor:
    """Binomial cross-entropy, in which each caption that contains the noun is one trial."""
    each = F.binary_cross_entropy_with_logits(
        logits, (bound / times).clamp(max=1), reduction="none"
    )
    return (each * times * weights).sum() / times.sum()


def _fit_probe(
    evidence: Evidence,
    probe: Probe,
    examples: EvidenceLoader,
    parts: list[Indices],
    shown: Tensor,
    config: EvidenceConfig,
) -> None:
    """Train the probe on the `shown` pairs, with a temporary bias that absorbs each pair's frequency.

    Without the bias, a probe that never sees a black dog would learn that a dog rules out "black".
    """
    share = (evidence.counts + 0.01) / (evidence.named[:, None] + 1)
    bias = share.clamp(max=0.99).logit().requires_grad_()
    met = torch.zeros_like(evidence.named)

    def losses() -> Iterator[Tensor]:
        for rows in map(examples, tqdm(parts, "evidence", mininterval=2, delay=2)):
            regions = evidence.regions(rows.images)
            seen = probe.pooled(regions, rows.images.mask, rows.image, rows.noun)
            with torch.no_grad():  # a running mean, which follows the attention as it learns
                met.mul_(MEAN_DECAY).index_add_(0, rows.noun, torch.ones_like(rows.times[:, 0]))
                step = (seen - probe.usual[rows.noun]) / met[rows.noun, None]
                probe.usual.index_add_(0, rows.noun, step)
            logits = probe(seen, rows.noun, config.dropout) + bias[rows.noun]
            subjects = probe.subjects(F.dropout(regions[:, 0], config.dropout))
            loss = _loss(logits, rows.bound, rows.times, shown[rows.noun])
            yield loss + F.cross_entropy(subjects, rows.subjects)

    rate = config.learning_rate
    weights = [probe.queries, probe.modifiers, probe.subjects.weight]
    minimize(
        [(weights, rate), ([bias, probe.subjects.bias], BIAS_RATE * rate)], len(parts), losses()
    )


@torch.no_grad()
def _out_of_fold(
    evidence: Evidence,
    probe: Probe,
    examples: EvidenceLoader,
    images: Indices,
    others: Indices,
    shown: Tensor,
) -> Iterator[tuple[list[Tensor], list[Tensor]]]:
    """Yield training data for the classifiers and for the subject weights.

    The features come from `images`, which the probe has not seen, and the counts come from
    `others`.
    """
    counts, named = examples.counts(others)
    share = counts / named[:, None].clamp(min=1)
    priors = evidence.priors(share * evidence.named[:, None])
    for rows in map(examples, chunks(images[:CLASSIFIER_IMAGES], 256)):
        regions, noun = evidence.regions(rows.images), rows.noun
        probed = probe(probe.pooled(regions, rows.images.mask, rows.image, noun), noun)
        cosines = evidence.cosines(rows.images.vectors, len(regions))
        features = evidence.features(probed, cosines, rows.image, noun, priors)
        features = torch.where(
            shown[noun, :, None], evidence.with_own_count(features, share[noun]), features
        )
        yield (
            [features, rows.bound, rows.times, evidence.asked[noun]],
            [probe.subjects(regions[:, 0]), cosines[..., -1], rows.subjects],
        )


def _fit_classifiers(evidence: Evidence, found: list[tuple[list[Tensor], list[Tensor]]]) -> None:
    (features, bound, times, asked), (probed, cosines, subjects) = (
        map(torch.cat, zip(*side, strict=True)) for side in zip(*found, strict=True)
    )

    def losses(which: int) -> Iterator[Tensor]:
        for _ in range(CLASSIFIER_STEPS):
            rows, images = (torch.randint(len(x), (CLASSIFIER_ROWS,)) for x in (features, probed))
            loss = _loss(
                evidence.classifier(which, features[rows]), bound[rows], times[rows], asked[rows]
            )
            logits = evidence.subject_logits(which, probed[images], cosines[images])
            yield loss + F.cross_entropy(logits, subjects[images])

    for which, classifier in enumerate(evidence.classifiers):
        torch.manual_seed(0)  # so that a classifier does not depend on which others are trained
        for layer in (classifier[0], classifier[2]):
            assert isinstance(layer, torch.nn.Linear)
            layer.reset_parameters()
        own = [*classifier.parameters(), evidence.subject_weights, evidence.subject_biases]
        minimize([(own, CLASSIFIER_RATE)], CLASSIFIER_STEPS, losses(which))


@torch.no_grad()
def _embed_phrases(evidence: Evidence, texts: Callable[[Sequence[str]], Tensor]) -> None:
    cells = F.pad(evidence.asked, (0, 1), value=True).nonzero()
    last = len(evidence.words.modifiers)
    phrases = [evidence.words.phrase(n, None if m == last else m) for n, m in cells.tolist()]
    evidence.phrases[cells[:, 0], cells[:, 1]] = texts(phrases).to(evidence.phrases.device)


def fit_evidence(
    loader: Loader,
    images: Indices,
    parses: Iterable[tuple[int, Parse]],
    texts: Callable[[Sequence[str]], Tensor] | None,
    classifiers: list[str],
    config: EvidenceConfig,
    seed: int,
    device: torch.device,
) -> Evidence:
    """Train an evidence model. `parses` holds (image, parse) for each training caption.

    `texts` embeds phrases with a dual encoder, and needs the image vectors in `loader.vectors`.
    """
    known, most = set(loader.vocabulary.words), (config.nouns, config.modifiers)
    words, said = count_words(parses, known, most, config.min_count)
    text_width = loader.vectors.shape[1] if texts and loader.vectors is not None else 0
    evidence = Evidence(words, loader.store.width, text_width, classifiers).to(device)
    examples, rng = (
        EvidenceLoader(loader, said, len(words.nouns), device),
        np.random.default_rng(seed),
    )
    images = rng.permutation(np.unique(said.image))
    require(len(images) >= FOLDS, f"fewer than {FOLDS} training images have a common noun")
    evidence.centre[:] = mean_region(loader.store, images)
    evidence.counts, evidence.named = examples.counts(images)
    evidence.further[:] = torch.tensor(said.further)
    if texts:
        _embed_phrases(evidence, texts)
        for rows in map(examples, chunks(images, 256)):
            cosines = evidence.cosines(rows.images.vectors, len(rows.subjects))
            matches = evidence.matches(cosines)[rows.image, rows.noun] * rows.times
            evidence.usual.index_add_(0, rows.noun, matches / evidence.named[rows.noun, None])

    torch.manual_seed(seed)
    pair_fold = torch.randint(FOLDS, evidence.counts.shape).to(device)
    found: list[tuple[list[Tensor], list[Tensor]]] = []
    for fold, probe in enumerate(evidence.probes):
        own, others = images[fold::FOLDS], np.delete(images, slice(fold, None, FOLDS))
        epochs = (chunks(rng.permutation(others), config.batch_size) for _ in range(config.epochs))
        shown = (pair_fold != fold) & evidence.asked
        torch.nn.init.zeros_(probe.subjects.bias)
        _fit_probe(evidence, probe, examples, [p for e in epochs for p in e], shown, config)
        found += _out_of_fold(evidence, probe, examples, own, others, shown)
    _fit_classifiers(evidence, found)
    require(
        all(weight.isfinite().all() for weight in evidence.parameters()),
        "the evidence model's loss is not finite: lower evidence.learning_rate",
    )
    return evidence
