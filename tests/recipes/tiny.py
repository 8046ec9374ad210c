"""One tiny workspace, in which every versioned stage and every architecture runs."""

import shutil
from contextlib import chdir
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import summaries
import torch
from PIL import Image
from running import run_stages
from small_weights import make_backbone, make_clip, make_detector, make_lm
from toy import make_store
from workspaces import edit

from captioning.base.plugins import importing_from
from captioning.batches.chosen import read_prototypes
from captioning.decoding.beam import BeamSearch
from captioning.experiment.loading import open_loader
from captioning.models.checkpoint import read_model
from captioning.store.artifacts import read_header, read_table, write_table
from captioning.store.layout import DATASET, DETECTOR, EMBED, PARSES, REGIONS, RESUME, SplitFiles
from captioning.store.weights import read_weights
from captioning.training.resume import KIND
from captioning.workspace.creation import init

ROOT = Path(__file__).parents[2]
IMAGES = 60
FILES = SplitFiles("standard")
LAYERS = {"layers": 2, "heads": 2, "widening": 2}


def model(name, architecture=None, system=(), **settings):
    systems = {name: {"splits": ["standard"], **dict(system)}}
    return {name: {"architecture": architecture or name, "systems": systems, **settings}}


MODELS = {
    **model("updown", system={"plan": {}}),
    **model("edited", "updown", system={"edit": {}}, train={"epochs": 1}),
    **model("composing", "updown", train={"compose": {"min_count": 4}}),
    **model("analogy", system={"self_critical": True}, self_critical={"baseline": "others"}),
    **model("analogy_mean", "analogy", options={"pooling": "mean"}),
    **model("butr", system={"prior_weight": 0.3}),
    # In six steps the losses fall too little for the usual alpha to turn GradNorm.
    **model("butr_eager", "butr", options={"alpha": 60}),
    **model("modules", options={"detector_epochs": 1}),
    **model("modules_bare", "modules", options={"attributes": [], "objects": "noisy_or"}),
    # Its greedy captions already earn a reward, as a baseline must to have any effect.
    **model("transformer", system={"self_critical": True}, options=LAYERS),
    **model("analogy_transformer", options=LAYERS),
    **model("prior", system={"splits": None}),
    **model("lm", options={"model": "data/lm", "prefix": 2, "rank": 2}),
    **model("plugin", "examples.gru:Gru"),
    # Only its prototypes are looked at. The others draw theirs, so no tie can reach their weights.
    **model("retrieved", "analogy", prototypes={"retriever": "vse"}, train={"epochs": 1}),
}
SETTINGS = {
    "device": "cpu",
    "prepare.scenes": {"images": IMAGES, "detector_images": 8, "seed": 0},
    "detector": {"train": True, "steps": 10, "batch_size": 2, "learning_rate": 0.001, "seed": 0},
    "regions.backend": "grid",
    "splits.common.pairs": ["black_cat", "red_bus", "big_bird"],
    "splits.rare": {"kind": "rare", "concepts": ["horse", "sleep"], "keep": 0.3},
    "vocabulary.min_count": 10,
    "vse": {"size": 16, "embedding": 8, "epochs": 2, "warm_up": 1, "batch_size": 24},
    "entities": {"min_images": 4, "top": 4, "epochs": 2, "batch_size": 16, "learning_rate": 0.02},
    "prototypes": {"retriever": "random", "count": 2, "neighbours": 5, "duplicate_similarity": 1},
    "planner": {"min_count": 2, "epochs": 2, "batch_size": 16, "learning_rate": 0.02},
    "evidence": {"min_count": 4, "epochs": 2, "batch_size": 16, "learning_rate": 0.02},
    "network": {"embedding": 12, "hidden": 16, "attention": 8, "dropout": 0.1, "normalize": True},
    "models": MODELS,
    # Six steps, which meet the warm-up, the decay, the clip, cut captions and scheduled sampling.
    "train": {
        "epochs": 2,
        "images_per_batch": 16,
        "captions_per_image": 3,
        "max_words": 11,
        "learning_rate": 0.01,
        "warm_up": 2,
        "decay_every": 1,
        "clip": 0.02,
        "sampling_every": 1,
        "validation_max_words": 6,
    },
    "variants": {"half": {"systems": {"prior": {}}, "share": 0.5}},
    "self_critical": {"epochs": 1, "learning_rate": 0.005, "samples": 2},
}


def add_grain(folder):
    """On a plain ground, many of a detector's proposals tie, and rounding would choose among them."""
    rng = np.random.RandomState(0)
    for path in sorted(folder.rglob("*.png")):
        picture = np.array(Image.open(path))
        grainy = (picture + rng.randint(-20, 21, picture.shape)).clip(0, 255)
        Image.fromarray(grainy.astype(np.uint8)).save(path, compress_level=0)


def name_by_pixels(folder):
    """A PNG's bytes depend on Pillow's build, and an image's digest seeds its fold and its draws."""
    table, made_by = read_table(folder / "images.parquet", "images")
    pictures = (Image.open(folder / file).tobytes() for file in table["file"].to_pylist())
    digests = [sha256(pixels).hexdigest() for pixels in pictures]
    table = table.drop_columns("digest").append_column("digest", [digests])
    write_table(folder / "images.parquet", table, "images", made_by)


def named(prefix, values):
    return {f"{prefix}: {key}": value for key, value in values.items()}


