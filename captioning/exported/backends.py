"""The pretrained networks that see a picture, saved into an export so that it downloads nothing."""

from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_model

from captioning.base.files import write_text
from captioning.exported.manifest import EMBEDDER, EXTRACTOR
from captioning.vision.backbone import Backbone
from captioning.vision.detector import DetectorExtractor
from captioning.vision.embedders import Clip, ClipConfig, EmbedConfig
from captioning.vision.regions import RegionsConfig

CPU = torch.device("cpu")


def _save_backbone(name: str, image_size: int, out: Path) -> None:
    Backbone(name, image_size, CPU)  # for its message, if the model cannot be had
    from transformers import AutoImageProcessor, AutoModel

    AutoImageProcessor.from_pretrained(name, trust_remote_code=False).save_pretrained(out)
    model = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
    model.save_pretrained(out)


def save_extractor(config: RegionsConfig, folder: Path) -> RegionsConfig:
    """Returns the settings to store, which name no place outside `folder`."""
    out = folder / EXTRACTOR
    if config.backend == "grid":
        _save_backbone(config.grid.backbone, config.grid.image_size, out)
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


def save_embedder(config: EmbedConfig, folder: Path) -> EmbedConfig:
    out = folder / EMBEDDER
    if config.backend == "hub":
        _save_backbone(config.hub.backbone, config.hub.image_size, out)
    elif config.backend == "open_clip":
        clip = Clip(config.open_clip, CPU)
        from open_clip import get_model_config
        from open_clip.push_to_hf_hub import save_for_hf

        architecture = get_model_config(config.open_clip.model)
        save_for_hf(clip.model, clip.tokenizer, architecture, out, safe_serialization=True)
    return embedder_in(Path(), config)


def embedder_in(folder: Path, config: EmbedConfig) -> EmbedConfig:
    out = folder / EMBEDDER
    if config.backend == "hub":
        return replace(config, hub=replace(config.hub, backbone=str(out)))
    if config.backend == "open_clip":
        return replace(config, open_clip=ClipConfig(f"local-dir:{out}", None))
    return config
