"""Which systems run on which split, and with what settings once a model's own are laid on top."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from captioning.base.settings import load_settings
from captioning.experiment.entry import ModelConfig
from captioning.systems.config import SystemConfig
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.extractors.registry import RegionsConfig


class Matrix:
    def __init__(self, params: Mapping[str, Any]) -> None:
        """`params` is the whole of params.yaml, as read."""
        self.params = params
        self.models = load_settings(dict[str, ModelConfig], params["models"], "models")

    def systems(self, split: str, model: str) -> dict[str, SystemConfig]:
        """The model's systems on that split, each with its beam there. With none it is not trained."""
        kind = self.params["splits"][split]["kind"]
        return {
            name: replace(
                system,
                beam=system.beams.get(split, system.beams.get(kind, system.beam)),
                beams={},
                splits=None,
            )
            for name, system in self.models[model].systems.items()
            if system.splits is None or {split, kind} & set(system.splits)
        }

    def on(self, split: str) -> dict[str, tuple[str, SystemConfig]]:
        """Every system on the split, with its model's name."""
        return {
            name: (model, system)
            for model in self.models
            for name, system in self.systems(split, model).items()
        }

    @cached_property
    def regions(self) -> RegionsConfig:
        return self.shared(RegionsConfig, "regions")

    @cached_property
    def embed(self) -> EmbedConfig:
        return self.shared(EmbedConfig, "embed")

    @property
    def seed(self) -> int:
        return int(self.params["seed"])

    @property
    def reads_text(self) -> bool:
        """True if `composer_first` scores words with an image-text model such as CLIP."""
        return bool(self.params.get("evidence", {}).get("text"))

    def shared[T](self, kind: type[T], section: str) -> T:
        return load_settings(kind, self.params.get(section, {}), section)

    def values(self, section: str, model: str, system: str | None = None) -> dict[str, Any]:
        """A shared section under the model's overrides, and for `prototypes` under the system's."""
        entry = self.models[model]
        last = entry.systems[system].prototypes if system and section == "prototypes" else {}
        return {**self.params.get(section, {}), **getattr(entry, section), **last}

    def setting[T](self, kind: type[T], section: str, model: str, system: str | None = None) -> T:
        where = f"models.{model}{f'.systems.{system}' if system else ''}.{section}"
        return load_settings(kind, self.values(section, model, system), where)
