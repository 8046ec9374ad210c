"""The retriever of `analogy_cover`, which is not the paper's: it searches every training caption.

A black dog's nearest neighbours are other dogs, and none of their captions has "black" if that pair
is held out. So here each prototype is the caption, of any training image, that has the most of the
query's entities which are still missing. Shapes: Q queries, R captions, C entities, K prototypes.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from captioning.batches.corpus import Corpus
from captioning.batches.loader import Indices, chunks
from captioning.retrieval.entity_shares import caption_entities
from captioning.retrieval.prototypes import Neighbours, PrototypesConfig, require_prototypes

BATCH = 128
WANTED, LEAST = 25, 0.25  # a query's likeliest entities are worth from 1 down to LEAST


def _worth(shares: Tensor) -> Tensor:
    likeliest = shares.topk(min(WANTED, shares.shape[1])).indices
    by_rank = torch.linspace(1, LEAST, likeliest.shape[1]).expand_as(likeliest)
    return torch.zeros_like(shares).scatter(1, likeliest, by_rank)


def whole_pool_prototypes(
    corpus: Corpus,
    search: Neighbours,
    queries: Indices,
    labels: Sequence[str],
    shares_of: Callable[[Indices], Tensor],
    config: PrototypesConfig,
) -> NDArray[np.int64]:
    """Return [images, K] corpus rows, with -1 for images not queried. No image is chosen twice.

    A caption's score is the worth of the missing entities that it has, plus its image's cosine.
    """
    device, rows = search.vectors.device, corpus.captions_of(search.pool.cpu().numpy())
    present = caption_entities(corpus, rows.values, labels).to(device)  # [R, C]
    image = torch.tensor(np.repeat(np.arange(len(rows)), rows.lengths), device=device)
    chosen = np.full((len(search.vectors), config.count), -1)
    for part in tqdm(chunks(queries, BATCH), "prototypes", mininterval=2, delay=2):
        missing, cosine = _worth(shares_of(part)).to(device), search.similarity(part)
        for k in range(config.count):
            score, best = cosine[:, image].addmm_(missing, present.T).max(1)
            chosen[part, k] = np.where(score.isfinite().cpu(), rows.values[best.cpu().numpy()], -1)
            missing *= 1 - present[best]
            cosine.scatter_(1, image[best, None], -torch.inf)
    require_prototypes(chosen[queries])
    return chosen
