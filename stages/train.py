"""Train one model on one split, by cross-entropy."""

from captioning.layout import PARSES, SplitFiles
from captioning.models.base import NetworkConfig
from captioning.plan import Plan
from stages.common import params, run
from stages.training import open_job


def main(split: str, model: str) -> None:
    files, network = SplitFiles(split), Plan(params()).setting(NetworkConfig, "network", model)
    with open_job("train", split, model) as (job, device):
        untrained = job.build(network, PARSES).to(device)
        job.cross_entropy(untrained, files.checkpoint(model), files.curves(model))


if __name__ == "__main__":
    run("train", main)
