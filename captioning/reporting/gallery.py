"""Pictures with their captions. Git ignores these: photographs have licences of their own."""

from pathlib import Path

import numpy as np

from captioning.data.chosen import read_prototypes
from captioning.data.dataset import read_captions, read_images
from captioning.data.location import PrepareConfig
from captioning.layout import DATASET, SplitFiles
from captioning.reporting.markdown import escape, page, table
from captioning.reporting.run import Run
from captioning.settings import load_settings
from captioning.textfiles import read_json
from captioning.vision.images import load_image

SIDE = 256


def write_gallery(run: Run, count: int, out: Path) -> None:
    images, captions = read_images(DATASET), read_captions(DATASET)
    root = load_settings(PrepareConfig, run.params["prepare"], "prepare").root(DATASET)
    out.mkdir(parents=True, exist_ok=True)
    blocks = [
        f"# Gallery: {run.params['profile']}",
        f"Evenly spaced {run.part} images, not chosen by hand.",
    ]
    for split in run.splits:
        files, scored = SplitFiles(split.name), split.split.part(run.part)
        results = {
            name: read_json(files.captions(model, name)) for name, (model, _) in run.systems.items()
        }
        prototypes = {model: read_prototypes(files.prototypes(model)) for model in run.models}
        blocks.append(f"## {split.name}")
        for place in np.unique(np.linspace(0, len(scored) - 1, count).astype(int)):
            image = int(scored[place])
            picture = load_image(root / images.files[image])
            picture.thumbnail((SIDE, SIDE))
            picture.save(out / f"{image}.jpg", quality=90)
            rows = [[name, entries[place]["caption"]] for name, entries in results.items()]
            rows += [["reference", text] for text in captions.of(image)]
            for model, chosen in prototypes.items():
                found = () if chosen is None else chosen[image]
                rows += [
                    [f"prototype for {model}", captions.texts[row]] for row in found if row >= 0
                ]
            blocks += [
                f"![{escape(images.ids[image])}]({image}.jpg)",
                table(["From", "Caption"], rows, labels=2),
            ]
    (out / "README.md").write_text(page(*blocks), encoding="utf-8")
