"""The composer's planner, trained on one split of a workspace."""

import torch

from captioning.batches.loader import chunks
from captioning.benchmark.split import Split
from captioning.experiment.loading import open_loader
from captioning.experiment.matrix import Matrix
from captioning.language.stored_parses import Trees
from captioning.store.layout import PARSES, SplitFiles
from captioning.systems.composer.planner_training import PlannerConfig, fit_planner


def store_planner(matrix: Matrix, split: str, device: torch.device) -> None:
    files, trees, config = SplitFiles(split), Trees(PARSES), matrix.shared(PlannerConfig, "planner")
    loader, images = open_loader(files), Split.read(files.split).train
    parts = chunks(loader.corpus.captions_of(images).values, 10_000)
    parses = (parse for rows in parts for parse in trees.parses(rows))
    fit_planner(loader, images, parses, config, matrix.seed, device).write(files.planner)
