"""Train the demo's detector. Other profiles bring their own."""

from captioning.artifacts import mark_unused
from captioning.layout import DATASET, DETECTOR
from captioning.vision.detector_training import DetectorTrainingConfig, train_detector
from stages.common import device, run, setting


def main() -> None:
    config = setting(DetectorTrainingConfig, "detector")
    if config.train:
        train_detector(DATASET / "boxes", config, device(), DETECTOR)
    else:
        mark_unused(DETECTOR)


if __name__ == "__main__":
    run("detector", main)
