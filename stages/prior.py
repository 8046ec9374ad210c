"""Train a split's caption prior, for the systems that decode against it."""

from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.models.base import NetworkConfig
from captioning.training.config import TrainConfig
from captioning.training.job import train_prior
from captioning.training.resume import Resume
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    files, device = stage.files, stage.device()
    network, config = stage.setting(NetworkConfig, "network"), stage.setting(TrainConfig, "train")
    key = stage.resume_key(files.regions, files.training, files.vocabulary)
    resume = Resume(stage.resume_folder, key, config.checkpoint_seconds)
    loader, images = open_loader(files), Split.read(files.training).train
    train_prior(loader, images, network, config, stage.seed, device, resume, files.prior)


if __name__ == "__main__":
    run("prior", main)
