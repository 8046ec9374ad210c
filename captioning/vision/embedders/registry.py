"""The parts that `embed.backend` can name, and the `embed` section of params.yaml."""

from dataclasses import dataclass
from typing import Any

from captioning.base.errors import CaptioningError, at_least
from captioning.base.parts import BackendConfig, Registry
from captioning.vision.embedders.base import Embedder, SharingEmbedder, TextEmbedder
from captioning.vision.extractors.base import RegionSource

EMBEDDERS = Registry[Embedder[Any]](
    {
        "open_clip": "captioning.vision.embedders.clip:Clip",
        "hub": "captioning.vision.embedders.hub:HubEmbedder",
        "dual": "captioning.vision.embedders.dual:DualEmbedder",
    },
    plugin_base="captioning.Embedder",
)
NO_EMBEDDER = "none"


@dataclass(frozen=True)
class EmbedConfig(BackendConfig[Embedder[Any]], section="embed", registry=EMBEDDERS):
    batch_size: int = 64

    def __post_init__(self) -> None:
        if self.enabled:
            super().__post_init__()
        at_least(1, self, "batch_size")

    @property
    def enabled(self) -> bool:
        return self.backend != NO_EMBEDDER

    @property
    def reads_text(self) -> bool:
        return self.enabled and isinstance(self.part, TextEmbedder)

    @property
    def text_part(self) -> TextEmbedder[Any]:
        if not isinstance(self.part, TextEmbedder):
            raise CaptioningError(f"embed.backend must be {text_embedders()} to embed texts")
        return self.part

    def shared_with(self, extractor: RegionSource[Any]) -> SharingEmbedder[Any] | None:
        """Return the embedder if `extractor` runs the same network, and otherwise None."""
        part = self.part if self.enabled else None
        return part if isinstance(part, SharingEmbedder) and part.is_run_by(extractor) else None


def text_embedders() -> str:
    """The names of the embedders that read texts, for a message."""
    kinds = {name: EMBEDDERS.find(name, "embed.backend") for name in EMBEDDERS}
    return " or ".join(name for name, kind in kinds.items() if issubclass(kind, TextEmbedder))
