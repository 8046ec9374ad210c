"""Train a model further, from its cross-entropy checkpoint, with CIDEr-D as the reward."""

from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.models.checkpoint import read_model
from captioning.models.registry import architecture
from captioning.training.config import SelfCriticalConfig, TrainConfig
from captioning.training.job import Training
from captioning.training.parallel import joined, start_processes
from captioning.training.resume import Resume
from stages.common import Context, run


def main(stage: Context, condition: str, model: str) -> None:
    files, name = stage.files, stage.settings["architecture"]
    config = stage.setting(TrainConfig, "train")
    start_processes(config.processes, stage.device())
    start, split = files.checkpoint(model), Split.read(files.training)
    prototypes = files.prototypes(model) if architecture(name).needs_prototypes else None
    key = stage.resume_key(files.regions, files.training, files.vocabulary, prototypes, start)
    resume = Resume(stage.resume_folder, key, config.checkpoint_seconds)
    training = Training(name, config, open_loader(files, prototypes), split, stage.seed, resume)
    reward = stage.setting(SelfCriticalConfig, "self_critical")
    with joined(stage.device()) as device:
        trained = read_model(start, device, trust_code=True)
        training.self_critical(trained, reward, files.checkpoint(model, self_critical=True))
    stage.measured["epoch_seconds"] = training.epoch_seconds


if __name__ == "__main__":
    run("self_critical", main)
