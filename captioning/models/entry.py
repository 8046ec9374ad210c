"""One entry under `models` in params.yaml: an architecture, and the systems decoded from it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from captioning.errors import at_least, require
from captioning.settings import load_settings


@dataclass(frozen=True)
class SystemConfig:
    beam: int = 5
    rerank: Literal["embed", "vse"] | None = None

    def __post_init__(self) -> None:
        at_least(1, self, "beam")


@dataclass(frozen=True)
class ModelConfig:
    architecture: str
    systems: dict[str, SystemConfig]
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.systems, "systems must name at least one system")

    @property
    def kind(self) -> Any:
        from captioning.models.registry import (
            architecture,
        )  # and so torch, which reports do without

        return architecture(self.architecture)

    def typed_options(self, where: str = "options") -> Any:
        return load_settings(self.kind.Options, self.options, where)
