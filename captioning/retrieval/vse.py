"""A visual-semantic embedding (VSE++, Faghri et al. 2018), trained on one split."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence
from tqdm import tqdm

from captioning.base.devices import send
from captioning.base.errors import at_least, require
from captioning.batches.corpus import Ragged
from captioning.batches.loader import Indices, Loader, chunks, prefetch, region_batch
from captioning.batches.packing import ImageBatch, to_device
from captioning.batches.vocabulary import END
from captioning.store.weights import read_weights, write_weights


@dataclass(frozen=True)
class VseConfig:
    size: int = 1024
    embedding: int = 300
    epochs: int = 30  # an epoch shows every image with one of its captions
    warm_up: int = 5  # first epochs that use all negatives; the hardest alone would stall
    batch_size: int = 128
    learning_rate: float = 5e-4
    margin: float = 0.2

    def __post_init__(self) -> None:
        at_least(1, self, "size", "embedding", "epochs")
        at_least(2, self, "batch_size")
        at_least(0, self, "warm_up", "margin")
        require(self.learning_rate > 0, "learning_rate must be above 0")


class Vse(nn.Module):
    def __init__(self, config: VseConfig, words: int, width: int) -> None:
        super().__init__()
        self.config = config
        self.region = nn.Linear(width, config.size)
        self.image = nn.Linear(config.size, config.size)
        self.embedding = nn.Embedding(words, config.embedding)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.reader = nn.GRU(config.embedding, config.size)

    @property
    def device(self) -> torch.device:
        return self.image.weight.device

    def images(self, batch: ImageBatch) -> Tensor:
        regions = self.region(F.layer_norm(batch.regions.float(), batch.regions.shape[-1:])).relu()
        if batch.mask is None:
            return F.normalize(self.image(regions.mean(1)))
        mean = (regions * batch.mask[..., None]).sum(1) / batch.mask.sum(1, keepdim=True)
        return F.normalize(self.image(mean))

    def captions(self, captions: Sequence[Sequence[int]]) -> Tensor:
        ended = Ragged.of([*caption, END] for caption in captions)
        words = pack_padded_sequence(
            self.embedding(send(torch.from_numpy(ended.padded(END)), self.device)),
            torch.from_numpy(ended.lengths),
            batch_first=True,
            enforce_sorted=False,
        )
        return F.normalize(self.reader(words)[1][0])

    def write(self, path: Path) -> None:
        sizes = {"words": self.embedding.num_embeddings, "width": self.region.in_features}
        write_weights(path, self.state_dict(), "vse", {"config": asdict(self.config), **sizes})

    @classmethod
    def read(cls, path: Path, device: torch.device) -> Self:
        tensors, made_by = read_weights(path, "vse")
        model = cls(VseConfig(**made_by["config"]), made_by["words"], made_by["width"])
        model.load_state_dict(tensors)
        return model.to(device).eval()


def hinge_loss(similarity: Tensor, margin: float, hardest: bool) -> Tensor:
    """The image-to-caption and caption-to-image hinge loss. Matching pairs lie on the diagonal."""
    matched = similarity.diagonal()
    same = torch.eye(len(similarity), dtype=torch.bool, device=similarity.device)
    costs = torch.stack([similarity, similarity.T]) + margin - matched[:, None]
    costs = costs.relu().masked_fill(same, 0)
    return (costs.amax(2) if hardest else costs.sum(2)).mean()


def train_vse(
    loader: Loader, images: Indices, config: VseConfig, seed: int, device: torch.device
) -> Vse:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    model = Vse(config, len(loader.vocabulary), loader.store.width).to(device)
    rows = loader.corpus.captions_of(images)
    optimizer = torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, config.epochs)
    for epoch in tqdm(range(config.epochs), "vse", unit="epoch", mininterval=2):
        chosen = rows.values[rows.offsets[:-1] + rng.integers(rows.lengths)]
        parts = chunks(rng.permutation(len(images)), config.batch_size)
        batches = prefetch(
            lambda part: to_device(region_batch(loader.store, images[part]), device), parts
        )
        for part, batch in zip(parts, batches, strict=True):
            captions = model.captions([loader.ids[row].tolist() for row in chosen[part]])
            optimizer.zero_grad()
            hinge_loss(
                model.images(batch) @ captions.T, config.margin, epoch >= config.warm_up
            ).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 2)
            optimizer.step()
        schedule.step()
    return model.eval()


@torch.no_grad()
def embed_images(model: Vse, loader: Loader) -> Tensor:
    parts = chunks(np.arange(len(loader.store)), 256)
    batches = prefetch(
        lambda part: to_device(region_batch(loader.store, part), model.device), parts
    )
    return torch.cat([model.images(batch).cpu() for batch in batches])