def prototypes(name):
    return FILES.prototypes(name) if FILES.prototypes(name).exists() else None


def trained(name, self_critical=False):
    path = FILES.checkpoint(name, self_critical)
    found = summaries.weights(path, "captioner")
    if not self_critical:  # the best epoch is often the first, so look at the last as well
        (state,) = (RESUME / f"train@standard-{name}").glob("*.safetensors")
        found["last"] = summaries.weights(state, KIND, "model.")["projection 0"]
    for record in read_weights(path, "captioner")[1]["training"]["history"]:
        found |= {f"{key} {record['epoch']}": float(record[key]) for key in ("loss", "CIDEr")}
    images = open_loader(FILES, prototypes(name)).images(np.arange(4))
    with importing_from(Path.cwd()):
        beams = BeamSearch(read_model(path, torch.device("cpu"), trust_code=True))(images, 3, 6)
    found["beams"] = float(np.mean([each.log_probability for beam in beams for each in beam]))
    return named(name, found)


def extracted(work):
    """Run the stages that read pictures, once with each backend."""

    def run(stage, changes):
        edit(work, changes)
        run_stages(work, stage, stage)

    torch.manual_seed(0)
    backbone = {"backbone": make_backbone(work / "data/vit"), "image_size": 32}
    edit(work, {"regions.grid": {**backbone, "cells": 2}})
    run_stages(work, "prepare")
    name_by_pixels(DATASET)
    prepared = {**summaries.tables(DATASET), "pixels": summaries.pixels(DATASET)}
    add_grain(DATASET)

    run_stages(work, "regions", "detector")
    regions = named("grid", summaries.regions(REGIONS))
    for head in ("C4", "FPN"):  # not the trained one, so that each recipe fails alone
        config, weights = make_detector(work / "data" / head, head)
        detector = {"config": config, "weights": weights, "boxes": 3, "proposals": 6, "nms": 0.3}
        run("regions", {"regions.backend": "detectron2", "regions.detectron2": detector})
        regions |= named(head, summaries.regions(REGIONS))

    embedded, clip = {}, {"model": make_clip(work / "data/clip"), "pretrained": None}
    for backend, settings in (("hub", backbone), ("open_clip", clip)):
        used = {"models.retrieved.prototypes.retriever": "embed"}  # or nothing would embed
        run("embed", {"embed.backend": backend, f"embed.{backend}": settings, **used})
        embedded[backend] = summaries.embeddings(EMBED / "images.parquet")
    edit(work, {"models": MODELS})
    return {
        "stages.prepare": prepared,
        "stages.detector": summaries.weights(DETECTOR / "model.safetensors", "detector"),
        "stages.regions": regions,
        "stages.embed": embedded,
    }


def learned(work):
    """Run the rest on made-up regions, which are the same to the bit on every processor."""
    rng = np.random.RandomState(0)
    shutil.rmtree(REGIONS)
    make_store(REGIONS, [rng.randn(3 + image % 3, 10) for image in range(IMAGES)], shard=32)
    run_stages(work, "parse", "parse")
    run_stages(work, "self_critical", "splits")

    splits = {name: SplitFiles(name) for name in ("standard", "common", "rare")}
    entities = FILES.entities / "entities.parquet"
    found = {
        "stages.parse": summaries.tables(PARSES),
        "stages.splits": {name: summaries.table(f.split) for name, f in splits.items()},
        "stages.sample": {"half": summaries.table(SplitFiles("standard+half", ["sample"]).split)},
        "stages.vocabulary": {name: summaries.table(f.vocabulary) for name, f in splits.items()},
        "stages.vse": {
            **summaries.weights(FILES.vse / "model.safetensors", "vse"),
            "images": summaries.embeddings(FILES.vse / "images.parquet"),
        },
        "stages.entities": {
            **summaries.weights(FILES.entities / "predictor.safetensors", "entity predictor"),
            "labels": read_header(entities, "entities")["labels"],
            "predicted": summaries.choices(pq.read_table(entities)["entities"].to_pylist()),
        },
        "stages.planner": summaries.weights(FILES.planner, "planner"),
        "stages.evidence": {
            **summaries.weights(FILES.evidence, "evidence", "parts.0."),
            "words": " ".join(
                forms[0]
                for forms in read_weights(FILES.evidence, "evidence")[1]["words"]["modifiers"]
            ),
        },
        "stages.prior": summaries.weights(FILES.prior, "captioner"),
        "stages.prototypes": {
            "random": summaries.table(FILES.prototypes("analogy")),
            "vse": summaries.choices(read_prototypes(FILES.prototypes("retrieved")).tolist()),
        },
        # The plug-in, since no change to one of the library's architectures can move it.
        "stages.train": trained("plugin"),
        "stages.self_critical": trained("transformer", True) | trained("analogy", True),
        "models.plugin": trained("plugin"),
        "training.compose": trained("composing"),
    }
    for name, entry in MODELS.items():
        if name not in ("plugin", "retrieved", "edited", "composing"):
            found.setdefault(f"models.{entry['architecture']}", {}).update(trained(name))
    return found


def run_recipes(work):
    """The summary of each recipe's output."""
    init(work, "demo")
    shutil.copytree(ROOT / "examples", work / "examples", dirs_exist_ok=True)
    make_lm(work / "data/lm")
    edit(work, SETTINGS)
    with chdir(work):
        return extracted(work) | learned(work)
