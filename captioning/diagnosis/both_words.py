"""A control for RAC, and never a system: its captions when its prototypes hold both words of a pair.

For one pair at a time, the images that show the pair and those that count its false alarms are all
given such prototypes. If RAC then says the pair where it is shown, and not elsewhere, its retriever
was at fault. If it still does not, its editor is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from captioning.batches.loader import Indices, Loader
from captioning.batches.vocabulary import UNKNOWN
from captioning.benchmark.concepts import Concept, Pair
from captioning.evaluation.estimates import Bootstrap
from captioning.evaluation.measures import net_share, share
from captioning.evaluation.panel import Mask, Panel
from captioning.evaluation.scores import Scores
from captioning.evaluation.scoring import Scorer
from captioning.evaluation.sense import PRECISION
from captioning.store.features import RegionStore

MOST_CANDIDATES = 2000  # training images for one word
RATES = ("R", "noun_false_alarms", "modifier_false_alarms")


def _mean_regions(store: RegionStore, images: Indices) -> Tensor:
    means = [store[image].features.mean(0, dtype=np.float32) for image in images]
    return normalize(torch.from_numpy(np.stack(means)))


def captions_with(loader: Loader, training: Indices, concept: Concept) -> Indices:
    """For each training image, its caption of fewest entities that gives the editor the concept."""
    corpus, rows = loader.corpus, loader.corpus.captions_of(np.unique(training)).values
    words, is_entity, ids = (
        each.take(rows) for each in (corpus.words, corpus.is_entity, loader.ids)
    )
    is_form = np.array([spelling in concept.forms for spelling in corpus.spellings])
    usable = is_form[words.values] & is_entity.values & (ids.values != UNKNOWN)
    found = np.unique(np.repeat(rows, words.lengths)[usable])
    found = found[np.argsort(corpus.entities.lengths[found], kind="stable")]
    first = np.unique(corpus.images[found], return_index=True)[1]
    return np.random.default_rng(0).permutation(found[first])[:MOST_CANDIDATES]


def with_both_words(
    loader: Loader, training: Indices, pair: Pair, images: Indices
) -> NDArray[np.int64] | None:
    """Return the loader's prototypes with those of `images` changed, or None if a word has none.

    The first has the modifier and the second the noun, each from the most similar training image
    that has the word. The image's own prototypes fill any further places.
    """
    assert loader.prototypes is not None
    queries, owner = _mean_regions(loader.store, images), loader.corpus.images
    planted = np.zeros((len(images), 0), np.int64)
    for concept in (pair.other, pair.noun):
        rows = captions_with(loader, training, concept)
        if len(rows) <= planted.shape[1]:
            return None
        cosine = (queries @ _mean_regions(loader.store, owner[rows]).T).numpy()
        cosine[(owner[planted][..., None] == owner[rows]).any(1)] = -np.inf
        planted = np.column_stack([planted, rows[cosine.argmax(1)]])
    chosen = np.full((len(loader.prototypes), max(2, loader.prototypes.shape[1])), -1)
    for image, given in zip(images, planted, strict=True):
        own = (r for r in loader.prototypes[image] if r >= 0 and owner[r] not in owner[given])
        kept = [*given, *own][: chosen.shape[1]]
        chosen[image, : len(kept)] = kept
    return chosen


def control_scores(
    captions: Mapping[int, Mapping[int, list[str]]],
    groups: Sequence[Mask],
    panel: Panel,
    scorer: Scorer,
) -> Scores:
    """Score captions that were written for one pair at a time, by target and then by panel row.

    `groups` are the masks [images, targets] of recall, noun false alarms and modifier false alarms.
    """
    names = {column: scorer.targets[column].name for column in captions}
    parts = {"": list(captions)} | {f"/pair/{name}": [column] for column, name in names.items()}
    measures = {}
    for k in (1, scorer.config.top):
        said = np.zeros_like(groups[0])
        for column, own in captions.items():
            said[list(own), column] = scorer.matcher([t[:k] for t in own.values()])[:, column] > 0
        for part, columns in parts.items():
            hit, *masks = (mask[:, columns] for mask in (said, *groups))
            measures[f"net_recall@{k}{part}"] = net_share(hit, *masks)
            for name, mask in zip(RATES, masks, strict=True):
                measures[f"{name}@{k}{part}"] = share(hit & mask, mask, name != "R")
    rows, best = zip(*((r, t[0]) for own in captions.values() for r, t in own.items()), strict=True)
    precision = scorer.judge(best, [scorer.references[panel.images[row]] for row in rows])[
        PRECISION
    ]
    by_image = np.zeros((len(panel.images), precision.statistics.shape[1]))
    np.add.at(by_image, list(rows), precision.statistics)  # an image may serve several pairs
    measures[PRECISION] = replace(precision, statistics=by_image)
    pairs = {name: {"images": int(groups[0][:, column].sum())} for column, name in names.items()}
    return Scores(len(set(rows)), Bootstrap(len(panel.images), scorer.seed).each(measures), pairs)
