"""One entry under `models` in params.yaml: an architecture, and the systems decoded from it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from captioning.base.errors import require
from captioning.base.settings import load_settings
from captioning.models.registry import architecture
from captioning.systems.config import Overrides, SystemConfig

if TYPE_CHECKING:
    from captioning.models.base import Captioner


@dataclass(frozen=True)
class ModelConfig:
    architecture: str
    systems: dict[str, SystemConfig]
    options: dict[str, Any] = field(default_factory=dict)
    network: Overrides = field(default_factory=dict)
    prototypes: Overrides = field(default_factory=dict)
    train: Overrides = field(default_factory=dict)
    self_critical: Overrides = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.systems, "systems must name at least one system")

    @property
    def kind(self) -> "type[Captioner]":
        return architecture(self.architecture)

    def typed_options(self, where: str = "options") -> Any:
        return load_settings(self.kind.Options, self.options, where)
