"""RAC's multi-prototype retriever (Shi et al. 2021, section 3.3).

Q query images, n neighbours, C captions of a neighbour, L entities of a caption, K prototypes.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from captioning.base.errors import at_least, fraction, require
from captioning.batches.corpus import Corpus, Ragged
from captioning.batches.loader import Indices, chunks
from captioning.store.features import RegionStore

BATCH = 512
SPARE = 8  # random draws beyond those needed, in case some are copies of the query


@dataclass(frozen=True)
class PrototypesConfig:
    retriever: Literal["embed", "grid", "vse", "random"]
    count: int = 3  # K
    neighbours: int = 50  # n
    duplicate_similarity: float = 0.98
    whole_pool: bool = False  # choose as `whole_pool.py` does, and not as the paper does

    def __post_init__(self) -> None:
        at_least(1, self, "count")
        at_least(self.count, self, "neighbours")
        fraction(self, "duplicate_similarity")
        require(
            not self.whole_pool or self.retriever != "random",
            "whole_pool needs a retriever other than random",
        )

    def made_by(self) -> dict[str, Any]:
        """The header of a prototypes file. A model is retrained if that file's bytes change."""
        return {key: value for key, value in asdict(self).items() if value is not False}


class Neighbours:
    """Exact cosine search among the training images, leaving out a query's duplicates."""

    def __init__(
        self, vectors: Tensor, digests: Sequence[str], pool: Indices, limit: float
    ) -> None:
        self.vectors, self.limit = vectors, limit
        self.content = torch.from_numpy(np.unique(digests, return_inverse=True)[1]).to(
            vectors.device
        )
        self.pool = torch.tensor(np.unique(pool), device=vectors.device)
        self.pool_vectors, self.pool_content = vectors[self.pool], self.content[self.pool]

    def similarity(self, queries: Indices) -> Tensor:
        """Return the cosines [Q, pool], with minus infinity for a query's duplicates."""
        rows = torch.tensor(queries, device=self.vectors.device)
        similarity = self.vectors[rows] @ self.pool_vectors.T
        same = (similarity > self.limit) | (self.content[rows, None] == self.pool_content)
        return similarity.masked_fill_(same, -torch.inf)

    def __call__(self, queries: Indices, count: int) -> NDArray[np.int64]:
        """Return [Q, n] images, most similar first, padded with -1 if there are too few."""
        best, place = self.similarity(queries).topk(min(count, len(self.pool)))
        return self.pool[place].masked_fill(best == -torch.inf, -1).cpu().numpy()


def cover(
    corpus: Corpus, neighbours: NDArray[np.int64], entities: Ragged, count: int
) -> NDArray[np.int64]:
    """Equations 4 and 5: choose [Q, K] captions that together cover each query's `entities`.

    Ties go to the most similar image, also when g_sub is empty. No image is chosen twice.
    """
    queries = np.arange(len(neighbours))
    rows = corpus.captions_of(neighbours.ravel().clip(0))
    candidates = rows.padded(-1).reshape(*neighbours.shape, -1)  # [Q, n, C]
    available = (candidates >= 0) & (neighbours >= 0)[..., None]
    theirs = corpus.entities.take(candidates.ravel().clip(0))
    sizes = theirs.lengths.reshape(candidates.shape).clip(1)
    none = len(corpus.lemmas)
    sets = theirs.padded(none).reshape(*candidates.shape, -1)  # [Q, n, C, L]
    wanted = np.zeros((len(queries), none + 1), bool)  # g_sub
    wanted[np.repeat(queries, entities.lengths), entities.values] = True
    chosen = np.empty((len(queries), count), np.int64)
    for k in range(count):
        share = wanted[queries[:, None, None, None], sets].sum(3) / sizes  # equation 4
        best = np.where(available, share, -1).reshape(len(queries), -1).argmax(1)
        image, caption = np.divmod(best, candidates.shape[2])
        found = available[queries, image, caption]
        chosen[:, k] = np.where(found, candidates[queries, image, caption], -1)
        wanted[queries[:, None], sets[queries, image, caption]] = False  # equation 5
        available[queries, image] = False
    return chosen


def select_prototypes(
    corpus: Corpus,
    vectors: Tensor,
    digests: Sequence[str],
    pool: Indices,
    queries: Indices,
    entities: Sequence[Sequence[str]],
    config: PrototypesConfig,
) -> NDArray[np.int64]:
    """Return [images, K] corpus rows from the `pool`'s captions, with -1 for images not queried."""
    numbers = {lemma: index for index, lemma in enumerate(corpus.lemmas)}
    predicted = Ragged.of([numbers[lemma] for lemma in image] for image in entities)
    search = Neighbours(vectors, digests, pool, config.duplicate_similarity)
    chosen = np.full((len(vectors), config.count), -1)
    for part in tqdm(chunks(queries, BATCH), "prototypes", mininterval=2, delay=2):
        chosen[part] = cover(
            corpus, search(part, config.neighbours), predicted.take(part), config.count
        )
    require_prototypes(chosen[queries])
    return chosen


def require_prototypes(chosen: NDArray[np.int64]) -> None:
    require(
        (chosen[:, 0] >= 0).all(),
        "every training image counts as a duplicate of some image: raise prototypes.duplicate_similarity",
    )


def random_prototypes(
    corpus: Corpus, digests: Sequence[str], pool: Indices, queries: Indices, count: int, seed: int
) -> NDArray[np.int64]:
    """The random retriever of section 4.4.2.

    The picture's digest seeds each draw. No image gets itself as a prototype.
    """
    rows, chosen = corpus.captions_of(pool), np.full((len(digests), count), -1)
    for image in queries:
        rng = np.random.default_rng([seed, int(digests[image][:16], 16)])
        drawn = rng.choice(len(pool), min(count + SPARE, len(pool)), replace=False)
        others = [place for place in drawn if digests[pool[place]] != digests[image]][:count]
        chosen[image, : len(others)] = [rng.choice(rows[place]) for place in others]
    return chosen


def global_vectors(store: RegionStore) -> Tensor:
    """Return each image's first grid region, which is the backbone's vector for the whole image."""
    return normalize(
        torch.tensor(np.stack([store[i].features[0] for i in range(len(store))])).float()
    )
