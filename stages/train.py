"""Train one model in one condition, by cross-entropy."""

from functools import partial

from captioning.benchmark.split import Split
from captioning.composers.recombining.objective import RecombinedCrossEntropy
from captioning.experiment.loading import open_loader
from captioning.models.base import ModelOptions, NetworkConfig
from captioning.models.registry import architecture
from captioning.store.layout import PARSES
from captioning.training.config import TrainConfig
from captioning.training.job import Training
from captioning.training.parallel import joined, start_processes
from captioning.training.resume import Resume
from stages.common import Context, run


def main(stage: Context, condition: str, model: str) -> None:
    files, name = stage.files, stage.settings["architecture"]
    config, network = stage.setting(TrainConfig, "train"), stage.setting(NetworkConfig, "network")
    start_processes(config.processes, stage.device())
    kind, split = architecture(name), Split.read(files.training)
    prototypes = files.prototypes(model) if kind.needs_prototypes else None
    key = stage.resume_key(files.regions, files.training, files.vocabulary, prototypes)
    resume = Resume(stage.resume_folder, key, config.checkpoint_seconds)
    training = Training(name, config, open_loader(files, prototypes), split, stage.seed, resume)
    options: ModelOptions = stage.setting(kind.Options, "options")
    with joined(stage.device()) as device:
        untrained = training.build(network, options, PARSES).to(device)
        objective = partial(RecombinedCrossEntropy, parses=PARSES) if config.compose else None
        training.cross_entropy(untrained, files.checkpoint(model), files.curves(model), objective)
    stage.measured["epoch_seconds"] = training.epoch_seconds


if __name__ == "__main__":
    run("train", main)
