"""Train a model further, from its cross-entropy checkpoint, with CIDEr-D as the reward."""

from captioning.layout import SplitFiles
from captioning.models.checkpoint import read_model
from captioning.plan import Plan
from captioning.training.config import SelfCriticalConfig
from stages.common import params, run
from stages.training import open_job


def main(split: str, model: str) -> None:
    files = SplitFiles(split)
    config = Plan(params()).setting(SelfCriticalConfig, "self_critical", model)
    with open_job("self_critical", split, model, files.checkpoint(model)) as (job, device):
        trained = read_model(files.checkpoint(model), device)
        job.self_critical(trained, config, files.checkpoint(model, self_critical=True))


if __name__ == "__main__":
    run("self_critical", main)
