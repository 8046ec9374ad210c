"""The evidence model: the probability that a caption naming a noun gives it an adjective or a verb.

Shapes: R rows (an image with a noun), M regions, N nouns, A modifiers, K folds, F features.

No stored weight is specific to a pair. A linear probe detects each modifier in the noun's regions,
and a dual encoder compares the picture with the phrase. One small classifier, shared by all pairs,
combines these features. It is trained on pairs and images that the probe was not trained on.
"""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captioning.batches.packing import ImageBatch
from captioning.composers.rewriting.inventory import CLASSES, FURTHER, VERB, RewritingInventory
from captioning.store.weights import read_weights, write_weights

FOLDS = 3
FEATURES = {"probes": slice(0, 2), "text": slice(2, 8)}  # positions among the F features
# The position of the two features for the pair's own count; the priors and the class follow.
OWN_COUNT = 8
FEATURE_COUNT, HIDDEN = 13 + len(CLASSES), 32
OWN_COUNT_WEIGHT = 0.5  # how much of the logit's gain from the pair's own count is kept
# When weighting other nouns by similarity: the exponent of their cosine, and the least weight.
SIMILARITY_POWER, ANY_NOUN = 8, 1e-3
TRUSTED = 20  # a noun that has this many modifiers of a class gets half weight in the priors
COSINE_SCALE = 100  # brings a dual encoder's cosines to the scale of logits
RARE = 1e-3  # added to a share before its logarithm


class Probe(nn.Module):
    """A linear classifier of modifiers, on the regions that a noun attends to. It also scores subjects."""

    usual: Tensor  # the mean of `pooled` over each noun's images

    def __init__(self, nouns: int, modifiers: int, width: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.zeros(nouns, width))
        self.modifiers = nn.Parameter(torch.zeros(modifiers, 2 * width))
        self.subjects = nn.Linear(width, nouns + 1)  # the last is any other noun
        nn.init.zeros_(self.subjects.weight)
        self.register_buffer("usual", torch.zeros(nouns, 2 * width))

    def pooled(self, regions: Tensor, mask: Tensor | None, image: Tensor, noun: Tensor) -> Tensor:
        """Return [R, 2 width]: the first region (a grid's whole image) and the noun's attended regions."""
        logits = regions @ self.queries.T
        if mask is not None:
            logits = logits.masked_fill(~mask[..., None], -torch.inf)
        attended = logits.softmax(1).mT @ regions
        return torch.cat([regions[image, 0], attended[image, noun]], 1)

    def forward(self, seen: Tensor, noun: Tensor, dropout: float = 0) -> Tensor:
        """Return logits [R, A]. Subtracting the noun's mean stops a modifier from standing for a noun."""
        return F.dropout(seen - self.usual[noun], dropout) @ self.modifiers.T


