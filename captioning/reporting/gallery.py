"""`gallery/`: pictures with their captions. Git ignores it, as photographs have their own licences."""

from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image

from captioning.base.files import atomic, write_text
from captioning.base.images import load_image
from captioning.base.textfiles import read_json
from captioning.datasets.dataset import Captions, read_captions, read_images
from captioning.datasets.location import PrepareConfig
from captioning.reporting.attention_figure import draw_example
from captioning.reporting.markdown import escape, page, table
from captioning.reporting.run import Run, SplitRun
from captioning.reporting.traces import Tracer, can_trace, spaced
from captioning.store.layout import DATASET, SplitFiles

SIDE = 256
DRAWN = 3  # attention figures per split, for each of the EXPLAINED systems
# The systems that get attention figures, and the meaning of the label under each word.
EXPLAINED = {
    "analogy": "A label is the prototype's word that RAC attended to most, with that prototype's "
    "number and the word's share of the attention.",
    "modules": "A label is the attribute module to which CNM gave the most weight, with that weight. "
    "The initial estimate is the model's guess at the word without any module.",
}

type PictureLoader = Callable[[int], Image.Image]


def _example(
    tracer: Tracer, place: int, picture: PictureLoader, captions: Captions, path: Path
) -> None:
    image, loader, (words, found) = tracer.images[place], tracer.loader, tracer(place)
    shown = [(picture(image), " ".join(words))]
    if loader.prototypes is not None:
        rows = [row for row in loader.prototypes[image] if row >= 0]
        shown += [(picture(captions.images[row]), captions.texts[row]) for row in rows]
    sources = dict(found.modules)
    for (index, word), weights in zip(found.pairs, found.pair_weights.T, strict=True):
        name = f"{loader.vocabulary.words[word]} ({index + 1})"
        sources[name] = sources[name] + weights if name in sources else weights
    notes = [
        max(((weights[t], name) for name, weights in sources.items()), default=None)
        for t in range(len(words))
    ]
    texts = [f"{note[1]} {note[0]:.0%}" if note else "" for note in notes]
    draw_example(
        f"What {tracer.system} attended to, on the split {tracer.split}",
        shown,
        loader.store[image].boxes,
        list(zip(words, found.regions, texts, strict=True)),
        f"Brighter regions received more attention. {EXPLAINED[tracer.system]}",
        path,
    )


def _section(
    run: Run, split: SplitRun, count: int, picture: PictureLoader, out: Path
) -> Iterator[str]:
    files, scored = SplitFiles(split.name), split.split.part(run.part)
    ids, captions, places = (
        read_images(DATASET).ids,
        read_captions(DATASET),
        spaced(len(scored), count),
    )
    results = {
        name: read_json(files.captions(model, name)) for name, (model, _) in split.systems.items()
    }
    tracers = {name: Tracer(run, split, name) for name in EXPLAINED if can_trace(run, split, name)}
    yield f"## {split.name}"
    for place in places:
        image = int(scored[place])
        with atomic(out / f"{image}.jpg") as scratch:
            picture(image).save(scratch, "JPEG", quality=90)
        rows = [[name, entries[place]["caption"]] for name, entries in results.items()]
        rows += [["reference", text] for text in captions.of(image)]
        if "analogy" in tracers and (chosen := tracers["analogy"].loader.prototypes) is not None:
            rows += [
                ["prototype for analogy", captions.texts[row]] for row in chosen[image] if row >= 0
            ]
        yield f"![{escape(ids[image])}]({image}.jpg)"
        yield table(["From", "Caption"], rows, labels=2)
        for name, tracer in tracers.items() if place in places[:DRAWN] else ():
            file = f"{split.name}-{name}-{image}.jpg"
            _example(tracer, place, picture, captions, out / file)
            yield f"![What {name} attended to]({file})"


def write_gallery(run: Run, count: int, out: Path) -> bool:
    """Show `count` images of each split. Return whether there were any to show."""
    files = read_images(DATASET).files
    config = run.matrix.shared(PrepareConfig, "prepare")
    if not (count and config.pictures):
        why = "`report.gallery` is 0" if config.pictures else "the data set has no pictures"
        write_text(out / "README.md", f"This run has no gallery, because {why}.\n")
        return False

    def picture(image: int) -> Image.Image:
        loaded = load_image(config.root(DATASET) / files[image])
        loaded.thumbnail((SIDE, SIDE))
        return loaded

    blocks = [
        f"# Gallery: {run.params['profile']}",
        f"These are evenly spaced {run.part} images.",
    ]
    for split in run.splits:
        blocks += _section(run, split, count, picture, out)
    write_text(out / "README.md", page(*blocks))
    return True
