"""Train the demo's detector. Other profiles bring their own."""

from captioning.store.layout import DATASET, DETECTOR
from captioning.vision.detector_training import DetectorTrainingConfig, train_detector
from stages.common import Context, run


def main(stage: Context, features: str) -> None:
    config = stage.setting(DetectorTrainingConfig, "detector")
    train_detector(DATASET / "boxes", config, stage.device(), DETECTOR)


if __name__ == "__main__":
    run("detector", main)
