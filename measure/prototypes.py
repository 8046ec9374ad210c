"""Measure how much RAC's captions depend on its prototypes, by giving it better and worse ones.

The oracle rows read the image's references, so their scores are only for diagnosis.
"""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from captioning.base.devices import pick_device, tune_process
from captioning.base.errors import require
from captioning.base.exits import plain_errors
from captioning.base.files import write_text
from captioning.base.precision import using_precision
from captioning.base.textfiles import read_yaml
from captioning.batches.loader import Indices
from captioning.batches.packing import pack, to_device
from captioning.benchmark.concepts import Pair, Target
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions
from captioning.evaluation.config import EvaluateConfig
from captioning.evaluation.scoring import Analyses, Scorer
from captioning.experiment.loading import StoredImages, system_files, training_lengths
from captioning.experiment.plan import Plan
from captioning.language.parsers import ParseConfig
from captioning.models.base import Captioner
from captioning.reporting.markdown import page, points, table
from captioning.retrieval.prototypes import PrototypesConfig, select_prototypes
from captioning.store.layout import DATASET, PARAMS, SplitFiles
from captioning.systems.collection import choose_prototypes
from captioning.systems.components import Components, Queries
from captioning.systems.config import DecodeConfig
from captioning.systems.system import System
from captioning.vision.embedders.registry import EmbedConfig

IMAGES, WIDER, NEAR = 600, 500, 2
COLUMNS = {
    "hits/all": "Both words given",
    "R@1": "R@1",
    "R@5": "R@5",
    "noun_false_alarms@5": "Noun false alarms@5",
    "CIDEr": "CIDEr",
}
METHOD = """\
One trained model, `{system}` on the split `{split}`, captions {count} of that split's validation
images with each kind of prototypes. An oracle picks training captions by the entities of the image's
references. The last row gives the model the image itself with its own references, those that say
the held-out pair first: no retriever can do better. *Both words given* is the share of a pair's
images whose prototypes have its noun and its other word. False alarms are counted among these images,
which all show some held-out pair. Brackets are 95% intervals over images.
`python -m measure.prototypes WORKSPACE --split {split}` writes this page."""
FORCED = """\
The chance that the model gives a reference's next word, in percent, as a geometric mean. The
references are those in which a held-out pair's two words are at most {near} places apart."""


def choices(
    stored: StoredImages,
    images: Indices,
    targets: list[Target],
    config: PrototypesConfig,
    device: torch.device,
) -> Iterator[tuple[str, NDArray[np.int64]]]:
    corpus, every = stored.corpus, np.arange(len(stored.store))
    for name, own in (("Random", replace(config, retriever="random")), ("Retrieved", config)):
        yield name, choose_prototypes(stored, images, own, 0, device)
    rows, vectors = corpus.captions_of(every), stored.vectors(config.retriever, every)
    entities = [
        [corpus.lemmas[e] for e in set(corpus.entities.take(rows[i]).values)]
        for i in range(len(every))
    ]
    for name, neighbours in (("Oracle entities", config.neighbours), ("Oracle prototypes", WIDER)):
        own = replace(config, neighbours=neighbours)
        yield (
            f"{name}, among {neighbours} neighbours",
            select_prototypes(corpus, vectors, stored.digests, stored.pool, images, entities, own),
        )
    chosen = np.full((len(every), config.count), -1)
    for image in images:
        lacking = [
            not any(target.may_be_in(set(words)) for target in targets)
            for words in corpus.spelled(rows[image])
        ]
        best = rows[image][np.argsort(lacking, kind="stable")][: config.count]
        chosen[image, : len(best)] = best
    yield "Its own references", chosen


def pair_places(words: Sequence[str], targets: list[Target]) -> list[int]:
    """The first positions at which a held-out pair's words are within `NEAR` of each other, or []."""
    for pair in (target for target in targets if isinstance(target, Pair)):
        for noun, other in permutations(range(len(words)), 2):
            right = words[noun] in pair.noun.forms and words[other] in pair.other.forms
            if right and abs(noun - other) <= NEAR:
                return [noun, other]
    return []


