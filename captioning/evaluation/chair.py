"""CHAIR (Rohrbach et al. 2018): how often captions name objects that are not in the image."""

import json
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from captioning.base.errors import CaptioningError, require, some
from captioning.base.names import bare, image_id
from captioning.base.progress import progress
from captioning.base.textfiles import read_text, read_yaml
from captioning.benchmark.concepts import PUBLISHED, Concepts, spaced
from captioning.evaluation.measures import share
from captioning.evaluation.metric import Metric, Sample, Tools, Values
from captioning.language.lexicon import inflections

WORDS = Path(__file__).with_name("objects.yaml")
KEPT = {"images", "annotations", "categories", "id", "image_id", "category_id", "name", "file_name"}
LAYOUT = (
    "COCO's instance file, with `images`, `categories`, and `annotations` that have a `category_id`"
)


def _split(text: str) -> tuple[str, ...]:
    return tuple(spaced(text).split())


class Objects:
    """Finds the categories that a text names. The longest phrase wins: a hot dog is no dog."""

    def __init__(self, categories: Iterable[str]) -> None:
        listed, concepts, wanted = read_yaml(WORDS), Concepts(PUBLISHED), set(categories)
        names: dict[str, str | None] = {}
        for category in sorted(wanted):
            shared = listed["concepts"].get(category)
            own = concepts.concept(shared).synonyms if shared else ()
            names |= dict.fromkeys([category, *own, *listed["words"].get(category, ())], category)
        plain = dict(names)
        for first, kinds in listed["qualifiers"].items():  # a baby elephant is no person
            names |= dict.fromkeys(f"{first} {kind}" for kind in kinds)
            names |= {f"{first} {name}": kind for name, kind in plain.items() if kind in kinds}
        names |= dict.fromkeys(listed["nothing"]) | {name: name for name in wanted}
        self._phrases: dict[tuple[str, ...], str | None] = {}
        for name, named in names.items():
            *rest, last = _split(name) or ("",)
            for form in inflections(last, "NOUN") if last.isalpha() else ():
                self._phrases.setdefault((*rest, form), named)
            self._phrases[(*rest, last)] = named
        self._longest = max(map(len, self._phrases))

    def __call__(self, text: str) -> Iterator[str]:
        said, start = _split(text), 0
        while start < len(said):
            spans = (said[start : start + size] for size in range(self._longest, 0, -1))
            phrase = next(filter(self._phrases.__contains__, spans), said[start : start + 1])
            start += len(phrase)
            category = self._phrases.get(phrase)
            if category and not (phrase[0] in ("seat", "seats") and "toilet" in said):
                yield category


def _read(path: Path) -> Any:
    """Read an instance file, dropping the segmentation outlines, which are most of its size."""
    text = read_text(path)
    try:
        return json.loads(text, object_hook=lambda row: {k: row[k] for k in KEPT & row.keys()})
    except json.JSONDecodeError as error:
        raise CaptioningError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise CaptioningError(f"{path}: not usable JSON ({error})") from None


class Chair(Metric):
    needs = ("instances", "english")
    lower_is_better = ("CHAIRs", "CHAIRi")

    def __init__(self, tools: Tools) -> None:
        super().__init__(tools)
        self.paths, categories = tools.instances, set()
        self._by_id: dict[str, set[str]] = {}
        self._by_file: dict[str, set[str]] = {}
        for path in self.paths:
            file = _read(path)
            try:
                names = {row["id"]: row["name"].lower() for row in file["categories"]}
                there: dict[str, set[str]] = {
                    image_id(i["id"], str(path)): set() for i in file["images"]
                }
                for number, row in enumerate(file["annotations"], 1):
                    image, category = image_id(row["image_id"], str(path)), row["category_id"]
                    require(
                        image in there and category in names,
                        f"{path}, annotation {number}: the file does not list its image or category",
                    )
                    there[image].add(names[category])
                named = (row for row in file["images"] if row.get("file_name"))
                self._by_file |= {
                    bare(row["file_name"]): there[image_id(row["id"])] for row in named
                }
            except (AttributeError, KeyError, TypeError):
                raise CaptioningError(f"{path}: expected {LAYOUT}") from None
            require(names, f"{path}: expected {LAYOUT}")
            self._by_id |= there
            categories |= set(names.values())
        self.objects = Objects(categories)

    def annotated(self, images: Sequence[str], files: Sequence[str]) -> list[set[str]]:
        """Return each image's annotated categories. Images are looked up by file name, and then by id."""
        found = [
            self._by_file.get(bare(file), self._by_id.get(image))
            if file != image or image not in self._by_id
            else self._by_id[image]
            for image, file in zip(images, files, strict=True)
        ]
        lost = [image for image, own in zip(images, found, strict=True) if own is None]
        require(not lost, f"{some(self.paths)} lacks {len(lost)} of the images: {some(lost)}")
        return [own or set() for own in found]

    def score(self, sample: Sample) -> Values:
        """As in the paper, an object is there if it is annotated or a reference names it."""
        annotated, captions = self.annotated(sample.images, sample.files), sample.captions
        absent, named = np.zeros((2, len(annotated)))
        for image in progress(range(len(annotated)), "chair", "image"):
            there = annotated[image].union(*map(self.objects, sample.references[image]))
            said = list(self.objects(captions[image]))
            absent[image], named[image] = sum(name not in there for name in said), len(said)
        return {"CHAIRs": absent > 0, "CHAIRi": share(absent, named)}


def instances_beside(references: object) -> list[Path]:
    """Find the instance file next to a reference file, as COCO's instances_val2014.json is."""
    if not isinstance(references, str | PathLike) or "captions" not in Path(references).name:
        return []
    path = Path(references)
    beside = path.with_name(path.name.replace("captions", "instances", 1))
    return [beside] if beside.is_file() else []
