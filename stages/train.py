"""Train one model on one split."""

from captioning.data.split import Split
from captioning.layout import SplitFiles
from captioning.models.base import NetworkConfig
from captioning.models.entry import ModelConfig
from captioning.training.job import train_model
from captioning.training.trainer import TrainConfig
from stages.common import device, run, setting
from stages.loading import open_loader


def main(split: str, model: str) -> None:
    files = SplitFiles(split)
    train_model(
        setting(ModelConfig, f"models.{model}"),
        setting(NetworkConfig, "network"),
        setting(TrainConfig, "train"),
        open_loader(files, model),
        Split.read(files.split),
        setting(int, "seed"),
        device(),
        files.checkpoint(model),
        files.curves(model),
    )


if __name__ == "__main__":
    run("train", main)
