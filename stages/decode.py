"""Write the captions of each system of one model, as COCO results."""

import numpy as np
from tqdm import tqdm

from captioning.base.files import write_json
from captioning.base.settings import load_settings
from captioning.batches.chosen import write_prototypes
from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_images
from captioning.experiment.controls import read_controls
from captioning.experiment.cuts import Cut, write_cuts
from captioning.experiment.loading import StoredImages, system_files, training_lengths
from captioning.retrieval.prototypes import PrototypesConfig
from captioning.store.layout import DATASET
from captioning.systems.components import Components
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.systems.system import System
from captioning.vision.embedders.registry import NO_EMBEDDER, EmbedConfig
from stages.common import Context, run


def main(stage: Context, condition: str, model: str) -> None:
    files, device, decoding = stage.files, stage.device(), stage.setting(DecodeConfig, "decode")
    embed = (
        stage.setting(EmbedConfig, "embed")
        if "embed" in stage.settings
        else EmbedConfig(NO_EMBEDDER)
    )
    split, ids = Split.read(files.split), read_images(DATASET).ids
    collection = StoredImages(files, split.train)
    images = np.r_[split.part(decoding.part), read_controls(files, split, decoding.part)]
    for name, config in stage.setting(dict[str, SystemConfig], "systems").items():
        stored = system_files(files, model, config)
        components = Components(
            stored, embed, device, trust_code=True, keep_texts=True, step=config.step
        )
        prototypes = None
        if components.model.needs_prototypes:
            prototypes = load_settings(PrototypesConfig, config.prototypes, "prototypes")
        lengths = training_lengths(files, components.model.make_tokenizer(components.model.options))
        fitted = decoding.fitted(lengths)
        system = System(components, config, fitted, prototypes, stage.seed)
        queries = system.queries(collection, images)
        beams = system.captions(queries, decoding.keep, config.beam, config.rerank)
        results, written = [], []
        for image, beam in zip(tqdm(images, name, unit="image", mininterval=2), beams, strict=True):
            written.append(len(beam[0]))
            captions = list(map(components.spelled, beam))
            image_id = int(ids[image]) if ids[image].isdecimal() else ids[image]
            results.append({"image_id": image_id, "caption": captions[0], "captions": captions})
        write_json(files.captions(model, name), results)
        cuts = Cut.in_training(stored.model, lengths), Cut.in_decoding(fitted.limit, written)
        write_cuts(files, model, name, *cuts)
        if prototypes and queries.loader.prototypes is not None:
            path = files.system_prototypes(model, name)
            write_prototypes(path, queries.loader.prototypes, prototypes.made_by())


if __name__ == "__main__":
    run("decode", main)
