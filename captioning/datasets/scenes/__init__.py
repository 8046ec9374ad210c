"""Generated scenes: two groups of objects on a plain background, with five captions and boxes."""

import random
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from captioning.datasets.dataset import Example
from captioning.datasets.folders import Loaded
from captioning.datasets.location import ScenesConfig
from captioning.datasets.scenes import drawing
from captioning.store.artifacts import write_table

COUNTS = {1: "a", 2: "two", 3: "three"}
SIZE_WORDS = {"big": ("big", "large"), "small": ("small", "little")}
PLURALS = {"bus": "buses"}
PARTICIPLES = {"sit": "sitting"}
SIDES = (("on the left", "on the right"), ("at the top", "at the bottom"))


@dataclass(frozen=True)
class ObjectGroup:
    kind: str
    colour: str
    size: str
    count: int
    action: str | None  # None for vehicles


@dataclass(frozen=True)
class Scene:
    groups: tuple[ObjectGroup, ObjectGroup]
    stacked: bool  # true if one group is above the other, false if they are side by side
    ground: str


def random_scene(rng: random.Random) -> Scene:
    first, second = (
        ObjectGroup(
            kind,
            rng.choice(list(drawing.COLOURS)),
            rng.choice(list(drawing.SIZES)),
            rng.choice((1, 1, 2, 3)),
            rng.choice(drawing.ACTIONS) if kind in drawing.ANIMALS else None,
        )
        for kind in rng.sample(drawing.KINDS, 2)
    )
    return Scene((first, second), rng.random() < 0.5, rng.choice(list(drawing.GROUNDS)))


def noun_phrase(group: ObjectGroup, rng: random.Random, colour: float, size: float) -> str:
    """Describe a group. `colour` and `size` are the probabilities of mentioning each."""
    words = [COUNTS[group.count]]
    if rng.random() < size:
        words.append(rng.choice(SIZE_WORDS[group.size]))
    if rng.random() < colour:
        words.append(group.colour)
    plural = PLURALS.get(group.kind, f"{group.kind}s")
    return " ".join([*words, plural if group.count > 1 else group.kind])


def describe(scene: Scene, rng: random.Random) -> list[str]:
    captions = []
    for template in range(5):
        index = rng.randrange(2)
        subject, other = scene.groups[index], scene.groups[1 - index]
        one, two = noun_phrase(subject, rng, 0.8, 0.4), noun_phrase(other, rng, 0.5, 0.2)
        be = "is" if subject.count == 1 else "are"
        doing = PARTICIPLES.get(subject.action, f"{subject.action}ing") if subject.action else ""
        relation = ("above", "below")[index] if scene.stacked else rng.choice(("near", "beside"))
        forms = (
            f"{one} {doing} on the {scene.ground}",
            f"{one} {be} {doing} {relation} {two}",
            f"there {be} {one} {doing} {SIDES[scene.stacked][index]}",
            f"{one} and {two} on the {scene.ground}",
            f"{one} {doing} {relation} {two} on the {scene.ground}",
        )
        captions.append(" ".join(forms[template].split()).capitalize() + ".")
    return captions


def render(scene: Scene, rng: random.Random, path: Path) -> list[tuple[ObjectGroup, drawing.Box]]:
    canvas = drawing.Canvas(scene.ground)
    boxes = []
    for side, group in enumerate(scene.groups):
        for slot in rng.sample(range(3), group.count):
            along = (slot + 0.5) / 3 + rng.uniform(-0.01, 0.01)
            across = (side + 0.5) / 2 + rng.uniform(-0.07, 0.07)
            centre = (along, across) if scene.stacked else (across, along)
            box = canvas.draw(group.kind, group.colour, group.size, group.action, centre)
            boxes.append((group, box))
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas.save(path)
    return boxes


def generate(config: ScenesConfig, folder: Path) -> Loaded:
    """Write the captioned scenes. Under `boxes/`, write uncaptioned scenes to train the detector."""
    rng = random.Random(f"captioned {config.seed}")
    loaded = Loaded()
    for index in range(config.images):
        scene, file = random_scene(rng), f"scenes/{index:06d}.png"
        render(scene, rng, folder / file)
        part = {8: "val", 9: "test"}.get(index % 10, "train")
        source = "train" if part == "train" else "test"
        loaded.examples.append(Example(str(index), file, describe(scene, rng), part, source))
    rng = random.Random(f"boxed {config.seed}")
    rows = []
    for index in range(config.detector_images):
        file = f"{index:06d}.png"
        for group, box in render(random_scene(rng), rng, folder / "boxes" / file):
            attributes = [name for name in (group.colour, group.size, group.action) if name]
            rows.append({"file": file, "box": box, "kind": group.kind, "attributes": attributes})
    write_table(folder / "boxes/boxes.parquet", pa.Table.from_pylist(rows), "boxes", {})
    return loaded
