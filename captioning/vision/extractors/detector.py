"""Regions from a detectron2 Faster R-CNN, with a C4 or an FPN head."""

from __future__ import annotations

import pickle
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from captioning.base.errors import CaptioningError, at_least, fraction, require
from captioning.base.files import write_text
from captioning.store.features import STAND_IN, Regions
from captioning.vision.extractors.base import Extractor

if TYPE_CHECKING:
    import torch
    from torch import Tensor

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
    """Read a detectron2 config, given a YAML file or a name in the model zoo."""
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

    PathManager.set_logging(False)  # turns off a telemetry hook, which only prints a traceback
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
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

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
    """Return the vector that the box classifier reads, for each box of each image."""
    heads = model.roi_heads
    if hasattr(heads, "res5"):
        pooled: Tensor = heads.res5(heads.pooler([maps[k] for k in heads.in_features], boxes))
        return pooled.mean((2, 3))
    pooled = heads.box_head(heads.box_pooler([maps[k] for k in heads.box_in_features], boxes))
    flat: Tensor = pooled.flatten(1)
    return flat


def choose_boxes(boxes: Tensor, scores: Tensor, classes: Tensor, config: DetectorConfig) -> Tensor:
    """Choose the highest-scoring boxes that survive non-maximum suppression within their class.

    If too few survive, the best suppressed boxes fill the remaining places.
    """
    from torchvision.ops import batched_nms

    rank = scores.clone()
    rank[batched_nms(boxes, scores, classes, config.nms)] += 1
    return rank.argsort(descending=True, stable=True)[: config.boxes]


class DetectorExtractor(Extractor[DetectorConfig]):
    Options = DetectorConfig
    needs = ("pictures", "weights", "gpu")  # it always computes in fp32
    helpers = ("detector",)  # with `detector.train`, that stage makes its weights
    closed = True  # a detector learns from boxes and their classes, not from text

    def __init__(self, name: str, options: DetectorConfig) -> None:
        super().__init__(name, options)
        self.title = f"{name} ({options.config})"

    @property
    def origin(self) -> str:
        if self.options.weights == ZOO and self.options.config.startswith("COCO-"):
            return (
                "a detector trained on COCO's 80 classes, with no attributes. Its training set, "
                "train2017, has all but 5,000 of val2014's images, so it has seen the boxes of "
                "most test images"
            )
        return "another detector"

    def missing(self) -> str | None:
        try:
            read_config(DetectorConfig.config)
        except CaptioningError as error:
            return f"its library, but {error}"
        return None

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_model

        detector, files = self.loaded("cpu"), self.saved_in(folder)
        write_text(Path(files.config), detector.cfg.dump())
        save_model(detector.model, files.weights)

    def saved_in(self, folder: Path) -> DetectorConfig:
        config, weights = folder / "config.yaml", folder / "model.safetensors"
        return replace(self.options, config=str(config), weights=str(weights))

    def load(self, device: torch.device) -> None:
        config, self.device = self.options, device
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
        import torch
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
        import torch

        # Padding would make an image's features depend on its batch, so batch only equal sizes.
        alike = defaultdict(list)
        for index, image in enumerate(images):
            alike[image.shape].append(index)
        found: dict[int, Regions] = {}
        with torch.inference_mode():
            for indices in alike.values():
                found.update(zip(indices, self._detect([images[i] for i in indices]), strict=True))
        return [found[index] for index in range(len(images))]

    def _detect(self, images: list[Tensor]) -> list[Regions]:
        from detectron2.structures import Boxes

        from captioning.base.devices import send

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
            keep = choose_boxes(boxes.tensor, score, kind, self.options)
            kept = [values[keep].cpu().numpy() for values in (features, boxes.tensor, kind)]
            kinds = np.array([STAND_IN]) if empty else kept[2]
            regions.append(Regions(kept[0], kept[1] / scale, kinds))
        return regions
