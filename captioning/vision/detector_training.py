"""Trains the demo's detector on generated boxes.

As in bottom-up attention, the pooled features must predict attributes besides the class. Without
that loss the features would not encode colour, size and action.
"""

from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from tqdm import tqdm

from captioning.base.errors import at_least, require
from captioning.base.files import write_text
from captioning.base.images import load_image
from captioning.store.artifacts import read_table
from captioning.store.weights import write_weights
from captioning.vision.extractors.detector import build_detector, pool_boxes, read_config

CONFIG = Path(__file__).with_name("small_detector.yaml")


@dataclass(frozen=True)
class DetectorTrainingConfig:
    train: bool = False
    steps: int = 500
    batch_size: int = 8
    learning_rate: float = 4e-3
    seed: int = 0

    def __post_init__(self) -> None:
        at_least(10, self, "steps")
        at_least(1, self, "batch_size")
        require(self.learning_rate > 0, "learning_rate must be above 0")


def _examples(folder: Path) -> tuple[list[dict[str, Any]], list[str], list[str]]:
    from detectron2.structures import Boxes, Instances

    rows = read_table(folder / "boxes.parquet", "boxes")[0].to_pylist()
    kinds = sorted({row["kind"] for row in rows})
    attributes = sorted({name for row in rows for name in row["attributes"]})
    examples = []
    for file, group in groupby(rows, lambda row: row["file"]):
        boxes, image = list(group), torch.from_numpy(np.array(load_image(folder / file)))
        instances = Instances(
            image.shape[:2],
            gt_boxes=Boxes(torch.tensor([row["box"] for row in boxes])),
            gt_classes=torch.tensor([kinds.index(row["kind"]) for row in boxes]),
            gt_attributes=torch.tensor(
                [[a in row["attributes"] for a in attributes] for row in boxes]
            ),
        )
        examples.append({"image": image.permute(2, 0, 1), "instances": instances})
    return examples, kinds, attributes


def _loss(model: Any, attribute_head: nn.Module, batch: list[dict[str, Any]]) -> torch.Tensor:
    images = model.preprocess_image(batch)
    truths = [example["instances"].to(model.device) for example in batch]
    maps = model.backbone(images.tensor.contiguous(memory_format=torch.channels_last))
    proposals, losses = model.proposal_generator(images, maps, truths)
    heads = model.roi_heads
    sampled = heads.label_and_sample_proposals(proposals, truths)
    pooled = pool_boxes(model, maps, [boxes.proposal_boxes for boxes in sampled])
    losses |= heads.box_predictor.losses(heads.box_predictor(pooled), sampled)
    things = torch.cat([boxes.gt_classes for boxes in sampled]) < heads.num_classes
    wanted = torch.cat([boxes.gt_attributes for boxes in sampled])[things].float()
    attributes = F.binary_cross_entropy_with_logits(attribute_head(pooled[things]), wanted)
    return 5 * attributes + sum(losses.values())


def train_detector(
    boxes: Path, config: DetectorTrainingConfig, device: torch.device, out: Path
) -> None:
    cfg = read_config(str(CONFIG))
    from detectron2.utils.events import EventStorage

    examples, kinds, attributes = _examples(boxes)
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(kinds)
    torch.manual_seed(config.seed)
    model = build_detector(cfg, device).train()
    attribute_head = nn.Linear(cfg.MODEL.ROI_BOX_HEAD.FC_DIM, len(attributes)).to(device)
    optimizer = torch.optim.Adam([*model.parameters(), *attribute_head.parameters()], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, config.learning_rate, config.steps)
    with EventStorage():
        for _ in tqdm(range(config.steps), "detector", unit="step", mininterval=2):
            batch = [examples[i] for i in torch.randint(len(examples), (config.batch_size,))]
            optimizer.zero_grad()
            _loss(model, attribute_head, batch).backward()
            optimizer.step()
            schedule.step()
    made_by = {**asdict(config), "classes": kinds}
    write_weights(out / "model.safetensors", model.state_dict(), "detector", made_by)
    write_text(out / "config.yaml", cfg.dump())
