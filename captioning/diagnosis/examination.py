"""Take the measurements that need features or a model, on the test images of one split."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np
import torch

from captioning.batches.loader import Indices, Loader, chunks
from captioning.batches.packing import to_device
from captioning.benchmark.concepts import Pair
from captioning.datasets.dataset import Captions
from captioning.decoding.beam import BeamSearch
from captioning.decoding.decode import decode
from captioning.decoding.epsilon import epsilon_samples
from captioning.diagnosis.both_words import control_scores, with_both_words
from captioning.diagnosis.config import DiagnoseConfig
from captioning.diagnosis.contrast import contrast
from captioning.diagnosis.likelihood import ModelLikelihood
from captioning.diagnosis.minimal_pairs import MinimalPair, build_minimal_pairs
from captioning.diagnosis.probe import probe_scores
from captioning.evaluation.causes import PREFERENCE, PROBE, SAMPLES, TRAINING_IMAGES, of_pair
from captioning.evaluation.estimates import Bootstrap, Estimate
from captioning.evaluation.hits import BOTH_WORDS, RETRIEVED
from captioning.evaluation.measures import auc, net_share
from captioning.evaluation.panel import Mask
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import Scorer
from captioning.store.features import RegionStore
from captioning.systems.components import Components
from captioning.systems.config import DecodeConfig

OTHERS = 4  # the most wrong pictures for one minimal pair
FEWEST_EXAMPLES, MOST_TRAINING_IMAGES = 10, 20_000  # of a probe


class Examination:
    """Masks are [images, targets], over the images of the scorer's panel."""

    def __init__(self, scorer: Scorer, rows: Mapping[str, int], config: DiagnoseConfig) -> None:
        """`rows` gives each image's row in the data set."""
        self.scorer, self.rows, self.config = scorer, rows, config
        panel = self.panel = scorer.panel(scorer.references)
        self.images = np.array([rows[image] for image in panel.images])
        self.pairs = {column: t for column, t in enumerate(scorer.targets) if isinstance(t, Pair)}
        self.shown = (panel.matching > 0) & (np.arange(len(self.images)) < panel.scored)[:, None]
        self.without_modifier = panel.noun_only & (panel.modifiers == 0)
        self.bootstrap = Bootstrap(len(self.images), scorer.seed)

    def _thinned(self, mask: Mask) -> Mask:
        """Keep `config.images` in each column. Columns draw in one order, and so share images."""
        order = np.random.default_rng(self.scorer.seed).permutation(len(mask))
        kept: Mask = mask & (mask[order].cumsum(0) <= self.config.images)[order.argsort()]
        return kept

    @cached_property
    def groups(self) -> list[Mask]:
        """The images that show each pair, those with only its noun, and with only its modifier."""
        return list(
            map(self._thinned, (self.shown, self.panel.noun_only, self.panel.modifier_only))
        )

    def _named(self, chosen: Mask) -> list[str]:
        return [self.panel.images[row] for row in np.flatnonzero(chosen)]

    def probe(
        self, store: RegionStore, training: Indices, captions: Captions, device: torch.device
    ) -> Scores:
        """Fit a probe for each modifier, and test it among the images of the pair's noun."""
        matcher, training = self.scorer.matcher, np.unique(training)
        texts = [captions.of(image) for image in training]
        nouns, modifiers = matcher.nouns(texts), matcher.modifiers(texts)
        shares = modifiers / np.array([[len(own)] for own in texts])
        fitted = np.random.default_rng(0).permutation(len(training))[:MOST_TRAINING_IMAGES]
        scores = probe_scores(store, training[fitted], shares[fitted], self.images, device)
        measures, counts = {}, {}
        for column, pair in self.pairs.items():
            with_noun, with_modifier = (np.count_nonzero(n[:, column]) for n in (nouns, modifiers))
            counts[pair.name] = {
                pair.noun.name: int(with_noun),
                pair.other.name: int(with_modifier),
            }
            groups = self.shown[:, column], self.without_modifier[:, column]
            if np.count_nonzero(shares[fitted, column]) >= FEWEST_EXAMPLES and all(
                map(any, groups)
            ):
                measures[of_pair(PROBE, pair)] = auc(scores[:, column], *groups)
        estimates = self.bootstrap.each(measures)
        return Scores(len(self.images), estimates, details={TRAINING_IMAGES: counts})

    @cached_property
    def minimal_pairs(self) -> dict[Pair, Sequence[MinimalPair]]:
        shown, others = self._thinned(self.shown), self._thinned(self.without_modifier)
        return {
            pair: build_minimal_pairs(
                pair,
                self.scorer.references,
                self._named(shown[:, column]),
                self._named(others[:, column]),
                self.scorer.tools.parser,
                OTHERS,
            )
            for column, pair in self.pairs.items()
        }

    def preference(self, components: Components, loader: Loader) -> dict[str, Estimate]:
        """Run the likelihood test on each pair's minimal pairs."""
        likelihood = ModelLikelihood(components.model, components.tokenizer, loader, self.rows)
        return {
            of_pair(PREFERENCE, pair): estimate
            for pair, own in self.minimal_pairs.items()
            if (estimate := contrast(own, likelihood, self.scorer.seed).estimates.get(PREFERENCE))
        }

    def samples(
        self, components: Components, loader: Loader, decoding: DecodeConfig
    ) -> dict[str, Estimate]:
        """Compute the net recall of a caption that is sampled from the model, and not searched for."""
        groups, count = self.groups, self.config.samples
        needed = np.flatnonzero(np.hstack([mask[:, list(self.pairs)] for mask in groups]).any(1))
        search, texts = BeamSearch(components.model, rules=decoding.rules), list[list[str]]()
        for some in chunks(self.images[needed], max(1, decoding.rows // count)):
            batch = to_device(loader.images(some), components.device)
            drawn = epsilon_samples(search, batch, count, 0, decoding.limit)
            texts += ([components.spelled(each.words) for each in own] for own in drawn)
        hits = np.zeros(self.shown.shape)
        hits[needed] = self.scorer.matcher(texts) / count
        return self.bootstrap.each(
            {
                of_pair(SAMPLES, pair): net_share(*(each[:, [column]] for each in (hits, *groups)))
                for column, pair in self.pairs.items()
            }
        )

    def both_words(
        self, components: Components, loader: Loader, training: Indices, decoding: DecodeConfig
    ) -> dict[str, Scores]:
        """Score RAC on the same images with its own prototypes, and with some that hold each pair."""
        search, width = BeamSearch(components.model, rules=decoding.rules), self.scorer.config.top

        def captions(given: Loader, rows: Indices) -> dict[int, list[str]]:
            images = self.images[rows]
            beams = decode(search, given, images, width, decoding.limit, width, decoding.rows)
            texts = ([components.spelled(each.words) for each in beam] for beam in beams)
            return dict(zip(rows.tolist(), texts, strict=True))

        planted, changed = {}, copy(loader)
        for column, pair in self.pairs.items():
            rows = np.flatnonzero(np.any(self.groups, 0)[:, column])
            if self.shown[:, column].any():
                changed.prototypes = with_both_words(loader, training, pair, self.images[rows])
                if changed.prototypes is not None:
                    planted[column] = captions(changed, rows)
        if not planted:
            return {}
        own = captions(loader, np.unique([row for said in planted.values() for row in said]))
        retrieved = {column: {row: own[row] for row in said} for column, said in planted.items()}
        return {
            name: control_scores(said, self.groups, self.panel, self.scorer)
            for name, said in ((RETRIEVED, retrieved), (BOTH_WORDS, planted))
        }
