"""Regions from a detectron2 Faster R-CNN, with a C4 or an FPN head."""

import pickle
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from captioning.base.devices import send
from captioning.base.errors import CaptioningError, at_least, fraction, require
from captioning.store.features import STAND_IN, Regions

ZOO = "zoo"


@dataclass(frozen=True)
class DetectorConfig:
    config: str = "COCO-Detection/faster_rcnn_R_101_C4_3x.yaml"
    weights: str = ZOO
    boxes: int = 36
    proposals: int = 300
    nms: float = 0.5

    def __post_init__(self) -> None:
        at_least(1, self, "boxes")
        at_least(self.boxes, self, "proposals")
        fraction(self, "nms")


def read_config(name: str) -> Any:
    """A detectron2 config from a YAML file, or by its name in the model zoo."""
    warnings.filterwarnings("ignore", "pkg_resources is deprecated|torch.meshgrid: in an upcoming")
    try:
        from detectron2 import model_zoo
        from detectron2.config import get_cfg
        from detectron2.utils.file_io import PathManager
    except ImportError as error:
        raise CaptioningError(
            "detectron2 is not installed: get it from conda-forge (`make env` does), "
            f"or set regions.backend to grid ({error})"
        ) from None
    import captioning.vision.small_backbone  # noqa: F401  registers the demo's backbone

    PathManager.set_logging(
        False
    )  # a telemetry hook, which does nothing here but print a traceback
    cfg = get_cfg()
    try:
        path = name if Path(name).is_file() else model_zoo.get_config_file(name)
        cfg.merge_from_file(path, allow_unsafe=False)
    except (RuntimeError, KeyError, ValueError) as error:
        raise CaptioningError(f"cannot use {name!r} as a detectron2 config: {error}") from None
    cfg.MODEL.WEIGHTS = ""  # zoo configs name an ImageNet backbone to download
    cfg.MODEL.MASK_ON = cfg.MODEL.KEYPOINT_ON = False
    return cfg


def build_detector(cfg: Any, device: torch.device) -> Any:
    from detectron2.modeling import build_model

    cfg.MODEL.DEVICE = str(device)
    return build_model(cfg)


def load_weights(model: Any, config: DetectorConfig) -> None:
    if config.weights == ZOO:
        from detectron2 import model_zoo
        from detectron2.checkpoint import DetectionCheckpointer

        try:
            DetectionCheckpointer(model).load(model_zoo.get_checkpoint_url(config.config))
        except (RuntimeError, OSError) as error:
            raise CaptioningError(
                f"cannot fetch the model zoo's weights for {config.config}: set "
                f"regions.detectron2.weights to a .safetensors or .pth file ({error})"
            ) from None
        return
    path = Path(config.weights)
    require(
        path.suffix in (".safetensors", ".pth", ".pt"),
        f"regions.detectron2.weights must be {ZOO!r} or a .safetensors or .pth file, not {path}: "
        "a pickle can run code as it loads",
    )
    try:
        if path.suffix == ".safetensors":
            state = load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
        missing = model.load_state_dict(state.get("model", state), strict=False).missing_keys
    except (OSError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        raise CaptioningError(f"cannot load the detector's weights from {path}: {error}") from None
    require(not missing, f"{path} does not fit {config.config}: it lacks {missing[:3]}")


def pool_boxes(model: Any, maps: dict[str, Tensor], boxes: list[Any]) -> Tensor:
    """The vector that the box classifier reads, for each box of each image."""
    heads = model.roi_heads
    if hasattr(heads, "res5"):
        pooled: Tensor = heads.res5(heads.pooler([maps[k] for k in heads.in_features], boxes))
        return pooled.mean((2, 3))
    pooled = heads.box_head(heads.box_pooler([maps[k] for k in heads.box_in_features], boxes))
    return torch.flatten(pooled, 1)


def choose_boxes(boxes: Tensor, scores: Tensor, classes: Tensor, config: DetectorConfig) -> Tensor:
    """The surest boxes that survive suppression within their class; others only to make up M."""
    from torchvision.ops import batched_nms

    rank = scores.clone()
    rank[batched_nms(boxes, scores, classes, config.nms)] += 1
    return rank.argsort(descending=True, stable=True)[: config.boxes]


class DetectorExtractor:
    def __init__(self, config: DetectorConfig, device: torch.device) -> None:
        self.config, self.device = config, device
        self.cfg = read_config(config.config)
        heads = self.cfg.MODEL.ROI_HEADS.NAME
        require(
            self.cfg.MODEL.META_ARCHITECTURE == "GeneralizedRCNN"
            and heads in ("Res5ROIHeads", "StandardROIHeads"),
            f"{config.config} is not a Faster R-CNN with a C4 or an FPN head",
        )
        self.cfg.MODEL.RPN.POST_NMS_TOPK_TEST = config.proposals
        self.model = build_detector(self.cfg, device).eval()
        load_weights(self.model, config)

    def prepare(self, image: Image.Image) -> Tensor:
        from detectron2.data.transforms import ResizeShortestEdge

        given = self.cfg.INPUT
        if given.MIN_SIZE_TEST:
            height, width = ResizeShortestEdge.get_output_shape(
                image.height, image.width, given.MIN_SIZE_TEST, given.MAX_SIZE_TEST
            )
            image = image.resize((width, height), Image.Resampling.BILINEAR)
        pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)
        return pixels.flip(0) if given.FORMAT == "BGR" else pixels

    def __call__(self, images: list[Tensor]) -> list[Regions]:
        # Padding would make an image's features depend on its batch, so like sizes go together.
        alike = defaultdict(list)
        for index, image in enumerate(images):
            alike[image.shape].append(index)
        found: dict[int, Regions] = {}
        for indices in alike.values():
            found.update(zip(indices, self._detect([images[i] for i in indices]), strict=True))
        return [found[index] for index in range(len(images))]

    @torch.inference_mode()
    def _detect(self, images: list[Tensor]) -> list[Regions]:
        from detectron2.structures import Boxes

        batch = self.model.preprocess_image([{"image": send(i, self.device)} for i in images])
        maps = self.model.backbone(batch.tensor)
        proposals = [p.proposal_boxes for p in self.model.proposal_generator(batch, maps)[0]]
        height, width = images[0].shape[1:]
        is_empty = [not len(boxes) for boxes in proposals]
        if any(is_empty):
            whole = Boxes(batch.tensor.new_tensor([[0, 0, width, height]]))
            proposals = [boxes if len(boxes) else whole for boxes in proposals]
        pooled = pool_boxes(self.model, maps, proposals)
        logits, _ = self.model.roi_heads.box_predictor(pooled)
        scores, classes = logits.softmax(1)[:, :-1].max(1)  # the last class is the background
        scale = np.array([width, height, width, height])
        counts = [len(boxes) for boxes in proposals]
        regions = []
        for boxes, features, score, kind, empty in zip(
            proposals,
            pooled.split(counts),
            scores.split(counts),
            classes.split(counts),
            is_empty,
            strict=True,
        ):
            keep = choose_boxes(boxes.tensor, score, kind, self.config)
            kept = [values[keep].cpu().numpy() for values in (features, boxes.tensor, kind)]
            kinds = np.array([STAND_IN]) if empty else kept[2]
            regions.append(Regions(kept[0], kept[1] / scale, kinds))
        return regions
