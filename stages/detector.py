"""Train the demo's detector. Other profiles bring their own."""

from captioning.store.layout import DATASET, DETECTOR
from captioning.vision.detector_training import DetectorTrainingConfig, train_detector
from stages.common import device, run, setting


def main() -> None:
    train_detector(
        DATASET / "boxes", setting(DetectorTrainingConfig, "detector"), device(), DETECTOR
    )


if __name__ == "__main__":
    run("detector", main)
