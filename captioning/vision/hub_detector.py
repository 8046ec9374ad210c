"""An object detector that transformers loads, such as DETR."""

import torch
from PIL import Image
from torch import Tensor

from captioning.base.devices import mixed_precision, send
from captioning.vision.hub_models import DETECTOR, from_hub

THINNEST = 1e-3  # of the picture's side; a thinner box has no patch to pool


class HubDetector:
    def __init__(self, name: str, size: int, device: torch.device) -> None:
        self.processor, model = from_hub(name, *DETECTOR)
        self.size, self.device = {"height": size, "width": size}, device
        self.model = model.to(device, memory_format=torch.channels_last).eval()

    def prepare(self, image: Image.Image) -> Tensor:
        """Every picture gets one size, so that none is padded and its boxes are the same in any batch."""
        given = self.processor(images=image, size=self.size, return_tensors="pt")
        pixels: Tensor = given["pixel_values"][0]
        return pixels

    @torch.inference_mode()
    def __call__(
        self, images: list[Tensor], threshold: float, limit: int
    ) -> list[tuple[Tensor, Tensor]]:
        """Return each image's boxes [M, 4], with corners from 0 to 1, and classes [M], surest first."""
        pixels = send(torch.stack(images), self.device)
        with mixed_precision(self.device):
            found = self.model(pixel_values=pixels.contiguous(memory_format=torch.channels_last))
        found.logits, found.pred_boxes = found.logits.float(), found.pred_boxes.float()
        detections = []
        for each in self.processor.post_process_object_detection(found, threshold):
            order = each["scores"].argsort(descending=True, stable=True)
            boxes = each["boxes"][order].clamp(0, 1)
            kept = (boxes[:, 2:] - boxes[:, :2] > THINNEST).all(1)
            detections.append((boxes[kept][:limit], each["labels"][order][kept][:limit]))
        return detections