class Evidence(nn.Module):
    centre: Tensor  # [width]: the training regions' mean
    counts: Tensor  # how often the training captions have each pair
    further: Tensor  # the same counts for nouns that are never edited
    named: Tensor  # [N]: the captions that have each noun
    phrases: Tensor  # text vectors of each pair, then of the noun
    usual: Tensor  # [N, A]: the mean of `matches` over each noun's training images
    classes: Tensor  # [A, classes], one-hot
    asked: Tensor  # false for the verbs of a noun that seldom has a verb

    def __init__(
        self, words: RewritingInventory, width: int, text_width: int, classifiers: list[str]
    ) -> None:
        """Each of the `classifiers` is named by the features left out of it, joined by spaces."""
        super().__init__()
        self.words, self.classifier_names = words, classifiers
        nouns, modifiers = len(words.nouns), len(words.modifiers)
        self.probes = [Probe(nouns, modifiers, width) for _ in range(FOLDS)]
        self.classifiers = [
            nn.Sequential(nn.Linear(FEATURE_COUNT, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, 1))
            for _ in classifiers
        ]
        self.parts = nn.ModuleList([*self.probes, *self.classifiers])
        self.subject_weights = nn.Parameter(torch.tensor([[1.0, 0.0]] * len(classifiers)))
        self.subject_biases = nn.Parameter(torch.zeros(len(classifiers), nouns + 1))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("counts", torch.zeros(nouns, modifiers))
        self.register_buffer("further", torch.zeros(FURTHER, modifiers))
        self.register_buffer("named", torch.zeros(nouns))
        self.register_buffer("phrases", torch.zeros(nouns, modifiers + 1, text_width))
        self.register_buffer("usual", torch.zeros(nouns, modifiers))
        classes = F.one_hot(torch.tensor(words.classes), len(CLASSES)).float()
        self.register_buffer("classes", classes, False)
        self.register_buffer(
            "asked", torch.tensor(words.active)[:, None] | (classes[:, VERB] == 0), False
        )

    def regions(self, images: ImageBatch) -> Tensor:
        return F.layer_norm(images.regions.float(), self.centre.shape) - self.centre

    def cosines(self, vectors: Tensor | None, images: int) -> Tensor:
        """Return scaled image-phrase cosines [images, N, A + 1], or zeros without a dual encoder."""
        if vectors is None or not self.phrases.shape[2]:
            return self.counts.new_zeros(images, *self.phrases.shape[:2])
        return COSINE_SCALE * (vectors @ self.phrases.flatten(0, 1).T).view(
            -1, *self.phrases.shape[:2]
        )

    def matches(self, cosines: Tensor) -> Tensor:
        """Return how much better each pair's phrase fits an image than its noun does: [images, N, A]."""
        return (cosines[..., :-1] - cosines[..., -1:]) * self.asked

    def _log_softmax_by_class(self, scores: Tensor, prior: Tensor) -> Tensor:
        """Return the log-softmax of the modifiers' scores within each class."""
        spread = (scores + prior)[..., None].masked_fill(self.classes == 0, -1e4)
        return (scores + prior - spread.logsumexp(1) @ self.classes.T).clamp(min=-12)

    def priors(self, counts: Tensor) -> Tensor:
        """Return three log frequencies [3, N, A]. None of them uses the pair's own count.

        The first is the modifier's share of its class among similar nouns. The second is its
        frequency with all other nouns. The third is how often this noun has any other modifier of
        the class.
        """
        nouns, named = len(counts), self.named.clamp(min=1)
        every, same = torch.cat([counts, self.further]), self.classes @ self.classes.T
        others = 1 - torch.eye(nouns, len(every), device=counts.device)
        # [A, N + FURTHER, A]: for each modifier, the counts of the other modifiers in its class.
        profile = F.normalize(every * (same - torch.eye(len(same)).to(same))[:, None], dim=2)
        weights = ((profile[:, :nouns] @ profile.mT) ** SIMILARITY_POWER + ANY_NOUN) * others
        total = every @ same
        shares, trust = every / total.clamp(min=1), total / (total + TRUSTED)
        alike = (weights * (shares * trust).T[:, None]).sum(2)
        alike /= (weights * trust.T[:, None]).sum(2).clamp(min=1e-6)
        anywhere = others @ every / (named.sum() - named).clamp(min=1)[:, None]
        of_class = (total[:nouns] - counts) / named[:, None]
        return (torch.stack([alike.T, anywhere, of_class]).clamp(min=0) + RARE).log()

    @cached_property
    def trained_priors(self) -> Tensor:
        return self.priors(self.counts)

    def features(
        self, probed: Tensor, cosines: Tensor, image: Tensor, noun: Tensor, priors: Tensor
    ) -> Tensor:
        """Return the classifier's input [R, A, F], with the pair's own count left at zero."""
        every = self.matches(cosines)
        matches, own = every[image, noun], priors[:, noun]
        above, unknown = matches - self.usual[noun], torch.zeros_like(probed)
        elsewhere = (every.sum(1) / self.asked.sum(0).clamp(min=1))[image]
        found = [probed, self._log_softmax_by_class(probed, own[0]) / 3]
        found += [
            matches / 2,
            above / 2,
            self._log_softmax_by_class(above, own[0]) / 3,
            self._log_softmax_by_class(matches, unknown) / 3,
            self._log_softmax_by_class(self.usual[noun], unknown) / 3,
            (matches - elsewhere) / 2,
        ]
        found += [unknown, unknown, *(own / 2 + 2)]
        return torch.cat([torch.stack(found, 2), self.classes.expand(len(noun), -1, -1)], 2)

    def with_own_count(self, features: Tensor, share: Tensor) -> Tensor:
        """Return the features with the pair's own training count filled in.

        `share` [R, A] is the modifier's frequency with the noun in training.
        """
        told = features.clone()
        told[..., OWN_COUNT], told[..., OWN_COUNT + 1] = 1, (share + RARE).log() / 2 + 2
        return told

    def classifier(self, which: int, features: Tensor) -> Tensor:
        kept = torch.ones(FEATURE_COUNT, device=features.device)
        for left_out in self.classifier_names[which].split():
            kept[FEATURES[left_out]] = 0
        logits: Tensor = self.classifiers[which](features * kept)[..., 0]
        return logits

    def subject_logits(self, which: int, probed: Tensor, cosines: Tensor) -> Tensor:
        """Return subject logits [images, N + 1], from the probes' logits and each noun's cosine."""
        left_out, (by_probe, by_text) = (
            self.classifier_names[which].split(),
            self.subject_weights[which],
        )
        text = F.pad(cosines - cosines.mean(1, keepdim=True), (0, 1)) * ("text" not in left_out)
        logits: Tensor = probed * by_probe * ("probes" not in left_out) + text * by_text
        return logits + self.subject_biases[which]

    @torch.no_grad()
    def forward(self, images: ImageBatch, left_out: str) -> tuple[Tensor, Tensor]:
        """Return the probability of each pair [images, N, A] and of each subject [images, N].

        A pair's training count can only raise its probability, so being held out gives it no
        advantage.
        """
        which, regions = self.classifier_names.index(left_out), self.regions(images)
        count, nouns = len(regions), len(self.counts)
        image, noun = torch.ones(count, nouns, device=regions.device).nonzero().T
        probed = torch.stack(
            [p(p.pooled(regions, images.mask, image, noun), noun) for p in self.probes]
        )
        cosines = self.cosines(images.vectors, count)
        features = self.features(probed.mean(0), cosines, image, noun, self.trained_priors)
        told = self.with_own_count(features, (self.counts / self.named[:, None].clamp(min=1))[noun])
        unknown = self.classifier(which, features)
        chances = (
            unknown + OWN_COUNT_WEIGHT * (self.classifier(which, told) - unknown).relu()
        ).sigmoid()
        subjects = torch.stack([probe.subjects(regions[:, 0]) for probe in self.probes]).mean(0)
        return (
            chances.unflatten(0, (count, nouns)) * self.asked,
            self.subject_logits(which, subjects, cosines[..., -1]).softmax(1)[:, :-1],
        )

    def write(self, path: Path) -> None:
        sizes = {"width": len(self.centre), "text_width": self.phrases.shape[2]}
        made_by = {"words": asdict(self.words), "judges": self.classifier_names, **sizes}
        write_weights(
            path, self.state_dict() | {"phrases": self.phrases.half()}, "evidence", made_by
        )

    @classmethod
    def read(cls, path: Path, device: torch.device) -> Self:
        tensors, made_by = read_weights(path, "evidence")
        words, classifiers = RewritingInventory(**made_by.pop("words")), made_by.pop("judges")
        evidence = cls(words, classifiers=classifiers, **made_by)
        evidence.load_state_dict(tensors)
        return evidence.to(device)
