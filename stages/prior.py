"""Train a split's caption prior, for the systems that decode against it."""

from captioning.data.split import Split
from captioning.layout import SplitFiles
from captioning.models.base import NetworkConfig
from captioning.plan import Plan
from captioning.training.config import TrainConfig
from captioning.training.job import train_prior
from stages.common import device, params, run, setting
from stages.loading import open_loader
from stages.training import resume_state


def main(split: str) -> None:
    files, seed = SplitFiles(split), Plan(params()).seed
    network, config = setting(NetworkConfig, "network"), setting(TrainConfig, "train")
    images = Split.read(files.split).train
    resume = resume_state("prior", split, "", config, [])
    train_prior(open_loader(files), images, network, config, seed, device(), resume, files.prior)


if __name__ == "__main__":
    run("prior", main)
