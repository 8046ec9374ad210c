"""One entry under `models` in params.yaml: an architecture, and the systems decoded from it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Any

from captioning.base.errors import require
from captioning.base.outside import is_outside
from captioning.base.settings import load_settings
from captioning.store.layout import USER_FILES
from captioning.systems.config import Overrides, SystemConfig

if TYPE_CHECKING:
    from captioning.models.base import Captioner


def _named_files(value: object) -> Iterator[Path]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _named_files(inner)
    elif isinstance(value, str) and exists(value):  # noqa: PTH110  any text may come here
        path = Path(value)
        yield from filter(
            Path.is_file, [path, *(path.rglob("*") if USER_FILES in path.parents else ())]
        )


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
        # Imported here, with torch, which reports and idle stages do without.
        from captioning.models.registry import architecture

        return architecture(self.architecture)

    def typed_options(self, where: str = "options") -> Any:
        return load_settings(self.kind.Options, self.options, where)

    def option_files(self) -> list[Path]:
        """What the options of a user's own model name: files, and those in a folder under `data/`."""
        options = asdict(self.typed_options()) if is_outside(self.architecture) else {}
        return sorted(set(_named_files(options)))