@torch.no_grad()
def chances(model: Captioner, queries: Queries, targets: list[Target]) -> list[str]:
    """The model's probability of a pair's less likely word, and of the caption's other words.

    Both are geometric means in percent, under teacher forcing on the references that have a pair.
    """
    loader, device, weakest, others = queries.loader, model.device, [], []
    for image in queries.images:
        rows = loader.corpus.captions_of(np.array([image]))[0]
        for row, words in zip(rows, loader.corpus.spelled(rows), strict=True):
            if places := pair_places(words, targets):
                seen = to_device(loader.images(np.array([image])), device)
                said = to_device(pack([loader.ids[row].tolist()], [0], 1).captions, device)
                logits = model.eval().predict(model.encode(seen), said)
                losses = F.cross_entropy(logits, said.targets, reduction="none").cpu().numpy()
                weakest.append(losses[places].max())
                others += np.delete(losses, places).tolist()
    return [f"{100 * np.exp(-np.mean(each)):.2g}" if each else "–" for each in (weakest, others)]


def diagnose(plan: Plan, split: str | None, name: str, device: torch.device) -> str:
    held = [key for key, own in plan.params["splits"].items() if own["kind"] == "common"]
    split = split or next(iter(held), "common")
    require(split in held, f"params.yaml has no split {split!r} that holds pairs out")
    require(name in plan.matrix.on(split), f"{split} has no system {name!r}")
    matrix, files, (model, config) = plan.matrix, SplitFiles(split), plan.matrix.on(split)[name]
    parts, captions = Split.read(files.split), read_captions(DATASET)
    stored, embed = StoredImages(files, parts.train), matrix.shared(EmbedConfig, "embed")
    networks = Components(system_files(files, model, config), embed, device, trust_code=True)
    require(networks.model.needs_prototypes, f"{name} reads no prototypes")
    prototypes = matrix.setting(PrototypesConfig, "prototypes", model, name)
    decoding = matrix.shared(DecodeConfig, "decode").fitted(training_lengths(files, None))
    system = System(networks, config, decoding, prototypes, matrix.seed)
    images = np.sort(np.random.default_rng(0).permutation(parts.val)[:IMAGES])
    targets = matrix.shared(dict[str, SplitConfig], "splits")[split].held_out()
    said, given, forced = {}, {}, {}
    for row, chosen in choices(stored, images, targets, prototypes, device):
        queries = system.queries(stored, images, chosen)
        forced[row] = chances(system.components.model, queries, targets)
        beams = system.captions(queries, 5, config.beam, None)
        said[row] = {
            str(image): list(map(system.components.spelled, beam))
            for image, beam in zip(images, beams, strict=True)
        }
        given[row] = {str(i): [captions.texts[r] for r in chosen[i] if r >= 0] for i in images}
    scorer = Scorer(
        {str(image): captions.of(image) for image in images},
        targets,
        EvaluateConfig(metrics=["cider", "recall"]),
        matrix.shared(ParseConfig, "parse"),
    )
    scores = scorer(said, Analyses(given, {}))
    rows = [[row, *(points(s.estimates.get(key)) for key in COLUMNS)] for row, s in scores.items()]
    return page(
        "# RAC with better and worse prototypes",
        METHOD.format(system=name, split=split, count=len(images)),
        table(["Prototypes", *COLUMNS.values()], rows),
        FORCED.format(near=NEAR),
        table(
            ["Prototypes", "The pair's less likely word", "Any other word"],
            [[row, *cells] for row, cells in forced.items()],
        ),
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--split", help="by default, the first that holds pairs out")
    parser.add_argument("--system", default="analogy")
    parser.add_argument("--out", type=Path, default=Path("reports/prototypes.md"))
    given = parser.parse_args()
    tune_process()
    with plain_errors("prototypes"), chdir(given.workspace):
        params = read_yaml(PARAMS)
        with using_precision(params.get("precision")):
            text = diagnose(Plan(params), given.split, given.system, pick_device(params["device"]))
    write_text(given.out, text)


if __name__ == "__main__":
    main()
