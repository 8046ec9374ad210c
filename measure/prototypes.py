"""Measure how often each retriever's prototypes hold both words of a held-out pair. No model is trained.

Each group is split twice: by our rule, which trains on no caption with both words of a pair, and by
the published rule, which keeps such a caption unless its parse links the two words.
"""

from argparse import ArgumentParser
from collections import defaultdict
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.typing import NDArray

from captioning.base.devices import pick_device, tune_process
from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.textfiles import read_yaml
from captioning.benchmark.concepts import word_set
from captioning.benchmark.matching import Matcher
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_captions, read_lists
from captioning.experiment.loading import StoredImages
from captioning.experiment.params import Params, check_params
from captioning.language.cache import CachedParser
from captioning.reporting.markdown import in_points, table
from captioning.retrieval.entities import predict_entities
from captioning.store.artifacts import read_table
from captioning.store.layout import DATASET, PARAMS, SplitFiles
from captioning.systems.collection import choose_prototypes

HEADER = ["Split's rule", "Retriever", "Both words, where the pair is", "Where only one word is"]


class Pool(StoredImages):
    """A pool other than the split's training images, with an entity predictor fitted to it."""

    def __init__(self, name: str, split: Split, params: Params, device: torch.device) -> None:
        super().__init__(SplitFiles(name), split.train)
        with TemporaryDirectory() as scratch:
            out = Path(scratch)
            given = self.store, self.corpus, split, self.digests, params.entities
            predict_entities(*given, params.seed, device, out)
            self.predicted: list[list[str]] = read_table(out / "entities.parquet", "entities")[0][
                "entities"
            ].to_pylist()

    def entities(self) -> list[list[str]]:
        return self.predicted


def group_coverage(
    name: str, images: NDArray[np.int64], params: Params, device: torch.device
) -> dict[tuple[str, str], list[list[float]]]:
    """By rule and retriever: each pair's coverage where it is shown, and where one word is."""
    split, captions = Split.read(SplitFiles(name).split), read_captions(DATASET)
    targets, parser = params.splits[name].held_out(), CachedParser(params.parse)
    ours, published = Matcher(targets, parser), Matcher(targets, parser, "benchmark")
    references = [captions.of(image) for image in images]
    shown = ours(references) > 0
    one_word = (ours.nouns(references) + ours.modifiers(references) > 0) & ~shown
    # The queries stay out of both pools, so that the two rules are compared on the same images.
    offered = np.setdiff1d(np.flatnonzero(read_lists(DATASET)[1] == "train"), images)
    kept = offered[~published([captions.of(int(image)) for image in offered]).any(1)]
    found = {}
    for rule, train in (("ours", split.train), ("published", kept)):
        pool = Pool(name, replace(split, train=train, val=images), params, device)
        for retriever, whole_pool in (("the paper's", False), ("whole pool", True)):
            config = replace(params.prototypes, whole_pool=whole_pool)
            chosen = choose_prototypes(pool, images, config, params.seed, device)[images]
            words = [word_set(" ".join(captions.texts[row] for row in own)) for own in chosen]
            hit = np.array([[target.may_be_in(own) for target in targets] for own in words])
            with np.errstate(invalid="ignore"):
                rates = [(hit & mask).sum(0) / mask.sum(0) for mask in (shown, one_word)]
            found[rule, retriever] = np.transpose(rates).tolist()
    return found


def coverage_table(params: Params, device: torch.device) -> str:
    """Means over the pairs, on the validation images that are no group's test images."""
    groups = {
        name: Split.read(SplitFiles(name).split)
        for name, config in params.splits.items()
        if config.kind == "common"
    }
    require(groups, f"{PARAMS} has no split that holds pairs out")
    tested = np.concatenate([split.test for split in groups.values()])
    rates = defaultdict[tuple[str, str], list[list[float]]](list)
    for name, split in groups.items():
        for key, own in group_coverage(
            name, np.setdiff1d(split.val, tested), params, device
        ).items():
            rates[key] += own
    rows = [[*key, *map(in_points, np.nanmean(own, 0))] for key, own in rates.items()]
    return table(HEADER, rows, labels=2)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="one that has run RAC")
    workspace = parser.parse_args().workspace
    tune_process()
    with plain_errors("prototypes"), chdir(workspace):
        params = check_params(read_yaml(PARAMS))
        print(coverage_table(params, pick_device(params.device)))


if __name__ == "__main__":
    main()
