"""The scores of every system on one split of a workspace."""

from zlib import crc32

from captioning.batches.chosen import read_prototypes
from captioning.batches.vocabulary import Vocabulary
from captioning.benchmark.concepts import Pair
from captioning.benchmark.split import Split
from captioning.benchmark.splitting import SplitConfig
from captioning.datasets.dataset import read_captions, read_images
from captioning.evaluation.files import image_id, read_results
from captioning.evaluation.scores import write_scores
from captioning.evaluation.scoring import Analyses, EvaluateConfig, score_systems
from captioning.experiment.matrix import Matrix
from captioning.language.parsers import ParseConfig
from captioning.language.word_lists import ATTRIBUTES, word_lists
from captioning.store.layout import DATASET, PARSES, SplitFiles
from captioning.systems.config import DecodeConfig


def store_scores(matrix: Matrix, split: str) -> None:
    files, part = SplitFiles(split), matrix.shared(DecodeConfig, "decode").part
    parts, captions, ids = Split.read(files.split), read_captions(DATASET), read_images(DATASET).ids
    images = {image_id(ids[image], str(DATASET)): image for image in parts.part(part)}
    references = {name: captions.of(image) for name, image in images.items()}
    systems, prototypes = {}, {}
    for name, (model, system) in matrix.on(split).items():
        systems[name] = read_results(files.captions(model, name))
        path = files.system_prototypes(model, name, system.prototypes)
        if (chosen := read_prototypes(path)) is not None:
            prototypes[name] = {
                key: [captions.texts[row] for row in chosen[image] if row >= 0]
                for key, image in images.items()
            }
    known = set(Vocabulary.read(files.vocabulary).words)
    lists = word_lists(PARSES, captions.rows_of(parts.train), known)
    analyses = Analyses(prototypes, {name: lists[name] for name in ATTRIBUTES})
    targets = matrix.shared(dict[str, SplitConfig], "splits")[split].held_out()
    config, parse = matrix.shared(EvaluateConfig, "evaluate"), matrix.shared(ParseConfig, "parse")
    # Each split draws its own resamples, so that groups can be averaged as independent.
    seed = crc32(split.encode())
    scores = (
        score_systems(systems, references, targets, config, parse, seed, analyses)
        if systems
        else {}
    )
    categories = {target.name: target.category for target in targets if isinstance(target, Pair)}
    write_scores(files.scores, scores, {"part": part, "top": config.top, "categories": categories})
