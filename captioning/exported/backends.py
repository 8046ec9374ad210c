"""Save the region extractor and the embedder into an export, so that the export downloads nothing."""

from pathlib import Path
from typing import Any

from captioning.base.errors import require
from captioning.exported.manifest import EMBEDDER, EXTRACTOR
from captioning.vision.embedders.registry import EmbedConfig
from captioning.vision.extractors.registry import RegionsConfig
from captioning.vision.image_part import ImagePart


def _save(part: ImagePart[Any], folder: Path) -> None:
    if "weights" in part.needs:
        part.save(folder)
        require(folder.exists(), f"{part.name} needs weights, but its `save` method wrote none")


def save_extractor(config: RegionsConfig, folder: Path) -> RegionsConfig:
    """Return the settings for the manifest, whose paths are relative to `folder`."""
    _save(config.part, folder / EXTRACTOR)
    return extractor_in(Path(), config)


def extractor_in(folder: Path, config: RegionsConfig) -> RegionsConfig:
    return config.with_options(config.part.saved_in(folder / EXTRACTOR))


def save_embedder(config: EmbedConfig, regions: RegionsConfig, folder: Path) -> EmbedConfig:
    """Call this after `save_extractor`. A network that both of them use is saved only once."""
    if shared := config.shared_with(regions.part):
        shared.save_text_side(folder / EXTRACTOR)
        return config.with_options(shared.saved_in(Path(EXTRACTOR)))
    if not config.enabled:
        return config
    _save(config.part, folder / EMBEDDER)
    return config.with_options(config.part.saved_in(Path(EMBEDDER)))


def embedder_folder(config: EmbedConfig) -> str | None:
    """The folder that holds the weights of a manifest's embedder, or None if it has no weights."""
    if not config.enabled or "weights" not in config.part.needs:
        return None
    return EXTRACTOR if config.part.weights == EXTRACTOR else EMBEDDER


def embedder_in(folder: Path, config: EmbedConfig) -> EmbedConfig:
    name = embedder_folder(config)
    return config.with_options(config.part.saved_in(folder / name)) if name else config
