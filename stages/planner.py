"""Train a split's planner, for the systems that plan their captions."""

from captioning.batches.loader import chunks
from captioning.benchmark.split import Split
from captioning.composers.planning.planner_training import PlannerConfig, fit_planner
from captioning.experiment.loading import open_loader
from captioning.language.stored_parses import Trees
from captioning.store.layout import PARSES
from stages.common import Context, run


def main(stage: Context, condition: str) -> None:
    files, trees, device = stage.files, Trees(PARSES), stage.device()
    loader, images = open_loader(files), Split.read(files.training).train
    parts = chunks(loader.corpus.captions_of(images).values, 10_000)
    parses = (parse for rows in parts for parse in trees.parses(rows))
    config = stage.setting(PlannerConfig, "planner")
    fit_planner(loader, images, parses, config, stage.seed, device).write(files.planner)


if __name__ == "__main__":
    run("planner", main)
