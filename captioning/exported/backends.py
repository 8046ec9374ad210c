"""The pretrained networks that see a picture, saved into an export so that it downloads nothing."""

from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_model

from captioning.base.files import write_text
from captioning.base.hub_logs import quiet_transformers
from captioning.exported.manifest import EMBEDDER, EXTRACTOR
from captioning.vision.backbone import from_hub
from captioning.vision.detector import DetectorExtractor
from captioning.vision.dual import DualConfig
from captioning.vision.embedders import Clip, ClipConfig, EmbedConfig
from captioning.vision.regions import RegionsConfig

CPU = torch.device("cpu")


def _save_from_hub(name: str, out: Path, *kinds: str) -> None:
    with quiet_transformers():
        for part in from_hub(name, *kinds):
            part.save_pretrained(out)


def save_extractor(config: RegionsConfig, folder: Path) -> RegionsConfig:
    """Returns the settings to store, which name no place outside `folder`."""
    out = folder / EXTRACTOR
    if config.backend == "grid":
        _save_from_hub(config.grid.backbone, out)
    else:
        extractor = DetectorExtractor(config.detectron2, CPU)
        write_text(out / "config.yaml", extractor.cfg.dump())
        save_model(extractor.model, str(out / "model.safetensors"))
    return extractor_in(Path(), config)


def extractor_in(folder: Path, config: RegionsConfig) -> RegionsConfig:
    out = folder / EXTRACTOR
    if config.backend == "grid":
        return replace(config, grid=replace(config.grid, backbone=str(out)))
    files = {"config": str(out / "config.yaml"), "weights": str(out / "model.safetensors")}
    return replace(config, detectron2=replace(config.detectron2, **files))  # type: ignore[arg-type]


def save_embedder(config: EmbedConfig, regions: RegionsConfig, folder: Path) -> EmbedConfig:
    """After `save_extractor`: a dual encoder that is the extractor too is kept once."""
    out = folder / EMBEDDER
    if config.backend == "dual":
        grid = regions.grid
        shared = regions.backend == "grid" and grid.dual and grid.backbone == config.dual.model
        name = EXTRACTOR if shared else EMBEDDER
        if not shared:
            _save_from_hub(config.dual.model, out)
        _save_from_hub(config.dual.model, folder / name, "AutoTokenizer")
        return replace(config, dual=DualConfig(name))
    if config.backend == "hub":
        _save_from_hub(config.hub.backbone, out)
    elif config.backend == "open_clip":
        clip = Clip(config.open_clip, CPU)
        from open_clip import get_model_config
        from open_clip.push_to_hf_hub import save_for_hf

        architecture = get_model_config(config.open_clip.model)
        save_for_hf(clip.model, clip.tokenizer, architecture, out, safe_serialization=True)
    return embedder_in(Path(), config)


def embedder_folder(config: EmbedConfig) -> str:
    return EXTRACTOR if (config.backend, config.dual.model) == ("dual", EXTRACTOR) else EMBEDDER


def embedder_in(folder: Path, config: EmbedConfig) -> EmbedConfig:
    out = folder / embedder_folder(config)
    if config.backend == "dual":
        return replace(config, dual=DualConfig(str(out)))
    if config.backend == "hub":
        return replace(config, hub=replace(config.hub, backbone=str(out)))
    if config.backend == "open_clip":
        return replace(config, open_clip=ClipConfig(f"local-dir:{out}", None))
    return config
