"""Score every system on one split."""

from zlib import crc32

from captioning.data.chosen import read_prototypes
from captioning.data.dataset import read_captions, read_images
from captioning.data.split import Split
from captioning.data.splitting import SplitConfig
from captioning.evaluation.files import image_id, read_results
from captioning.evaluation.hits import concept_hits
from captioning.evaluation.scores import write_scores
from captioning.evaluation.scoring import EvaluateConfig, score_systems
from captioning.language.cache import CachedParser
from captioning.language.concepts import Concepts
from captioning.language.parsers import ParseConfig
from captioning.layout import DATASET, SplitFiles
from captioning.models.entry import ModelConfig
from stages.common import run, setting


def main(split: str) -> None:
    files, part = SplitFiles(split), setting(str, "decode.part")
    images = Split.read(files.split).part(part)
    captions, ids = read_captions(DATASET), read_images(DATASET).ids
    references = {image_id(ids[image], str(DATASET)): captions.of(image) for image in images}
    models = setting(dict[str, ModelConfig], "models")
    systems = {
        system: read_results(files.captions(name, system))
        for name, model in models.items()
        for system in model.systems
    }
    targets = setting(SplitConfig, f"splits.{split}").targets(Concepts())
    config, parse = setting(EvaluateConfig, "evaluate"), setting(ParseConfig, "parse")
    # Each split draws its own resamples, so that groups can be averaged as independent.
    scores = score_systems(systems, references, targets, config, parse, crc32(split.encode()))
    hits = {
        name: concept_hits(chosen, captions, images, targets, CachedParser(parse))
        for name in models
        if (chosen := read_prototypes(files.prototypes(name))) is not None
    }
    write_scores(files.scores, scores, {"part": part, "top": config.top, "hits": hits})


if __name__ == "__main__":
    run("evaluate", main)
