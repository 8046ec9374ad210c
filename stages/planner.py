"""Train a split's planner, for the systems that plan their captions."""

from captioning.data.loader import chunks
from captioning.data.split import Split
from captioning.language.store import Trees
from captioning.layout import PARSES, SplitFiles
from captioning.plan import Plan
from captioning.planning.fitting import PlannerConfig, fit_planner
from captioning.settings import load_settings
from stages.common import device, params, run
from stages.loading import open_loader


def main(split: str) -> None:
    files, trees = SplitFiles(split), Trees(PARSES)
    config = load_settings(PlannerConfig, params().get("planner", {}), "planner")
    loader, images = open_loader(files), Split.read(files.split).train
    parts = chunks(loader.corpus.captions_of(images).values, 10_000)
    parses = (parse for rows in parts for parse in trees.parses(rows))
    seed = Plan(params()).seed
    fit_planner(loader, images, parses, config, seed, device()).write(files.planner)


if __name__ == "__main__":
    run("planner", main)
