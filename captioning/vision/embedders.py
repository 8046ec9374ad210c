"""Whole-image embeddings from a pretrained model: open_clip, or a backbone or dual encoder on the Hub."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from captioning.base.devices import mixed_precision, pick_device, precision_name, send
from captioning.base.errors import CaptioningError, at_least, require
from captioning.base.files import file_digest
from captioning.base.hub_logs import quiet_hub
from captioning.base.images import load_batches
from captioning.base.kernels import use_fastest_products
from captioning.base.placement import DeviceName
from captioning.base.precision import PRECISION, Precision, using_precision
from captioning.store.cluster import cluster_address
from captioning.store.embeddings import write_embeddings
from captioning.store.extracted import Extracted
from captioning.store.features import RegionStore
from captioning.store.shards import Job
from captioning.vision import prefix_tree
from captioning.vision.backbone import Backbone, hub_revision
from captioning.vision.dual import DualConfig, DualEncoder

SHARD_BATCHES = 16
PADDED_BATCH = 32  # texts, for a text side that is not causal


@dataclass(frozen=True)
class ClipConfig:
    model: str = "ViT-B-32-quickgelu"  # or local-dir:FOLDER, or hf-hub:NAME
    pretrained: str | None = "openai"  # a tag or a file


@dataclass(frozen=True)
class HubConfig:
    backbone: str = "facebook/dinov2-small"
    image_size: int = 224


@dataclass(frozen=True)
class EmbedConfig:
    backend: Literal["none", "open_clip", "hub", "dual"]
    open_clip: ClipConfig = field(default_factory=ClipConfig)
    hub: HubConfig = field(default_factory=HubConfig)
    batch_size: int = 64
    dual: DualConfig = field(default_factory=DualConfig)

    def __post_init__(self) -> None:
        at_least(1, self, "batch_size")

    @property
    def reads_text(self) -> bool:
        return self.backend in ("open_clip", "dual")


class Clip:
    texts_at_once = 1024  # `texts` makes batches of its own

    def __init__(self, config: ClipConfig, device: torch.device) -> None:
        try:
            import open_clip

            quiet_hub()
            own_weights = ":" in config.model
            if config.pretrained and not own_weights:
                tag = open_clip.get_pretrained_cfg(config.model, config.pretrained)
                built = open_clip.get_model_config(config.model) or {}
                require(
                    not tag or tag.get("quick_gelu", False) == built.get("quick_gelu", False),
                    f"the {config.pretrained} weights were trained with another activation than "
                    f"{config.model} has: add or remove -quickgelu in embed.open_clip.model",
                )
            self.model, self.transform = open_clip.create_model_from_pretrained(
                config.model, None if own_weights else config.pretrained, device=device
            )
            self.tokenizer = open_clip.get_tokenizer(config.model)
        except CaptioningError:
            raise
        except (ImportError, OSError, RuntimeError, ValueError) as error:
            raise CaptioningError(
                f"cannot load open_clip's {config.model} ({config.pretrained}): set "
                f"embed.open_clip.pretrained to a file of weights, or use vse in its place ({error})"
            ) from None
        self.model.eval()
        self.device = device

    def prepare(self, image: Image.Image) -> Tensor:
        pixels: Tensor = self.transform(image)
        return pixels

    @torch.inference_mode()
    def images(self, images: list[Tensor]) -> Tensor:
        with mixed_precision(self.device):
            return normalize(
                self.model.encode_image(send(torch.stack(images), self.device)).float()
            )

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> Tensor:
        tokens = self.tokenizer(texts)
        with mixed_precision(self.device):
            if prefix_tree.is_causal(self.model):
                return normalize(prefix_tree.encode_text(self.model, tokens).float())
            parts = tokens.split(PADDED_BATCH)
            found = [self.model.encode_text(send(part, self.device)) for part in parts]
        return normalize(torch.cat(found).float())


class Hub(Backbone):
    def images(self, images: list[Tensor]) -> Tensor:
        return self(images)[0]


type Embedder = Clip | Hub | DualEncoder


def make_embedder(config: EmbedConfig, device: torch.device | DeviceName) -> Embedder:
    device = pick_device(device) if isinstance(device, str) else device
    if config.backend == "open_clip":
        return Clip(config.open_clip, device)
    if config.backend == "dual":
        return DualEncoder(config.dual.model, device)
    return Hub(config.hub.backbone, config.hub.image_size, device)


def _load(config: EmbedConfig, device: torch.device | DeviceName) -> Embedder:
    use_fastest_products()  # a cluster's worker has run no stage script
    return make_embedder(config, device)


def _embed(
    batch_size: int, precision: Precision, embedder: Embedder, paths: Sequence[Path]
) -> Iterator[list[Tensor]]:
    for batch in load_batches(paths, embedder.prepare, batch_size):
        with using_precision(precision):
            vectors = embedder.images(batch)
        yield list(vectors.cpu())


def vector_table(vectors: list[Tensor]) -> pa.Table:
    values = torch.stack(vectors).numpy()
    return pa.table({"vector": pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])})


def revision_of(config: EmbedConfig) -> str | None:
    if config.backend == "open_clip":
        name = config.open_clip.model.removeprefix("hf-hub:")
        return hub_revision(name, "open_clip_config.json")
    return hub_revision(config.dual.model if config.backend == "dual" else config.hub.backbone)


def embed_from_regions(config: EmbedConfig, store: RegionStore, out: Path) -> bool:
    """If the grid is this dual encoder's, its first region is the pooled vector already."""
    made = store.made_by
    if config.backend != "dual" or not made.get("dual") or made["backbone"] != config.dual.model:
        return False
    encoder = DualEncoder(config.dual.model, torch.device("cpu"))
    width = encoder.model.config.vision_config.hidden_size  # any geometry comes after
    pooled = np.stack([store[image].features[0, :width] for image in range(len(store))])
    made_by = {"backend": "dual", **asdict(config.dual)}
    write_embeddings(out, encoder.project(torch.tensor(pooled).float()), made_by)
    return True


def _made_by(config: EmbedConfig) -> dict[str, object]:
    return {"backend": config.backend, **asdict(config)[config.backend]}


def extract_embeddings(
    config: EmbedConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    out: Path,
    depends_on: Sequence[Path] = (),
) -> None:
    vectors = image_vectors(config, paths, digests, device, depends_on)
    write_embeddings(out, vectors, _made_by(config))


def image_vectors(
    config: EmbedConfig,
    paths: Sequence[Path],
    digests: Sequence[str],
    device: torch.device | DeviceName,
    depends_on: Sequence[Path] = (),
    load: Callable[[], Embedder] | None = None,
) -> Tensor:
    """[pictures, width], through the cache. `load` gives a model that the caller shares."""
    made_by, precision = _made_by(config), PRECISION.get()
    rounding = precision_name(device, bool(cluster_address()))
    job = Job(
        name="embed",
        unit="image",
        recipe=[made_by, rounding, revision_of(config), sorted(map(file_digest, depends_on))],
        load=load if load and not cluster_address() else partial(_load, config, device),
        compute=partial(_embed, config.batch_size, precision),
        table=vector_table,
    )
    cache = Extracted(job)
    cache.fill(paths, digests, config.batch_size * SHARD_BATCHES)
    values = cache.take(digests)["vector"].values.to_numpy()
    return torch.tensor(values).view(len(paths), -1)
