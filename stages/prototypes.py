"""Choose each image's prototypes, for a model that reads them."""

import numpy as np

from captioning.data.split import Split
from captioning.layout import SplitFiles
from captioning.plan import Plan
from captioning.retrieval.prototypes import PrototypesConfig
from stages.common import params, run
from stages.retrieving import retrieve


def main(split: str, model: str) -> None:
    files, plan = SplitFiles(split), Plan(params())
    parts, config = Split.read(files.split), plan.setting(PrototypesConfig, "prototypes", model)
    queries = np.concatenate([parts.train, parts.val, parts.test])
    retrieve(files, config, queries, plan.seed, files.prototypes(model))


if __name__ == "__main__":
    run("prototypes", main)
